import { locationsOf } from "../../service/definition.js";
import { isStoppingOrStuck } from "../../service/health.js";
import type { HandOver, ServiceDefinition } from "../../service/manager.js";
import { RESTART_ROUTE, type RestartAnswer } from "../../service/restart-route.js";
import { findRunningGateway } from "../../supervision/run-record.js";
import { Failure, messageOf } from "../../util/failure.js";
import { isRunning } from "../../util/process-table.js";
import { pollUntil } from "../../util/waiting.js";
import { callApi, findGateway } from "../gateway-api.js";
import { printNote } from "../terminal.js";

/** The gateway may first check a new version. */
const REQUEST_TIMEOUT_MS = 330_000;
const WAITING_NOTE_DELAY_MS = 2000;

/** Asks the gateway of the `installed` service for a planned restart, after which `next` will run. */
export function plannedHandOver(installed: ServiceDefinition | undefined, next: ServiceDefinition): HandOver {
  return async () => {
    if (!installed) return false;
    const locations = locationsOf(installed);
    const run = findRunningGateway(locations.stateDir);
    if (!run?.isService || (await isStoppingOrStuck(run))) return false;

    // The gateway can check only its own command line.
    const check = installed.node === next.node && installed.cli === next.cli;
    const gateway = await findGateway(locations);
    const answer = await callApi<RestartAnswer>(gateway, RESTART_ROUTE, { check }, REQUEST_TIMEOUT_MS).catch(refuse);
    if (answer.problem) throw new Failure(answer.problem);

    const hasExited = () => !isRunning(gateway);
    if (await pollUntil(hasExited, WAITING_NOTE_DELAY_MS)) return true;
    printNote(`The gateway serves as usual until a quiet moment, for at most ${answer.drainSeconds} s...`);
    return pollUntil(hasExited, (2 * answer.drainSeconds + next.stopSeconds) * 1000);
  };
}

/** The service manager could restart it all the same, but would replace a working gateway with an unchecked version. */
function refuse(error: unknown): never {
  throw new Failure(
    `The gateway did not confirm the restart: ${messageOf(error)}\n` +
      'Try again. To replace it without checking the new version, run "repomux service stop" and "repomux service start".',
  );
}
