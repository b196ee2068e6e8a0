import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { loadSettings } from "../../config/load.js";
import type { Settings } from "../../config/settings.js";
import { configuredParts, locationsOf } from "../../service/definition.js";
import { isStoppingOrStuck, startAndWaitUntilHealthy } from "../../service/health.js";
import { findService, isComplete, type Service } from "../../service/installed.js";
import { listenProblem } from "../../service/listen-problem.js";
import { expectedEnvironment } from "../../service/shell-variables.js";
import { findRunningGateway } from "../../supervision/run-record.js";
import { Failure, messageOf } from "../../util/failure.js";
import { print, printNote, printWarning } from "../terminal.js";
import { plannedHandOver } from "./hand-over.js";

/** Stands in for `timeouts.start` when the config cannot be read. */
const DEFAULT_START_TIMEOUT_SECONDS = 30;

export async function start(): Promise<void> {
  const service = requireService();
  const run = findRunningGateway(locationsOf(service.definition).stateDir);
  if (run?.isService && !(await isStoppingOrStuck(run)))
    return print(`The service already runs at ${run.url}/mcp (pid ${run.pid}).`);
  await startOrRestart(service, run ? "restart" : "start");
}

export function restart(): Promise<void> {
  return startOrRestart(requireService(), "restart");
}

export async function stop(): Promise<void> {
  const { manager, definition } = requireService();
  await manager.stop();
  print('Stopped the service. It starts again at your next login, or with "repomux service start".');
  const run = findRunningGateway(locationsOf(definition).stateDir);
  if (run) printWarning(`A gateway that was started by hand still runs (pid ${run.pid}). "repomux stop" stops it.`);
}

export async function uninstall(): Promise<void> {
  const manager = findService()?.manager;
  if (!manager) return print("No service is installed.");
  await manager.uninstall();
  print(`Stopped the service and removed ${manager.file()}\nThe config, the token and the logs stay.`);
}

export function requireService(): Service {
  const service = findService();
  if (!service) throw new Failure('No service is installed. Run "repomux service install".');
  if (!isComplete(service.definition))
    throw new Failure(`${service.manager.file()} is not as repomux writes it. "repomux service install" replaces it.`);
  return service;
}

export function assertNoForegroundGateway(stateDir: string): void {
  const run = findRunningGateway(stateDir);
  if (run && !run.isService)
    throw new Failure(`A gateway that was started by hand is running (pid ${run.pid}). Run "repomux stop" first.`);
}

/** Call this before any change, so that a working gateway is not replaced by one that cannot listen. */
export async function assertPortAvailable({ listen }: Settings, installed: Service | undefined): Promise<void> {
  const run = installed && findRunningGateway(locationsOf(installed.definition).stateDir);
  const problem = await listenProblem(listen, run, installed);
  if (problem) throw new Failure(`${problem.message} ${problem.fix}`);
}

/** First updates the service's files from the config, because a restart is what applies a change to `listen`. */
async function startOrRestart({ manager, definition: installed }: Service, verb: "start" | "restart"): Promise<void> {
  const { configFile, stateDir } = locationsOf(installed);
  assertNoForegroundGateway(stateDir);
  const missingPath = [installed.node, installed.cli].find((path) => !existsSync(path));
  if (missingPath)
    throw new Failure(`The service runs ${missingPath}, which no longer exists. Run "repomux service install".`);
  const settings = loadSettingsOrWarn(configFile, installed.environment);
  if (settings) await assertPortAvailable(settings, { manager, definition: installed });
  const definition = { ...installed, ...(settings && (await configuredParts(manager.platform, settings))) };
  const isCurrent = isDeepStrictEqual(definition, installed);
  if (!isCurrent) printNote("Updating the service's files, since listen or timeouts.drain has changed.");
  const handOver = plannedHandOver(installed, definition);
  const { url, pid } = await startAndWaitUntilHealthy(
    { manager, definition },
    settings?.timeouts.start ?? DEFAULT_START_TIMEOUT_SECONDS,
    () => (isCurrent ? manager[verb](handOver) : manager.install(definition, handOver)),
  );
  print(`The service runs at ${url}/mcp (pid ${pid}).`);
}

function loadSettingsOrWarn(configFile: string, recorded: Record<string, string>): Settings | undefined {
  try {
    // A missing config file must not move the socket to the default port.
    return existsSync(configFile)
      ? loadSettings(configFile, { environment: expectedEnvironment(recorded) })
      : undefined;
  } catch (error) {
    printWarning(`The config cannot be used, so the service falls back on the last valid one: ${messageOf(error)}`);
    return undefined;
  }
}
