import { findToken } from "../config/token.js";
import { fieldsOf } from "../protocol/messages.js";
import type { GatewayStatus } from "../protocol/status.js";
import type { Locations } from "../state/locations.js";
import type { Run } from "../supervision/run-record.js";
import { Failure, messageOf, UsageFailure } from "../util/failure.js";
import { pollUntil } from "../util/waiting.js";
import { printWarning } from "./terminal.js";
import { waitForGateway } from "./wait-for-gateway.js";

interface RunningGateway extends Run {
  url: string;
  token: string;
}

const START_TIMEOUT_MS = 60_000;
const RELOAD_TIMEOUT_MS = 10_000;
const STATUS_TIMEOUT_MS = 15_000;
const DEFAULT_API_TIMEOUT_MS = 120_000;

/** Finds the gateway through the run record, and waits for one that is starting or restarting. */
export async function findGateway(locations: Locations): Promise<RunningGateway> {
  const { stateDir } = locations;
  // The wait for a successor has its own limit, and must not use up the time that the successor has to start.
  let run = await waitForGateway(stateDir);
  await pollUntil(async () => {
    if (run && !run.url) run = await waitForGateway(stateDir);
    return !run || run.url !== undefined;
  }, START_TIMEOUT_MS);
  if (!run)
    throw new Failure(
      `No gateway is running on the state directory ${stateDir}. Start one with "repomux serve" or "repomux service start".`,
    );
  if (!run.url)
    throw new Failure(`The gateway (pid ${run.pid}) is still starting. "repomux logs" shows how far it is.`);
  if (!run.commandToken) {
    const stop = run.isService ? "repomux service stop" : `kill ${run.pid}`;
    throw new Failure(`The running gateway is an older repomux. Stop it with "${stop}", and start it again.`);
  }
  if (locations.configIsExplicit && locations.configFile !== run.configFile)
    printWarning(`The running gateway uses ${run.configFile}, not ${locations.configFile}.`);
  return { ...run, url: run.url, token: run.commandToken };
}

/** As `findGateway`, but with the token that agent clients are given, for checking that the gateway accepts it. */
export async function findGatewayAsClient(locations: Locations): Promise<RunningGateway> {
  return { ...(await findGateway(locations)), token: await findToken(locations) };
}

/** Each request gets a connection of its own, because a restart may close an idle one just as it is used again. */
export function requestHeaders(token: string): Record<string, string> {
  return { authorization: `Bearer ${token}`, connection: "close" };
}

/** Calls an admin route, with POST if there is a body and with GET otherwise. */
export async function callApi<ResponseBody>(
  { url, token, pid }: RunningGateway,
  path: string,
  body?: object,
  timeoutMs = DEFAULT_API_TIMEOUT_MS,
): Promise<ResponseBody> {
  const response = await fetch(`${url}${path}`, {
    method: body ? "POST" : "GET",
    headers: { ...requestHeaders(token), ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs),
  }).catch((error) => {
    throw new Failure(`The gateway (pid ${pid}) does not answer at ${url}: ${messageOf(error.cause ?? error)}`);
  });
  if (!response.ok) throw failureFromResponse(response.status, await response.json().catch(() => undefined));
  return (await response.json()) as ResponseBody;
}

export function askStatus(gateway: RunningGateway): Promise<GatewayStatus> {
  return callApi(gateway, "/api/status", undefined, STATUS_TIMEOUT_MS);
}

/** A profile that was saved a moment ago admits its token only once the gateway has read the config again. */
export async function waitUntilAccepted({ url }: RunningGateway, token: string): Promise<void> {
  const isAccepted = async () => {
    const response = await fetch(`${url}/mcp`, { headers: requestHeaders(token) });
    await response.body?.cancel();
    return response.status !== 401;
  };
  if (!(await pollUntil(isAccepted, RELOAD_TIMEOUT_MS)))
    throw new Failure('The running gateway refuses this token. "repomux status" says if its config is not in force.');
}

export function failureFromResponse(status: number, answer: unknown): Failure {
  if (status === 401)
    return new Failure(
      "The gateway refused the access token. Set REPOMUX_TOKEN as the gateway has it, or restart the gateway to apply a new one.",
    );
  const message = String(fieldsOf(fieldsOf(answer).error).message ?? `The gateway answered HTTP ${status}.`);
  return status === 400 || status === 404 ? new UsageFailure(message) : new Failure(message);
}
