import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { shownAgentId } from "../../master/context/request-context.js";
import type { Gateway } from "../../master/gateway.js";
import { fieldsOf, parseJson } from "../../protocol/messages.js";
import { ChildOutput } from "../../supervision/child-output.js";
import { messageOf } from "../../util/failure.js";
import { VERSION } from "../../util/installation.js";
import { LAUNCH_NODE } from "../../util/node-path.js";
import { runCommand } from "../../util/run-command.js";
import type { PlannedRestart } from "../planned-restart.js";
import { cancelAtExit } from "./cancel-at-exit.js";
import { type Fingerprint, isOnDisk, readFingerprint } from "./fingerprint.js";
import { Snapshot } from "./snapshot.js";

const POLL_MS = 4000;
/** Files that do not change for this long are taken to be in place. */
const SETTLE_MS = 1000;
const MAX_RECHECK_DELAY_MS = 300_000;
const CHECK_TIMEOUT_MS = 300_000;
const CHANGED_DURING_CHECK = "its files changed during the check. If it is still being installed, wait.";

/** Notices that repomux or Node was replaced on disk, and restarts the service once the new one is known to start. */
export class Upgrader {
  private readonly running = readFingerprint();
  private readonly snapshot: Snapshot;
  private hasSnapshot = false;
  private lastCheck?: { fingerprint: Fingerprint; problem?: string; repeatAt: number; repeatDelayMs: number };
  private checking?: Promise<string | undefined>;

  constructor(
    private readonly gateway: Gateway,
    private readonly restart: PlannedRestart,
    stateDir: string,
  ) {
    this.snapshot = new Snapshot(stateDir, this.running.repomux);
  }

  /** The copy of the package to start workers and load modules from, if there is one. */
  get snapshotRoot(): string | undefined {
    return this.snapshot.exists ? this.snapshot.root : undefined;
  }

  /** What `status` says about an upgrade that has not finished. */
  notice(): string | undefined {
    const onDisk = readFingerprint();
    if (isDeepStrictEqual(onDisk, this.running)) return undefined;
    if (this.waitsForAgents(onDisk)) {
      const holders = this.gateway.serving.agentInstances.withState.map(({ owner, server, checkout }) => {
        const agent = owner.isIdentified ? `${owner.clientName} ${shownAgentId(owner.key)}` : owner.clientName;
        return `${agent} in "${server.name}"${checkout ? ` (${checkout})` : ""}`;
      });
      return `repomux or Node was upgraded. The service restarts on "repomux service restart", or once no agent has state to lose. It waits for ${holders.join(", ")}.`;
    }
    const problem = this.lastCheckOf(onDisk)?.problem;
    return problem ?? "repomux or Node was upgraded. The service checks it, and restarts at a quiet moment.";
  }

  /** Without a snapshot the service still runs, but an upgrade can then fail the start of a worker. */
  async takeSnapshot(): Promise<void> {
    this.hasSnapshot = false;
    try {
      await this.snapshot.create();
      this.hasSnapshot = true;
      await this.snapshot.removeOthers();
    } catch (error) {
      this.gateway.log.logger.warn(`Cannot keep a copy of repomux in ${this.snapshot.parent}: ${messageOf(error)}`);
    }
  }

  /** Why a restart would not bring the gateway back, if the files on disk are no longer the ones that it runs. */
  async findProblem(): Promise<string | undefined> {
    const onDisk = readFingerprint();
    return isDeepStrictEqual(onDisk, this.running) ? undefined : this.check(onDisk);
  }

  async watch(): Promise<void> {
    for (;;) {
      await sleep(POLL_MS, undefined, { ref: false });
      if (this.restart.isStopping) return;
      const onDisk = readFingerprint();
      if (!isDeepStrictEqual(onDisk, this.running)) await this.upgradeTo(onDisk);
      else if (this.hasSnapshot && !this.snapshot.exists) await this.takeSnapshot();
    }
  }

  /** Returns without restarting if the files change again or cannot start, or if an agent would lose its state. */
  private async upgradeTo(fingerprint: Fingerprint): Promise<void> {
    if (performance.now() < (this.lastCheckOf(fingerprint)?.repeatAt ?? 0) || this.waitsForAgents(fingerprint)) return;
    await sleep(SETTLE_MS, undefined, { ref: false });
    if (!isOnDisk(fingerprint) || (await this.check(fingerprint))) return;
    await this.restart.whenQuiet("an upgrade", () => isOnDisk(fingerprint) && !this.waitsForAgents(fingerprint));
  }

  /** Whether these files have passed their check, but a restart would cost an agent its state. */
  private waitsForAgents(fingerprint: Fingerprint): boolean {
    const check = this.lastCheckOf(fingerprint);
    return check !== undefined && !check.problem && this.gateway.serving.agentInstances.withState.length > 0;
  }

  /** Checks one at a time. A failed check is repeated, less and less often: a slow download changes no file of ours. */
  private check(fingerprint: Fingerprint): Promise<string | undefined> {
    this.checking ??= checkInstallation(this.gateway.settings.current.configFile).then((failure) => {
      const cause = isOnDisk(fingerprint) ? failure : CHANGED_DURING_CHECK;
      const { redactor, log } = this.gateway;
      const problem =
        cause && redactor.redact(`The upgrade cannot start, so version ${VERSION} keeps serving: ${cause}`);
      const previous = this.lastCheckOf(fingerprint);
      if (problem && !previous?.problem) log.logger.warn(problem);
      const repeatDelayMs = problem ? Math.min(MAX_RECHECK_DELAY_MS, 1.5 * (previous?.repeatDelayMs || POLL_MS)) : 0;
      this.lastCheck = { fingerprint, problem, repeatAt: performance.now() + repeatDelayMs, repeatDelayMs };
      this.checking = undefined;
      return problem;
    });
    return this.checking;
  }

  private lastCheckOf(fingerprint: Fingerprint) {
    return isDeepStrictEqual(this.lastCheck?.fingerprint, fingerprint) ? this.lastCheck : undefined;
  }
}

/** Has the installation on disk check itself, by the command line that would start it. Returns why it cannot start. */
async function checkInstallation(configFile: string): Promise<string | undefined> {
  const [, cli = ""] = process.argv;
  const missing = [LAUNCH_NODE, cli].find((path) => !existsSync(path));
  if (missing) return `${missing} no longer exists. If it has moved, run "repomux service install".`;

  const args = [cli, "service", "check", "--config", configFile];
  const { stdout, stderr, problem } = await runCommand(LAUNCH_NODE, args, {
    timeout: CHECK_TIMEOUT_MS,
    cancellation: cancelAtExit,
  });
  // The exit code is ignored, because a check that has read from a hung mount can end only by a signal.
  if (fieldsOf(parseJson(stdout)).version) return undefined;

  const output = new ChildOutput(() => {});
  for (const line of stderr.split("\n")) output.add(line);
  const fix = "If it is still being installed, wait. Otherwise install a version that works.";
  return `its check failed${output.recentOutput() || ` (${problem ?? "it printed no version"}).`}\n${fix}`;
}
