import { invalidParams, nothingWasRun } from "../../protocol/errors.js";
import type { Fields } from "../../protocol/messages.js";
import { Failure } from "../../util/failure.js";
import { nearestWord } from "../../util/spelling.js";
import type { Catalog } from "../catalog/catalog.js";
import type { Entry, Kind } from "../catalog/items.js";
import { listedName } from "../catalog/names.js";
import { ignoreUnlessRootsRequired } from "../context/request-context.js";
import type { Fleet } from "../fleet/fleet.js";
import { assertServerEnabled, serverTarget } from "../fleet/target.js";
import type { Call } from "./call.js";
import type { CheckoutRouter } from "./checkout-router.js";

const MAX_SPELLING_CANDIDATES = 10_000;
/** A listed name that is cut keeps at least this much of its start. */
const UNCUT_PREFIX_LENGTH = 40;

/** Finds the listed tool or prompt that a call names, or says why there is none. */
export class EntryLookup {
  constructor(
    private readonly fleet: Fleet,
    private readonly catalog: Catalog,
    private readonly router: CheckoutRouter,
  ) {}

  async find(kind: Kind, name: unknown, args: Fields, call: Call): Promise<Entry> {
    if (typeof name !== "string") throw invalidParams('"name" must be text.');
    const listing = () => this.catalog.listing(kind, call.context.access);
    const isUnknown = () => !listing().entries.has(name) && !listing().denied.has(name);
    if (isUnknown()) await this.catalog.refreshStaleOffers(call.context.access);
    if (isUnknown()) await call.channel.cancellation.race(this.discoverLikelyProvider(kind, name, args, call));
    const { entries, denied } = listing();
    const entry = entries.get(name);
    if (entry) return entry;
    if (denied.has(name)) throw nothingWasRun("tool_unavailable", `"${name}" is not available: ${denied.get(name)}.`);
    const noun = kind === "tools" ? "tool" : "prompt";
    const nearest = nearestWord(name, [...entries.keys()].slice(0, MAX_SPELLING_CANDIDATES));
    const hint = nearest ? ` The nearest is "${nearest}".` : "";
    throw invalidParams(`Unknown ${noun}: ${JSON.stringify(name.slice(0, 100))}.${hint}`, `unknown_${noun}`);
  }

  /** The name may belong to a server that has never run. If that server cannot start, the caller is told why. */
  private async discoverLikelyProvider(kind: Kind, name: string, args: Fields, call: Call): Promise<void> {
    const { catalog, router } = this;
    const { context, channel } = call;
    const undiscovered = catalog.servers(context.access).filter(({ server }) => !catalog.offers.known(server));
    const withPrefix = undiscovered.filter(
      ({ server }) => server.prefix && name.startsWith(listedName(server.prefix, "").slice(0, UNCUT_PREFIX_LENGTH)),
    );
    const candidates = withPrefix.length > 0 ? withPrefix : undiscovered.filter(({ server }) => !server.prefix);
    const [first] = candidates;
    if (!first) return;
    const serverByRepo = new Map(candidates.toReversed().map(({ repo = "", server }) => [repo, server]));
    const inCheckout =
      first.repo === undefined || first.server.isGlobal
        ? undefined
        : await router
            .route(context, { name: "repo", value: args.gateway_repo ?? args.repo }, serverByRepo)
            .catch((error) => ignoreUnlessRootsRequired(error) ?? router.configuredCheckoutOf(first.repo));
    const server = inCheckout ? serverByRepo.get(inCheckout.slot.repo ?? "") : first.server;
    if (!server) return;
    assertServerEnabled(server);
    try {
      await catalog.discovery.discover(serverTarget(this.fleet, server, inCheckout), channel.cancellation);
    } catch (error) {
      const hasAppeared = catalog.listing(kind, context.access).entries.has(name);
      if (!hasAppeared || !(error instanceof Failure)) throw error;
    }
  }
}
