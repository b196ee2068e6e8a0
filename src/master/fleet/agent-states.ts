import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Logger } from "../../logging/log.js";
import { stateLost, tagOf } from "../../protocol/errors.js";
import type { Reply } from "../../protocol/messages.js";
import { isPerAgent } from "../../protocol/server-spec.js";
import { type StateFile, stateFile } from "../../state/state-files.js";
import type { Cancellation } from "../../util/cancellation.js";
import { digest } from "../../util/crypto.js";
import type { AgentPresence } from "./agent-presence.js";
import { keyOfTarget, type ServerTarget } from "./target.js";
import type { WorkerProcess } from "./worker-process.js";

/** What an agent expects of one instance. With neither `run` nor `loss`, it has been told that its state is gone. */
interface HeldState {
  target: ServerTarget;
  /** What the state file holds for it. */
  digests: string[];
  /** The run of the server in which the agent has called a tool. */
  run?: string;
  worker?: WorkerProcess;
  /** Why the state is gone, as in "it <loss>". */
  loss?: string;
  /** A read may be the client's own, so its refusal does not count as telling the model. */
  hasRefusedRead?: boolean;
}

export interface GuardedCall {
  agentKey: string;
  method: string;
  channel: { cancellation: Cancellation; isCut?(): boolean };
}

/** The worker checks `expectedRun`, and tells `onRun` in which run of the server the call has started. */
type Send = (expectedRun: string | undefined, onRun: (run: string) => void) => Promise<Reply>;

const MAX_AGENTS = 2000;
const MAX_SAVED_DIGESTS = 30_000;
/** A model sends calls together. The refusal of the first waits this long, so that the others are refused with it. */
const SENT_TOGETHER_MS = 300;

/** Remembers in which run of a server each agent has state, and refuses its first call once that run is over. */
export class AgentStates {
  /** By agent, the oldest first. */
  private readonly held = new Map<string, HeldState[]>();
  private readonly beforeRestart: Set<string>;
  private readonly knownUnused = new LRUCache<string, true>({ max: MAX_AGENTS });
  private readonly file: StateFile<{ used: string[] }>;

  constructor(
    stateDir: string,
    private readonly presence: AgentPresence,
    private readonly log: Logger,
  ) {
    this.file = stateFile(stateDir, "agent-instances.json", { fsync: false });
    this.beforeRestart = new Set([this.file.read()?.used ?? []].flat());
    presence.on("ended", (agentKey, canReturn) => canReturn || this.forget(agentKey));
  }

  /** Runs `send`, unless the agent has lost state there. */
  async guard(call: GuardedCall, target: ServerTarget, send: Send): Promise<Reply> {
    const { agentKey, method } = call;
    const state = this.find(agentKey, target) ?? this.findLostElsewhere(agentKey, target);
    const checked =
      method === "tools/call" || (method !== "completion/complete" && !state?.hasRefusedRead) ? state : undefined;
    let startedIn: string | undefined;
    const onRun = (run: string) => {
      startedIn = run;
    };
    try {
      const loss = checked && lossOf(checked, target);
      if (loss) throw stateLost(target.server.name, loss);
      return await send(checked?.run, onRun);
    } catch (error) {
      const { code } = tagOf(error);
      // A first call that ends its server leaves no state, and its error says so.
      if (code === "worker_lost" || (code === "server_failed" && target.server.launch.type === "stdio"))
        startedIn = undefined;
      throw checked && code === "state_lost" ? await this.tell(checked, call, error) : error;
    } finally {
      if (startedIn) this.record(agentKey, target, startedIn);
    }
  }

  /** Whether stopping this instance would cost its agent anything. */
  holdsState(target: ServerTarget): boolean {
    const state = this.find(target.owner?.key ?? "", target);
    return state?.run !== undefined && !lossOf(state, target);
  }

  /** The instances of this server that the agent has used. */
  placesOf(agentKey: string, serverName: string): ServerTarget[] {
    return this.statesOf(agentKey, serverName).map(({ target }) => target);
  }

  markLost(target: ServerTarget, cause: string): void {
    const state = this.find(target.owner?.key ?? "", target);
    if (state?.run) state.loss = lossOf(state, target) ?? cause;
  }

  /**
   * Resolves with the refusal. The agent counts as told only if that can still reach it. A later cancellation cannot
   * undo that, since opencode cancels each call after reading its answer.
   */
  private async tell(state: HeldState, { method, channel }: GuardedCall, refusal: unknown): Promise<unknown> {
    const loss = lossOf(state, state.target);
    await channel.cancellation.race(sleep(SENT_TOGETHER_MS));
    if (method !== "tools/call") state.hasRefusedRead = true;
    else if (!channel.isCut?.()) Object.assign(state, { run: undefined, worker: undefined, loss: undefined });
    return loss ? stateLost(state.target.server.name, loss) : refusal;
  }

  private statesOf(agentKey: string, serverName: string): HeldState[] {
    return this.held.get(agentKey)?.filter(({ target }) => target.server.name === serverName) ?? [];
  }

