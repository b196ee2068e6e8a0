import type { Logger } from "../../logging/log.js";
import { nothingWasRun } from "../../protocol/errors.js";
import type { ServerStatus } from "../../protocol/worker-link.js";
import { type Lease, Unavailable } from "../../supervision/supervised.js";
import { Supervisor } from "../../supervision/supervisor.js";
import { Cancellation } from "../../util/cancellation.js";
import { awakeClock } from "../../util/clock.js";
import { FailedServers } from "./failed-servers.js";
import { type LeaseHost, type LeasePurpose, WorkerLease } from "./worker-lease.js";
import { needsNewProcess, type WorkerPlan } from "./worker-plan.js";
import { type WorkerEvent, type WorkerLaunch, WorkerProcess } from "./worker-process.js";

export interface SlotHost extends Pick<WorkerLaunch, "stateDir" | "packageRoot" | "record" | "clearPort"> {
  log: Logger;
  isDraining(): boolean;
  onEvent(slot: WorkerSlot, event: WorkerEvent, worker: WorkerProcess): void;
  onReady(slot: WorkerSlot): void;
}

/** The place of one repository's worker, or of the shared one, whichever process fills it now. */
export class WorkerSlot {
  readonly supervisor: Supervisor<WorkerProcess>;
  readonly label: string;
  readonly failedServers = new FailedServers(() => this.plan);
  private readonly leaseHost: LeaseHost;
  private readonly leases: Record<LeasePurpose, number> = {
    call: 0,
    search: 0,
    background: 0,
    discovery: 0,
    subscription: 0,
  };
  /** The worker was asleep when a search or a discovery reached it, and no client has used it since. */
  private runsOnlyFor?: "search" | "discovery";
  /** Resolves once a worker that only the latest search needed has exited. */
  searchCleanup = Promise.resolve();
  private announcedWorker?: WorkerProcess;

  constructor(
    /** Undefined for the worker of the shared servers. */
    readonly repo: string | undefined,
    public plan: WorkerPlan,
    private readonly host: SlotHost,
  ) {
    const log = host.log.child({ repo });
    this.label = repo === undefined ? "The worker for shared servers" : `The worker for "${repo}"`;
    this.leaseHost = {
      label: this.label,
      acquireProcess: (cancellation, timeoutMs) => this.acquireProcess(cancellation, timeoutMs),
      onAnswered: () => this.supervisor.backoff.succeeded(),
    };
    this.supervisor = new Supervisor({
      label: this.label,
      clock: awakeClock,
      launch: () =>
        new WorkerProcess({
          ...host,
          log,
          label: this.label,
          plan: () => this.plan,
          onEvent: (event, worker) => host.onEvent(this, event, worker),
          onServersChanged: (worker) => {
            if (this.supervisor.isInService(worker)) this.failedServers.update(worker.servers, worker.pid);
          },
        }),
      timeouts: () => this.plan.timeouts,
      isWanted: () => (this.plan.eager || this.leases.subscription > 0) && !this.plan.problem && !host.isDraining(),
      // Hosted servers have their own lifetimes, and stopping their worker would also end their cooldowns.
      isBusy: (worker) => worker.servers.some(({ state }) => state !== "idle"),
      log: (level, message) => log[level](message),
      onChange: () => this.announceIfReady(),
    });
  }

  /** Clients' calls that are queued, running or waiting for the answer to a question. */
  get inFlight(): number {
    return this.leases.call + this.leases.search;
  }

  /** The instances in the present worker, and those that failed in an earlier one and have not worked since. */
  get servers(): ServerStatus[] {
    const { current } = this.supervisor;
    return this.failedServers.addTo(current && !current.isEnding ? current.servers : []);
  }

  /** The next request would have to start a worker. */
  get isAsleep(): boolean {
    return this.supervisor.state === "idle" || this.supervisor.state === "draining";
  }

  lease(purpose: LeasePurpose): WorkerLease {
    if (purpose !== "search" && purpose !== "discovery") this.runsOnlyFor = undefined;
    else if (this.isAsleep || this.runsOnlyFor === "search") this.runsOnlyFor = purpose;
    this.leases[purpose]++;
    return new WorkerLease(this.leaseHost, () => {
      this.leases[purpose]--;
      // The release decides, since a cancelled search has returned to its caller before it releases its lease.
      if (purpose === "search") this.searchCleanup = this.stopIfOnlySearched();
    });
  }

  private async stopIfOnlySearched(): Promise<void> {
    const { supervisor } = this;
    // A cancelled search leaves its worker starting.
    if (this.runsOnlyFor === "search" && supervisor.state === "starting") {
      const started = await supervisor.acquire(new Cancellation()).catch(() => undefined);
      started?.release();
    }
    if (this.runsOnlyFor !== "search" || this.leases.search > 0) return;
    this.runsOnlyFor = undefined;
    supervisor.retireIfUnused("was stopped, since only a search of all repositories needed it");
    if (supervisor.state === "draining") await supervisor.current?.exited;
  }

  /** A server that starts nowhere is tried in one repository after another, and must not leave a worker in each. */
  stopIfOnlyUsedForDiscovery(): void {
    const { supervisor, leases, plan } = this;
    const hasRunningServer = supervisor.current?.servers.some(({ state }) => state === "starting" || state === "ready");
    if (this.runsOnlyFor !== "discovery" || leases.discovery + leases.search > 0 || hasRunningServer || plan.eager)
      return;
    supervisor.retire("was stopped, since the server that it was started for does not run");
  }

  /** Replaces the worker only for a change that it cannot take on. Resolves when the plan has taken effect. */
  async applyPlan(plan: WorkerPlan): Promise<void> {
    const { supervisor } = this;
    const isReplaced =
      needsNewProcess(this.plan, plan, this.servers) &&
      (supervisor.state === "ready" || supervisor.state === "starting");
    this.plan = plan;
    if (plan.problem) {
      supervisor.retire("was stopped, since its repository is disabled");
      supervisor.cancelStart("is not needed, since its repository is disabled");
      return;
    }
    const cause = "was replaced, since its settings changed";
    if (isReplaced) supervisor.retire(cause);
    const inService = supervisor.children.filter((worker) => supervisor.isInService(worker));
    const outcome = isReplaced
      ? supervisor.replace(cause)
      : Promise.all([supervisor.clearCooldown(), ...inService.map((worker) => worker.configure())]);
    supervisor.review();
    await outcome;
  }

  assertEnabled(): void {
    const { problem } = this.plan;
    if (problem) throw nothingWasRun("repo_disabled", `Repository "${this.repo}" is disabled: ${problem}`);
  }

  private async acquireProcess(cancellation: Cancellation, timeoutMs: number): Promise<Lease<WorkerProcess>> {
    this.assertEnabled();
    try {
      return await this.supervisor.acquire(cancellation, timeoutMs);
    } catch (error) {
      throw error instanceof Unavailable ? nothingWasRun(`worker_${error.reason}`, error.message) : error;
    }
  }

  private announceIfReady(): void {
    const { state, current } = this.supervisor;
    if (state !== "ready" || current === this.announcedWorker) return;
    this.announcedWorker = current;
    this.host.onReady(this);
  }
}
