// Importing node-graceful-shutdown takes over SIGTERM, SIGINT and SIGQUIT. It runs the steps in order, then exits 0.

import gracefulShutdown from "node-graceful-shutdown";
import type { SettingsStore } from "../config/settings-store.js";
import { finishReads } from "../git/guarded-reads.js";
import type { GatewayLog } from "../logging/log.js";
import { isListening, LOOPBACK } from "../supervision/ports.js";
import type { RunRecord } from "../supervision/run-record.js";
import { messageOf } from "../util/failure.js";
import { deferred, pollUntil, settlesWithin } from "../util/waiting.js";
import type { Fleet } from "./fleet/fleet.js";
import type { GatewayShutdown } from "./gateway-shutdown.js";

// After the drain deadline these timeouts add up, with the log's flush, to less than 5 s.
const ACKNOWLEDGE_MS = 1000;
const STOP_WORKERS_MS = 3000;
const END_STREAMS_MS = 300;
const REAP_MS = 400;
const VERIFY_MS = 500;
const MAX_TIMER_MS = 2 ** 31 - 1;
const NPM_REPEATS_SIGNAL_MS = 250;

export function requestShutdown(cause: string): void {
  process.emit("SIGTERM", cause as NodeJS.Signals);
}

/** Runs `step` once the shutdown is complete, before the process would exit 0. */
export function afterShutdown(step: () => void): void {
  gracefulShutdown.onShutdown("after exit step", ["exit"], async () => step());
}

export function installShutdown(
  hooks: GatewayShutdown,
  settings: SettingsStore,
  fleet: Fleet,
  record: RunRecord,
  log: GatewayLog,
): void {
  const { logger } = log;
  const skipRequested = deferred();
  let startedAt: number | undefined;
  let isSkipping = false;
  let wasCutShort = false;
  let workerPorts: number[] = [];

  for (const signal of ["SIGTERM", "SIGINT", "SIGQUIT"] as const) {
    process.prependListener(signal, (cause) => {
      if (startedAt === undefined) {
        startedAt = performance.now();
        logger.info(`Stopping on ${cause}`);
      } else if (!process.env.npm_command || performance.now() - startedAt > NPM_REPEATS_SIGNAL_MS) {
        // Under "npm start" one Ctrl-C arrives twice: from the terminal, and passed on by npm.
        logger.warn(`Got ${cause} while stopping: skipping to the last step`);
        isSkipping = true;
        skipRequested.resolve();
      }
    });
  }
  const within = (ms: number, work: Promise<unknown>) => settlesWithin(ms, Promise.race([work, skipRequested.promise]));
  const deadline = () => (startedAt ?? 0) + settings.current.timeouts.drain * 1000;
  const untilDeadline = () => Math.min(Math.max(0, deadline() - performance.now()), MAX_TIMER_MS);

  const steps: Record<string, () => Promise<string>> = {
    async announce() {
      await within(untilDeadline(), hooks.handOver());
      fleet.isDraining = true;
      hooks.announce();
      const { workers } = fleet;
      const acknowledged = Promise.all(workers.map((worker) => worker.announceDrain()));
      await within(Math.min(ACKNOWLEDGE_MS, untilDeadline()), acknowledged);
      return `${workers.filter((worker) => worker.hasAcknowledgedDrain).length} of ${workers.length} workers acknowledged`;
    },
    async drain() {
      // chaos: drain
      await within(untilDeadline(), hooks.whenIdle());
      const unfinished = hooks.failCalls();
      void hooks.handOver();
      wasCutShort = unfinished > 0;
      return wasCutShort ? `${unfinished} unfinished calls got an error` : "no call is left";
    },
    async "stop servers"() {
      workerPorts = [...new Set(fleet.workers.flatMap(({ port }) => port ?? []))];
      const cause = "was stopped with the gateway";
      for (const worker of fleet.workers) {
        if (wasCutShort && !worker.hasAcknowledgedDrain)
          worker.kill("was killed at the drain deadline: it never acknowledged");
      }
      const exits = Promise.all(fleet.slots.map(({ supervisor }) => supervisor.drain(cause)));
      for (const worker of fleet.workers) worker.stop(cause);
      await within(STOP_WORKERS_MS, Promise.all([exits, hooks.finishRefreshes()]));
      return `${fleet.workers.length} workers are left`;
    },
    async "end streams"() {
      await settlesWithin(END_STREAMS_MS, hooks.endStreams());
      return "";
    },
    async "kill and verify"() {
      const addresses = [...(await hooks.stopListening()), ...workerPorts.map((port) => ({ host: LOOPBACK, port }))];
      const killed = record.killGroups();
      for (const { label, pid } of killed) logger.warn(`${label} (pid ${pid}) was still there, and is killed`);
      await settlesWithin(REAP_MS, Promise.all(fleet.workers.map((worker) => worker.exited)));
      const checks = addresses.map(({ host, port }) =>
        pollUntil(async () => !(await isListening(port, host)), VERIFY_MS),
      );
      const free = await Promise.all(checks);
      const taken = addresses.filter((_, index) => !free[index]).map(({ port }) => port);
      if (taken.length > 0) logger.warn(`Ports still in use: ${taken.join(", ")}`);
      return `${killed.length} groups killed, ${addresses.length - taken.length} of ${addresses.length} ports free`;
    },
  };

  const names = Object.keys(steps);
  for (const [index, name] of names.entries()) {
    gracefulShutdown.onShutdown(name, names.slice(0, index), async () => {
      const from = performance.now();
      // A step that fails must not keep the later ones from clearing up.
      const outcome = await steps[name]?.().catch((error) => `failed: ${messageOf(error)}`);
      const detail = [isSkipping && index < names.length - 1 && "cut short", outcome].filter(Boolean).join(", ");
      const ms = Math.round(performance.now() - from);
      logger.info({ ms }, `Shutdown step ${index + 1}, ${name}${detail && `: ${detail}`}`);
    });
  }
  gracefulShutdown.onShutdown("exit", names, async () => {
    logger.info("Stopped");
    await Promise.all([log.close(), finishReads()]);
    record.release();
  });
}