  private find(agentKey: string, { server, checkout }: ServerTarget): HeldState | undefined {
    return this.held
      .get(agentKey)
      ?.find(({ target }) => target.server.name === server.name && target.checkout === checkout);
  }

  /** For an agent's first call to an instance: the state that it may expect there, from before a restart or a move. */
  private findLostElsewhere(agentKey: string, target: ServerTarget): HeldState | undefined {
    const { server, checkout, owner } = target;
    const others = this.statesOf(agentKey, server.name);
    if (!owner) {
      const hadOwn = others.some((state) => (state.run || state.loss) && !isStillPerAgent(state.target));
      if (!hadOwn && (others.length > 0 || !this.takeSavedUse(agentKey, server.name))) return undefined;
      for (const state of others) if (!isStillPerAgent(state.target)) this.remove(agentKey, state);
      return this.put(agentKey, target, { loss: "was stopped, and its entry now has another scope" });
    }
    const [ofInstance = "", ofCheckout = "", ofDefinition = "", ofName = ""] = digestsOf(target);
    const canMove = owner.isIdentified && (server.scope === "session" || target.followsRootsIn !== undefined);
    const saved =
      canMove && others.length === 0 ? [ofInstance, ofCheckout, ofDefinition, ofName] : [ofInstance, ofCheckout];
    if (saved.some((each) => this.beforeRestart.has(each)))
      return this.put(agentKey, target, { loss: "was stopped, since the gateway was restarted" });
    // An agent that did not choose between two places takes them for one instance.
    const isUnchosen = ({ target: before }: HeldState) =>
      (before.followsRootsIn !== undefined && before.followsRootsIn === target.followsRootsIn) ||
      (server.scope === "session" && (!checkout || !before.checkout));
    const left = canMove && others.find(isUnchosen);
    if (!left) return undefined;
    if (!left.target.checkout) this.remove(agentKey, left);
    const loss = `ran ${placeOf(left.target)}, and this call is for a new one ${placeOf(target)}`;
    return this.put(agentKey, target, { loss });
  }

  /** Whether the agent had an instance of this name before the restart. Each call to a shared server asks. */
  private takeSavedUse(agentKey: string, serverName: string): boolean {
    const key = JSON.stringify([agentKey, serverName]);
    if (this.beforeRestart.size === 0 || this.knownUnused.has(key)) return false;
    this.knownUnused.set(key, true);
    if (!this.beforeRestart.delete(digest(key))) return false;
    this.save();
    return true;
  }

  private record(agentKey: string, target: ServerTarget, run: string): void {
    const before = this.find(agentKey, target);
    if (before?.run === run) return;
    const loss = before?.loss ?? (before?.run && "was replaced while your calls were running");
    this.put(agentKey, target, { run, worker: target.slot.supervisor.current, loss });
    this.save();
  }

  private put(agentKey: string, target: ServerTarget, fields: Pick<HeldState, "run" | "worker" | "loss">): HeldState {
    const state = { target, digests: target.owner ? digestsOf(target) : [], ...fields };
    this.remove(agentKey, this.find(agentKey, target));
    this.held.get(agentKey)?.push(state);
    for (const [oldest, states] of this.held) {
      if (this.held.size <= MAX_AGENTS) break;
      const isAlive = this.presence.isConnected(oldest) || states.some(({ run, loss }) => run && !loss);
      if (oldest !== agentKey && !isAlive) this.held.delete(oldest);
    }
    return state;
  }

  private remove(agentKey: string, state: HeldState | undefined): void {
    const others = (this.held.get(agentKey) ?? []).filter((other) => other !== state);
    this.held.delete(agentKey);
    this.held.set(agentKey, others);
  }

  private forget(agentKey: string): void {
    for (const { digests } of this.held.get(agentKey) ?? [])
      for (const each of digests) this.beforeRestart.delete(each);
    if (this.held.delete(agentKey)) this.save();
  }

  private save(): void {
    const used = new Set([...this.held.values()].flat().flatMap(({ digests }) => digests));
    const earlier = [...this.beforeRestart].filter((each) => !used.has(each));
    this.file.writeOrWarn({ used: [...earlier, ...used].slice(-MAX_SAVED_DIGESTS) }, this.log);
  }
}

/** What the master knows without asking the worker. */
function lossOf({ run, worker, loss }: HeldState, { slot }: ServerTarget): string | undefined {
  if (loss || !run || (worker === slot.supervisor.current && !worker?.isEnding)) return loss;
  return `ended with its worker, which ${worker?.cause ?? "was replaced"}`;
}

function isStillPerAgent({ slot, server }: ServerTarget): boolean {
  return slot.plan.settings.servers.some((spec) => spec.id === server.id && isPerAgent(spec));
}

function placeOf({ checkout }: ServerTarget): string {
  return checkout ? `in ${checkout}` : "outside every checkout";
}

/** The same use, named in ways that outlast a repository's new name, a move, and an edit of the entry. */
function digestsOf(target: ServerTarget): string[] {
  const { owner, server, checkout } = target;
  const named = (...more: unknown[]) => JSON.stringify([owner?.key, server.name, ...more]);
  return [keyOfTarget(target), named({ checkout }), named(server.hash), named()].map((key) => digest(key));
}
