import { refusal } from "../protocol/errors.js";
import { asText } from "../protocol/messages.js";
import { type GatewayStatus, needsRestartNotice, type Outcome } from "../protocol/status.js";
import { pollUntil, settlesWithin } from "../util/waiting.js";
import { plural } from "../util/wording.js";
import { LIST_WAIT_MS } from "./catalog/discovery.js";
import { retryFailed } from "./fleet/retry.js";
import type { WorkerSlot } from "./fleet/worker-slot.js";
import { noSuchRepo } from "./http/read-context.js";
import { describeDown, describeRecovered, describeServersDown } from "./recovery.js";
import { type ServerChoice, ServerControl } from "./server-control.js";
import { requestShutdown } from "./shutdown.js";
import { gatewayStatus, type StatusSources } from "./status.js";

/** How long a reload or restart waits for the servers that it tries again. A slower one is reported as still starting. */
const RETRY_WAIT_MS = 10_000;

/** What an operator can do to a running gateway, from the command line or the dashboard. */
export class Admin {
  constructor(private readonly gateway: StatusSources) {}

  /** Checks every repository's path first. */
  async freshStatus(): Promise<GatewayStatus> {
    await this.gateway.fleet.recheck();
    return gatewayStatus(this.gateway);
  }

  async reload(reason: string): Promise<Outcome> {
    const { settings, fleet, reloader, catalog } = this.gateway;
    this.refuseWhileDraining();
    const before = gatewayStatus(this.gateway);
    const { changes, settled, refreshed } = await reloader.reload(reason);
    await settlesWithin(settings.current.timeouts.start * 1000 + LIST_WAIT_MS, settled);
    const isStarting = () => fleet.workers.some(({ servers }) => servers.some(({ state }) => state === "starting"));
    await Promise.all([
      settlesWithin(RETRY_WAIT_MS, refreshed),
      catalog.discovery.waitForNewServers(),
      pollUntil(() => !isStarting(), LIST_WAIT_MS),
    ]);
    const status = gatewayStatus(this.gateway);
    const warnings = [...reloader.needsRestart.map(needsRestartNotice), ...status.warnings];
    return { changes: [...changes, ...describeRecovered(before, status)], problems: describeDown(status), warnings };
  }

  /** `problems` names the workers that could not be replaced, and `warnings` the servers that are still down. */
  async restart(repo: unknown): Promise<Outcome> {
    const { settings, fleet, catalog, redactor, log } = this.gateway;
    this.refuseWhileDraining();
    const slots = this.slotsToRestart(repo);
    log.logger.info(`Restarting ${plural(slots.length, "worker")} on request`);
    const before = gatewayStatus(this.gateway);
    const workersBefore = slots.map(({ supervisor }) => supervisor.current);
    await fleet.recheck(slots);
    const problems = await fleet.restart(slots);
    await settlesWithin(RETRY_WAIT_MS, retryFailed(slots));
    if (repo === undefined) await catalog.discovery.refreshRemoteOffers();
    const draining = `; the old one is finishing its calls, for at most ${settings.current.timeouts.drain} s (timeouts.drain)`;
    const changes = slots.flatMap(({ label, supervisor: { state, current, children } }, index) => {
      const isReplaced = state === "ready" && (current !== workersBefore[index] || problems.length === 0);
      if (!isReplaced) return [];
      return `${label} is now pid ${current?.pid}${children.length > 1 ? draining : ""}`;
    });
    const status = gatewayStatus(this.gateway);
    return {
      changes: [...changes, ...describeRecovered(before, status)],
      problems: problems.map((problem) => redactor.redact(problem)),
      warnings: describeServersDown(status, slots),
    };
  }

  startServer(choice: ServerChoice): Promise<Outcome> {
    this.refuseWhileDraining();
    return new ServerControl(this.gateway).start(choice);
  }

  restartServer(choice: ServerChoice): Promise<Outcome> {
    this.refuseWhileDraining();
    return new ServerControl(this.gateway).restart(choice);
  }

  stop(reason: string): { drainSeconds: number } {
    if (!this.gateway.fleet.isDraining) requestShutdown(reason);
    return { drainSeconds: this.gateway.settings.current.timeouts.drain };
  }

  /** Without a name, every worker that runs, has failed or has a server that failed. The others stay idle. */
  private slotsToRestart(repo: unknown): WorkerSlot[] {
    const { repos, shared } = this.gateway.fleet;
    if (repo === undefined) return [...repos.values(), shared].filter((slot) => !slot.isAsleep || hasFailure(slot));
    const slot = repos.get(asText(repo));
    if (!slot) throw noSuchRepo(repo);
    return [slot];
  }

  private refuseWhileDraining(): void {
    if (this.gateway.fleet.isDraining) throw refusal(503, "The gateway is stopping.");
  }
}

function hasFailure({ plan, supervisor, servers }: WorkerSlot): boolean {
  return !plan.problem && (supervisor.backoff.error !== null || servers.some(({ error }) => error !== null));
}
