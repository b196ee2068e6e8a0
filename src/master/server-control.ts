import { refusal, tagOf } from "../protocol/errors.js";
import { asText, fieldsOf } from "../protocol/messages.js";
import type { Outcome } from "../protocol/status.js";
import { messageOf } from "../util/failure.js";
import { plural } from "../util/wording.js";
import { FULL_ACCESS } from "./context/access.js";
import { type ServerTarget, sendInBackground, serverTarget, type Target } from "./fleet/target.js";
import { noSuchRepo } from "./http/read-context.js";
import type { StatusSources } from "./status.js";

/** A first start may download the server. Node's `fetch`, which the commands use, waits five minutes at most. */
const START_TIMEOUT_MS = 240_000;

/** The body of the `/api/server` routes. `server` is a server's name, or the name of its row in `status`. */
export interface ServerChoice {
  server?: unknown;
  repo?: unknown;
  /** An `InstanceChoice`, which limits a restart to that instance. */
  instance?: unknown;
}

interface InstanceToRestart extends ServerTarget {
  hasFailed: boolean;
}

/** One request to start or restart a hosted server, and how it went. */
export class ServerControl {
  private readonly outcome: Outcome = { changes: [], problems: [], warnings: [] };

  constructor(private readonly gateway: StatusSources) {}

  /** Starts the server in one of its places, unless it runs there. */
  async start(choice: ServerChoice): Promise<Outcome> {
    const { warnings } = this.outcome;
    const [place] = this.placesOf(choice);
    if (place) await this.startInstance(place);
    else warnings.push(`"${asText(choice.server)}" was not tried, because no repository that can run it is served.`);
    return this.outcome;
  }

  /** Restarts every instance that runs or has failed, or starts one if there is none. Running calls finish first. */
  async restart(choice: ServerChoice): Promise<Outcome> {
    const { fleet, log } = this.gateway;
    const places = this.placesOf(choice);
    if (places.length === 0) {
      const inRepo = choice.repo === undefined ? "" : ` in the repository ${JSON.stringify(choice.repo)}`;
      const message = `No enabled server is named ${JSON.stringify(choice.server)}${inRepo}. "repomux status" lists them.`;
      throw refusal(400, message);
    }
    log.logger.info(`Restarting server "${places[0]?.server.name}" on request`);
    const instances = places.flatMap((place) => instancesToRestart(place, choice));
    if (instances.length === 0) return this.start(choice);
    await Promise.all(instances.map((instance) => this.restartInstance(instance)));
    // Agents' instances start with their next call, so a copy without an owner shows whether they will.
    const untried = instances.find(({ hasFailed }) => !hasFailed);
    if (untried && instances.every(({ owner }) => owner))
      await this.startInstance(serverTarget(fleet, untried.server, { slot: untried.slot, checkout: untried.checkout }));
    return this.outcome;
  }

  private async restartInstance({ hasFailed, ...target }: InstanceToRestart): Promise<void> {
    try {
      await sendInBackground(target, { method: "retireInstance", params: {} });
    } catch (error) {
      return this.reportFailure(error);
    }
    const { owner } = target;
    if (!owner || hasFailed) return this.startInstance(target);
    this.outcome.changes.push(
      `${labelOf(target)} was stopped for ${owner.clientName}, whose next call gets state_lost.`,
    );
  }

  private async startInstance(target: ServerTarget): Promise<void> {
    const { catalog } = this.gateway;
    try {
      await catalog.discovery.discover(target, undefined, START_TIMEOUT_MS);
      const toolCount = catalog.offerOf(target.slot.repo, target.server, FULL_ACCESS)?.tools.length ?? 0;
      this.outcome.changes.push(`${labelOf(target)} is ready, with ${plural(toolCount, "tool")}.`);
    } catch (error) {
      this.reportFailure(error);
    }
  }

  private reportFailure(error: unknown): void {
    const { warnings, problems } = this.outcome;
    (tagOf(error).code === "login_required" ? warnings : problems).push(this.gateway.redactor.redact(messageOf(error)));
  }

  /** The server's entry in each worker that hosts it, with that repository's configured checkout. */
  private placesOf({ server: name, repo }: ServerChoice): ServerTarget[] {
    const { fleet, settings } = this.gateway;
    const chosenRepo = repo === undefined ? undefined : settings.repo(asText(repo));
    if (repo !== undefined && !chosenRepo) throw noSuchRepo(repo);
    const slots = [...fleet.repos.values(), fleet.shared].filter(({ plan }) => !plan.problem);
    const places = slots.flatMap((slot) =>
      slot.plan.settings.servers
        .filter((server) => server.name === name || server.id === name)
        .map((server) => ({ slot, server, checkout: slot.plan.checkout?.root })),
    );
    const isOfChosenRepo = ({ slot, server }: ServerTarget) =>
      server.isGlobal ? chosenRepo?.servers.some(({ id }) => id === server.id) : slot.repo === repo;
    // A top-level shared server comes before a repository's own of the same name.
    const isOwn = ({ server }: ServerTarget) => Number(server.id !== server.name);
    return chosenRepo ? places.filter(isOfChosenRepo) : places.sort((a, b) => isOwn(a) - isOwn(b));
  }
}

/** Every instance is chosen if the request names none. */
export function isChosenInstance({ checkout, owner }: Target, instance: ServerChoice["instance"]): boolean {
  if (instance === undefined) return true;
  const chosen = fieldsOf(instance);
  const { id, client } = fieldsOf(chosen.agent);
  const isSameOwner = owner?.isIdentified ? owner.key === id : !id && owner?.clientName === client;
  return isSameOwner && (checkout ?? null) === chosen.checkout;
}

/** An instance that is idle and has not failed is left alone, unless it is the one that the request names. */
function instancesToRestart({ slot, server }: ServerTarget, { instance }: ServerChoice): InstanceToRestart[] {
  return slot.servers
    .filter(({ id }) => id === server.id)
    .filter(({ state, error }) => instance || error || state === "starting" || state === "ready")
    .map(({ cwd, owner, error }) => ({ slot, server, checkout: cwd ?? undefined, owner, hasFailed: error !== null }))
    .filter((target) => isChosenInstance(target, instance));
}

function labelOf({ server, checkout }: ServerTarget): string {
  return `Server "${server.id}"${checkout ? ` in ${checkout}` : ""}`;
}
