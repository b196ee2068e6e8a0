import { printable } from "../../logging/log-format.js";
import type { Outcome } from "../../protocol/status.js";
import type { Locations } from "../../state/locations.js";
import { findRunningGateway } from "../../supervision/run-record.js";
import { Failure } from "../../util/failure.js";
import { callApi, findGateway } from "../gateway-api.js";
import { reloadIfRunning } from "../reload.js";
import { print, printWarning } from "../terminal.js";

/** The gateway answers within 4.5 minutes, before `fetch` gives up waiting for headers. */
const START_TIMEOUT_MS = 300_000;

export async function restart(locations: Locations, server: string, { repo }: { repo?: string }): Promise<void> {
  report(await callApi(await findGateway(locations), "/api/server/restart", { server, repo }, START_TIMEOUT_MS));
}

export async function startServer(locations: Locations, server: string, repo?: string): Promise<Outcome> {
  return callApi(await findGateway(locations), "/api/server/start", { server, repo }, START_TIMEOUT_MS);
}

/** Applies an edit that added or enabled a server, and prints its tool count or throws with why it failed. */
export async function tryServer(locations: Locations, name: string, repo?: string): Promise<void> {
  const run = findRunningGateway(locations.stateDir);
  if (!run) return print("No gateway is running, so the server was not tried.");
  if (await reloadIfRunning(locations)) report(await startServer(locations, name, repo));
}

function report({ changes, problems, warnings }: Outcome): void {
  for (const change of changes) print(printable(change));
  for (const warning of warnings) printWarning(warning);
  if (problems.length > 0) throw new Failure(problems.join("\n"));
}
