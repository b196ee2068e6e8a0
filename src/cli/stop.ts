import { Failure } from "../system/failure.js";
import type { Locations } from "../system/locations.js";
import { isRunning } from "../system/process-table.js";
import { findRunningGateway } from "../system/run-record.js";
import { pollUntil } from "../system/waiting.js";
import { callApi, findGateway } from "./gateway-api.js";
import { print, printNote } from "./terminal.js";

const REQUEST_MS = 10_000;
const QUIET_MS = 2000;
/** Beyond the drain: the steps after it, and slack for a busy machine. */
const AFTER_DRAIN_MS = 15_000;

export async function stop(locations: Locations): Promise<void> {
  if (!findRunningGateway(locations.stateDir)) return print("No gateway is running.");
  const gateway = await findGateway(locations);
  // Not a signal, since a second one would cut the drain of a gateway that is already stopping.
  const { drainSeconds } = await callApi<{ drainSeconds: number }>(gateway, "/api/stop", {}, REQUEST_MS);
  const isGone = () => !isRunning(gateway);
  if (!(await pollUntil(isGone, QUIET_MS))) printNote(`Waiting for running calls, for at most ${drainSeconds} s...`);
  if (!(await pollUntil(isGone, drainSeconds * 1000 + AFTER_DRAIN_MS))) {
    throw new Failure(`The gateway has not stopped. "kill -9 ${gateway.pid}" ends it, and its workers follow.`);
  }
  print(`Stopped the gateway (pid ${gateway.pid}).`);
}
