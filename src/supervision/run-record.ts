import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "../logging/log.js";
import { overwrite } from "../state/in-place.js";
import { StateFile, stateFile } from "../state/state-files.js";
import { withStateLock } from "../state/state-lock.js";
import { Failure, messageOf } from "../util/failure.js";
import { bootId, identify, isOfThisBoot, isRunning, type ProcessId } from "../util/process-table.js";
import { pollUntil } from "../util/waiting.js";
import { type Group, killLeftovers, signalGroup } from "./process-group.js";

/** What a running gateway says of itself. A clean exit removes it. */
export interface Run extends ProcessId {
  boot: string;
  since: string;
  configFile: string;
  /** Absent until the gateway listens. */
  url?: string;
  /** Whether a service manager runs it. */
  isService?: boolean;
  /** Its parent under launchd, which holds the port. */
  keeper?: ProcessId;
  /** What commands send instead of the access token. Absent in a record that 0.1.0 left behind. */
  commandToken?: string;
  /** It has handed over. The record then outlives it, to tell commands that a successor is coming. */
  isRestarting?: boolean;
  /** Set by a gateway that saw its own end coming. */
  fatalError?: string;
  groups: Group[];
}

export interface Crash {
  pid: number;
  since: string;
  noticedAt: string;
  cause: string;
}

export function findRunningGateway(stateDir: string): Run | undefined {
  const run = runFile(stateDir).read();
  return run && isAlive(run) ? run : undefined;
}

export function lastCrashFile(stateDir: string): StateFile<Crash> {
  return new StateFile(join(stateDir, "last-crash.json"), 1, { isCache: true });
}

/** A run that crashed or handed over, and that no gateway has started after. */
export function findEndedRun(stateDir: string): Run | undefined {
  const run = runFile(stateDir).read();
  return run && !isAlive(run) ? run : undefined;
}

/** Under launchd that takes the keeper's exit too, since it holds the port. */
export function hasStopped(run: Run): boolean {
  return !isRunning(run.keeper ?? run);
}

export async function waitUntilStopped(run: Run, timeoutMs: number): Promise<void> {
  if (await pollUntil(() => hasStopped(run), timeoutMs)) return;
  throw new Failure(`The gateway has not stopped. "kill -9 ${run.pid}" ends it, and its workers follow.`);
}

export function causeOfEnd(run: Run): string {
  return run.fatalError ?? (isOfThisBoot(run) ? "it was killed, or ran out of memory" : "the machine went down");
}

/** The gateway's claim on its state directory, and its list of every process group that it must not leave behind. */
export class RunRecord {
  /** The latest run on this state directory that did not end cleanly. */
  lastCrash?: Crash;
  private saveIsDue = false;
  private released = false;
  private log?: Logger;

  private constructor(
    private readonly stateDir: string,
    private readonly run: Run,
    private readonly previous?: { run: Run; cleared: Group[] },
  ) {}

  /** Takes the state directory and kills what an earlier run left behind. */
  static claim(stateDir: string, configFile: string, commandToken: string): Promise<RunRecord> {
    return withStateLock(stateDir, "gateway", async () => {
      const earlier = runFile(stateDir).read();
      if (earlier && isAlive(earlier)) {
        throw new Failure(
          `A gateway is already running on the state directory ${stateDir} (pid ${earlier.pid}, ` +
            `${earlier.url ?? "starting"}). Stop it with "repomux stop", or set REPOMUX_STATE_DIR to run another.`,
        );
      }
      const boot = bootId();
      const cleared = earlier && isOfThisBoot(earlier) ? await killLeftovers(earlier.groups) : [];
      const run = {
        ...identify(process.pid),
        boot,
        since: new Date().toISOString(),
        configFile,
        commandToken,
        groups: [],
      };
      if (!earlier && existsSync(spareFile(stateDir))) renameSync(spareFile(stateDir), runFile(stateDir).path);
      runFile(stateDir).writeOrOverwrite(run);
      return new RunRecord(stateDir, run, earlier && !earlier.isRestarting ? { run: earlier, cleared } : undefined);
    });
  }

  get since(): string {
    return this.run.since;
  }

  get hasKeeper(): boolean {
    return this.run.keeper !== undefined;
  }

  get isRestarting(): boolean {
    return this.run.isRestarting === true;
  }

  /** The log opens only after the claim, so that two gateways never write one file. */
  reportTo(log: Logger): void {
    this.log = log;
    this.lastCrash = lastCrashFile(this.stateDir).read();
    if (!this.previous) return;
    const { run, cleared } = this.previous;
    const cause = causeOfEnd(run);
    log.warn(`The previous run (pid ${run.pid}, started ${run.since}) did not end cleanly: ${cause}`);
    for (const group of cleared) log.warn(`Killed what it left behind: ${group.label} (pid ${group.pid})`);
    const crash = { pid: run.pid, since: run.since, noticedAt: this.run.since, cause };
    this.lastCrash = crash;
    lastCrashFile(this.stateDir).writeOrWarn(crash, log);
  }

  update(change: Pick<Run, "url" | "commandToken" | "isService" | "keeper" | "isRestarting" | "fatalError">): void {
    Object.assign(this.run, change);
    this.save();
  }

  addGroup(group: Group): void {
    this.run.groups.push(group);
    this.saveSoon();
  }

  removeGroup(pid: number): void {
    this.run.groups = this.run.groups.filter((group) => group.pid !== pid);
    this.saveSoon();
  }

  /** Returns the groups that were still there. */
  killGroups(): Group[] {
    return this.run.groups.filter((group) => signalGroup(group.pid, "SIGKILL"));
  }

  release(): void {
    if (this.isRestarting) this.save();
    else this.attempt(() => this.setAside());
    this.released = true;
  }

  private setAside(): void {
    const file = runFile(this.stateDir);
    if (!file.read()) return;
    renameSync(file.path, spareFile(this.stateDir));
    overwrite(spareFile(this.stateDir), "");
  }

  private saveSoon(): void {
    if (this.saveIsDue) return;
    this.saveIsDue = true;
    setImmediate(() => this.save());
  }

  private save(): void {
    this.saveIsDue = false;
    if (!this.released) this.attempt(() => runFile(this.stateDir).writeOrOverwrite(this.run));
  }

  /** A full disk must not end a gateway that is otherwise fine. */
  private attempt(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.log?.warn(`Cannot update the run record in ${this.stateDir}: ${messageOf(error)}`);
    }
  }
}

function runFile(stateDir: string): StateFile<Run> {
  // The record is rewritten for every child process, and no process in it outlives a power cut.
  return stateFile(stateDir, "run.json", { fsync: false });
}

/** Keeps the record's room between two runs, so that a gateway can start on a full disk. */
function spareFile(stateDir: string): string {
  return join(stateDir, "run.spare");
}

function isAlive(run: Run): boolean {
  return run.boot === bootId() && isRunning(run);
}
