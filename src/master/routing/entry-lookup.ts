import type { ServerSettings } from "../../config/servers/servers.js";
import { invalidParams, nothingWasRun } from "../../protocol/errors.js";
import { type Fields, isText } from "../../protocol/messages.js";
import { Failure } from "../../util/failure.js";
import { nearestWord } from "../../util/spelling.js";
import type { Entry, Item, Kind } from "../catalog/items.js";
import { listedName } from "../catalog/names.js";
import type { PlacedServer } from "../catalog/stale-offers.js";
import type { Viewer } from "../catalog/viewer.js";
import { ignoreUnlessRootsRequired } from "../context/request-context.js";
import { assertServerEnabled, serverTarget, type Target } from "../fleet/target.js";
import type { Call } from "./call.js";
import type { NamedCallParts } from "./parts.js";

const MAX_SPELLING_CANDIDATES = 10_000;
/** A listed name that is cut keeps at least this much of its start. */
const UNCUT_PREFIX_LENGTH = 40;

/** Finds the listed tool or prompt that a call names, or says why there is none. */
export class EntryLookup {
  constructor(private readonly parts: NamedCallParts) {}

  async find(kind: Kind, name: unknown, args: Fields, call: Call): Promise<Entry> {
    if (!isText(name)) throw invalidParams('"name" must be text.');
    const { catalog, viewers } = this.parts;
    const { context, channel } = call;
    let viewer = viewers.known(context);
    const listing = () => catalog.listing(kind, viewer);
    const isUnknown = () => !listing().entries.has(name) && !listing().denied.has(name);
    if (isUnknown()) await catalog.refreshStaleOffers(viewer);
    if (isUnknown()) viewer = await channel.cancellation.race(this.lookInCheckout(kind, name, args, call));
    const { entries, denied } = listing();
    const entry = entries.get(name);
    if (entry) return entry;
    if (denied.has(name)) throw nothingWasRun("tool_unavailable", `"${name}" is not available: ${denied.get(name)}.`);
    const noun = kind === "tools" ? "tool" : "prompt";
    const nearest = nearestWord(name, [...entries.keys()].slice(0, MAX_SPELLING_CANDIDATES));
    const hint = nearest ? ` The nearest is "${nearest}".` : "";
    throw invalidParams(`Unknown ${noun}: ${JSON.stringify(name.slice(0, 100))}.${hint}`, `unknown_${noun}`);
  }

  /** What the checkout that a call goes to has under this name, which another checkout's list may not show. */
  async itemIn(kind: Kind, entry: Entry, inCheckout: Target, call: Call): Promise<Item | undefined> {
    const repo = inCheckout.slot.repo ?? "";
    const { name, providers, first } = entry;
    const { catalog, viewers } = this.parts;
    const viewer = viewers.at(inCheckout, call.context);
    const isSameEverywhere = !catalog.offers.hasVariants && !catalog.offers.hasOwnOffers(viewer);
    if (first.builtin || (isSameEverywhere && providers.has(repo))) return providers.get(repo);
    const item = () => catalog.listing(kind, viewer).entries.get(name)?.providers.get(repo);
    return item() ?? this.discoverProvider(kind, name, inCheckout, call).then(item);
  }

  /** Resolves with the viewer whose list is the last word on the name. */
  private async lookInCheckout(kind: Kind, name: string, args: Fields, call: Call): Promise<Viewer> {
    const { catalog, router, viewers } = this.parts;
    const { context } = call;
    const candidates = likelyProviders(name, catalog.servers(context.access));
    const [first] = candidates;
    if (!first) return viewers.known(context);
    const repos = new Set(candidates.map(({ repo = "" }) => repo));
    const argument = { name: "repo", value: args.gateway_repo ?? args.repo };
    const routed = candidates.every(({ server }) => server.isGlobal)
      ? undefined
      : await router.route(context, argument, repos).catch(ignoreUnlessRootsRequired);
    // A name is looked for in some checkout, so that its call is refused for want of a checkout and not as unknown.
    const hasOffer = catalog.offerOf(first.repo, first.server, context.access) && catalog.offers.known(first.server);
    const inCheckout = routed ?? (hasOffer ? undefined : await router.configuredCheckoutOf(first.repo));
    await this.discoverProvider(kind, name, inCheckout, call);
    return inCheckout ? viewers.at(inCheckout, context) : viewers.known(context);
  }

  /** The name may belong to a server that has not run there lately. If that server cannot start, the caller is told why. */
  private async discoverProvider(kind: Kind, name: string, inCheckout: Target | undefined, call: Call): Promise<void> {
    const { fleet, catalog, viewers } = this.parts;
    const { context, channel } = call;
    const viewer = inCheckout ? viewers.at(inCheckout, context) : viewers.known(context);
    const isHere = ({ repo, server }: PlacedServer) => server.isGlobal || repo === inCheckout?.slot.repo;
    const { server } =
      likelyProviders(name, catalog.servers(viewer).filter(isHere)).find(({ repo, server }) =>
        this.mayOfferMore(repo, viewer.worktree, server),
      ) ?? {};
    if (!server) return;
    assertServerEnabled(server);
    try {
      await catalog.discovery.discover(serverTarget(fleet, server, inCheckout), channel.cancellation);
    } catch (error) {
      const hasAppeared = catalog.listing(kind, viewer).entries.has(name);
      if (!hasAppeared || !(error instanceof Failure)) throw error;
    }
  }

  /** What a server offers may depend on files in its checkout, which change without its knowing while it does not run. */
  private mayOfferMore(repo: string | undefined, worktree: string | undefined, server: ServerSettings): boolean {
    const isNamed = !server.isGlobal && server.prefix !== "" && server.launch.type !== "invalid";
    return isNamed || !this.parts.catalog.offers.hasRunIn(repo, worktree, server);
  }
}

function likelyProviders(name: string, servers: PlacedServer[]): PlacedServer[] {
  const withPrefix = servers.filter(
    ({ server }) => server.prefix && name.startsWith(listedName(server.prefix, "").slice(0, UNCUT_PREFIX_LENGTH)),
  );
  return withPrefix.length > 0 ? withPrefix : servers.filter(({ server }) => !server.prefix);
}
