import { existsSync } from "node:fs";
import { locationsOf } from "../service/definition.js";
import { findService, type Service } from "../service/installed.js";
import { credentialsFile } from "../state/credentials.js";
import { isListening } from "../supervision/ports.js";
import { RESTORED_WITHIN_MS } from "../supervision/restore-state.js";
import { findEndedRun, findRunningGateway, type Run } from "../supervision/run-record.js";
import { Failure } from "../util/failure.js";
import { pollUntil } from "../util/waiting.js";

const SUCCESSOR_TIMEOUT_MS = 60_000;
const PORT_CHECK_INTERVAL_MS = 2000;

/** Finds the gateway's run record, also when a service is between two masters or the record was just deleted. */
export async function waitForGateway(stateDir: string): Promise<Run | undefined> {
  const isRecorded = () => findRunningGateway(stateDir) !== undefined;
  const deadline = performance.now() + SUCCESSOR_TIMEOUT_MS;
  // The keeper and systemd close the port when they give up.
  while (!isRecorded() && (await isServicePortHeld(stateDir))) {
    if (performance.now() > deadline)
      throw new Failure('The service holds its port, but no gateway has started. "repomux service status" says why.');
    await pollUntil(isRecorded, PORT_CHECK_INTERVAL_MS);
  }
  if (!existsSync(credentialsFile(stateDir).path)) await pollUntil(isRecorded, RESTORED_WITHIN_MS);
  return findRunningGateway(stateDir);
}

/** The installed service, if it uses this state directory and has a systemd socket. */
export function findSocketService(stateDir: string): Service | undefined {
  const service = findService();
  if (!service?.definition.sockets.length) return undefined;
  return locationsOf(service.definition).stateDir === stateDir ? service : undefined;
}

/** Connects without sending anything. That also makes systemd start a gateway that was stopped without its socket. */
async function isServicePortHeld(stateDir: string): Promise<boolean> {
  const url = await serviceUrl(stateDir);
  if (!url) return false;
  const { hostname, port } = new URL(url);
  return isListening(Number(port || 80), hostname.replace(/^\[|\]$/g, ""), PORT_CHECK_INTERVAL_MS);
}

/** The socket that systemd holds, or else where the service last listened. */
async function serviceUrl(stateDir: string): Promise<string | undefined> {
  const service = findSocketService(stateDir);
  if (service && (await service.manager.holdsSockets())) return `http://${service.definition.sockets[0]}`;
  const run = findEndedRun(stateDir);
  return run?.isService ? run.url : undefined;
}
