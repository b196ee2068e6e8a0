import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "../../logging/log.js";
import { GatewayError, stateLost } from "../../protocol/errors.js";
import type { Reply } from "../../protocol/messages.js";
import { isPerAgent } from "../../protocol/worker-link.js";
import { StateFile } from "../../state/state-files.js";
import type { Cancellation } from "../../util/cancellation.js";
import { digest } from "../../util/crypto.js";
import { messageOf } from "../../util/failure.js";
import type { AgentPresence } from "./agent-presence.js";
import { keyOfTarget, type ServerTarget } from "./target.js";
import type { WorkerProcess } from "./worker-process.js";

/** What an agent expects of one instance. With neither `run` nor `loss`, it has been told that its state is gone. */
interface HeldState {
  target: ServerTarget;
  /** What the state file holds for it. */
  digests: string[];
  /** The run of the server that has given the agent a tool result. */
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
  cancellation: Cancellation;
}

const MAX_AGENTS = 2000;
const MAX_SAVED_DIGESTS = 20_000;
/** A model sends calls together. The refusal of the first waits this long, so that the others are refused with it. */
const SENT_TOGETHER_MS = 300;

/** Remembers in which run of a server each agent has state, and refuses its first call once that run is over. */
export class AgentStates {
  /** By agent, the oldest first. */
  private readonly held = new Map<string, HeldState[]>();
  private readonly beforeRestart: Set<string>;
  private readonly file: StateFile<{ used: string[] }>;

  constructor(
    stateDir: string,
    private readonly presence: AgentPresence,
    private readonly log: Logger,
  ) {
    this.file = new StateFile(join(stateDir, "agent-instances.json"), 1, { fsync: false });
    this.beforeRestart = new Set([this.file.read()?.used ?? []].flat());
    // An agent that ends by its own word expects no state if it comes back, as with a server of its own.
    presence.on("ended", (agentKey) => this.forget(agentKey));
  }

  /** Runs `send`, unless the agent has lost state there. The worker checks the run that `send` is given. */
  async guard(call: GuardedCall, target: ServerTarget, send: (expectedRun?: string) => Promise<Reply>): Promise<Reply> {
    const { agentKey, method, cancellation } = call;
    const state = this.find(agentKey, target) ?? this.findLostElsewhere(agentKey, target);
    const isToolCall = method === "tools/call";
    const checked = isToolCall || (method !== "completion/complete" && !state?.hasRefusedRead) ? state : undefined;
    try {
      const loss = checked && lossOf(checked, target);
      if (loss) throw stateLost(target.server.name, loss);
      const reply = await send(checked?.run);
      if (reply.result && reply.run) this.record(agentKey, target, reply.run);
      return reply;
    } catch (error) {
      if (!checked || !(error instanceof GatewayError) || error.tag.code !== "state_lost") throw error;
      await cancellation.race(sleep(SENT_TOGETHER_MS));
      if (isToolCall) Object.assign(checked, { run: undefined, worker: undefined, loss: undefined });
      else checked.hasRefusedRead = true;
      throw error;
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
      const given = others.find((state) => (state.run || state.loss) && !isStillPerAgent(state.target));
      return given && Object.assign(given, { loss: "was stopped, since its entry was given another scope" });
    }
    const [ofInstance = "", ofAgent = ""] = digestsOf(target);
    // An agent does not choose between having a checkout and having none, so it takes both for one instance.
    const canMove = owner.isIdentified && server.scope === "session";
    if (this.beforeRestart.has(ofInstance) || (canMove && others.length === 0 && this.beforeRestart.has(ofAgent)))
      return this.put(agentKey, target, { loss: "was stopped, since the gateway was restarted" });
    const left = canMove && others.find((state) => !checkout || !state.target.checkout);
    if (!left) return undefined;
    if (checkout) this.remove(agentKey, left);
    const loss = `ran ${placeOf(left.target)}, and this call is for a new one ${placeOf(target)}`;
    return this.put(agentKey, target, { loss });
  }

  private record(agentKey: string, target: ServerTarget, run: string): void {
    const before = this.find(agentKey, target);
    if (before?.run === run) return;
    const loss = before?.loss ?? (before?.run && "was replaced while your calls were running");
    this.put(agentKey, target, { run, worker: target.slot.supervisor.current, loss });
    this.save();
  }

  private put(agentKey: string, target: ServerTarget, fields: Pick<HeldState, "run" | "worker" | "loss">): HeldState {
    const state = { target, digests: digestsOf(target), ...fields };
    this.remove(agentKey, this.find(agentKey, target));
    this.held.get(agentKey)?.push(state);
    for (const oldest of this.held.keys()) {
      if (this.held.size <= MAX_AGENTS) break;
      if (oldest !== agentKey && !this.presence.isConnected(oldest)) this.held.delete(oldest);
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
    try {
      this.file.write({ used: [...earlier, ...used].slice(-MAX_SAVED_DIGESTS) });
    } catch (error) {
      this.log.warn(`Cannot save ${this.file.path}: ${messageOf(error)}`);
    }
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

/** One for the instance, and one for the agent's use of the server wherever that runs. */
function digestsOf(target: ServerTarget): string[] {
  const { owner, server } = target;
  return [digest(keyOfTarget(target)), digest(JSON.stringify([owner?.key, server.name, server.hash]))];
}
