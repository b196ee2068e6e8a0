import { formatRecord, type LogRecord } from "../logging/log-format.js";
import { LogReader } from "../logging/log-reader.js";
import { findRunningGateway, type Run } from "../supervision/run-record.js";
import { Failure, messageOf } from "../util/failure.js";
import { pollUntil } from "../util/waiting.js";
import { locationsOf } from "./definition.js";
import type { Service } from "./installed.js";
import { MAX_LOG_TAIL_LINES } from "./manager.js";

const HEALTH_CHECK_TIMEOUT_MS = 5000;
/** A gateway on an overloaded machine is slow to answer, and replacing it by force would fail its calls. */
const STUCK_AFTER_MS = 60_000;

/** Runs `start`, and waits for a new gateway to be healthy. A failure's message includes the end of the log. */
export async function startAndWaitUntilHealthy(
  service: Service,
  timeoutSeconds: number,
  start: () => Promise<void>,
): Promise<Run> {
  const { stateDir } = locationsOf(service.definition);
  const since = Date.now();
  const previous = findRunningGateway(stateDir);
  const current = () => findRunningGateway(stateDir);
  try {
    await start();
    if (previous) await pollUntil(() => current()?.pid !== previous.pid, service.definition.stopSeconds * 1000);
    let run: Run | undefined;
    const isUp = await pollUntil(() => {
      run = current();
      return run?.pid !== previous?.pid && isHealthy(run);
    }, timeoutSeconds * 1000);
    if (run && isUp) return run;
    throw new Failure(`The gateway was not healthy after ${timeoutSeconds} s (timeouts.start).`);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const log =
      service.manager.read() &&
      ((await service.manager.readLogTail(service.definition)) || (await gatewayLogTail(stateDir, since)));
    throw new Failure(log ? `${messageOf(error)}\n\nThe end of the service's log:\n${log}` : messageOf(error));
  }
}

export async function isStoppingOrStuck(run: Run): Promise<boolean> {
  return !(await isHealthy(run, STUCK_AFTER_MS));
}

export async function isHealthy(run: Run | undefined, timeoutMs = HEALTH_CHECK_TIMEOUT_MS): Promise<boolean> {
  if (!run?.url) return false;
  try {
    const response = await fetch(`${run.url}/healthz`, { signal: AbortSignal.timeout(timeoutMs) });
    await response.text();
    return response.ok;
  } catch {
    return false;
  }
}

/** The end of the gateway's own log, for a user who may not read the systemd journal. */
async function gatewayLogTail(stateDir: string, since: number): Promise<string> {
  const latest: LogRecord[] = [];
  for await (const record of new LogReader(stateDir).readNew()) {
    if (record.time >= since) latest.push(record);
    if (latest.length > MAX_LOG_TAIL_LINES) latest.shift();
  }
  return latest.map((record) => formatRecord(record)).join("\n");
}
