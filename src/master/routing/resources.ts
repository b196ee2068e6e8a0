import type { ServerSettings } from "../../config/servers/servers.js";
import { invalidParams } from "../../protocol/errors.js";
import { asText, type Fields, fieldsOf, isText, type Reply } from "../../protocol/messages.js";
import { LIST_WAIT_MS } from "../catalog/discovery.js";
import { FULL_ACCESS } from "../context/access.js";
import { ignoreUnlessRootsRequired, type RequestContext } from "../context/request-context.js";
import { keyOfTarget, type ServerTarget } from "../fleet/target.js";
import { AppRouter } from "./app-router.js";
import { type Call, NO_COMPLETIONS, type Route } from "./call.js";
import type { RoutingParts } from "./parts.js";
import { closeness, type ResourceIndex, type ResourceIndexes } from "./resource-indexes.js";
import { ambiguousResource, serverPrefix, splitUri, unlistedResource } from "./resource-uris.js";

const PAGE_SIZE = 1000;

/** Resources differ from checkout to checkout, so they are listed live. One is read only from its known source. */
export class Resources {
  private readonly apps: AppRouter;

  constructor(private readonly parts: RoutingParts & { indexes: ResourceIndexes }) {
    this.apps = new AppRouter(parts);
  }

  async list(key: keyof ResourceIndex, { params, context }: Call): Promise<Reply> {
    const { catalog, indexes } = this.parts;
    const cursor = params.cursor ?? undefined;
    if (cursor !== undefined && !/^\d{1,9}$/.test(asText(cursor)))
      throw invalidParams("That cursor is not from this list.");
    const startedAt = performance.now();
    await catalog.discovery.waitForNewServers();
    const sources = await this.sources(context);
    if (cursor === undefined)
      await indexes.refresh(sources, Math.max(LIST_WAIT_MS - (performance.now() - startedAt), LIST_WAIT_MS / 3));
    const identity = key === "resources" ? "uri" : "uriTemplate";
    const lists = sources.map((source) => ({
      name: source.server.name,
      items: new Map((indexes.of(source)?.[key] ?? []).map((item) => [asText(item[identity]), item])),
    }));
    const all = lists.flatMap(({ name, items }) => {
      const others = lists.filter((other) => other.name !== name);
      const rivalOf = (uri: string) => others.find((other) => other.items.has(uri))?.name;
      const shared = [...items.keys()].find(rivalOf);
      if (shared)
        catalog.recentWarnings.add(
          name,
          `"${rivalOf(shared)}" lists ${shared} too, so its own is listed as ${serverPrefix(name)}${shared}`,
        );
      return [...items].map(([uri, item]) => (rivalOf(uri) ? { ...item, [identity]: serverPrefix(name) + uri } : item));
    });
    const end = Number(cursor ?? 0) + PAGE_SIZE;
    return {
      result: { [key]: all.slice(end - PAGE_SIZE, end), nextCursor: end < all.length ? String(end) : undefined },
    };
  }

  async routeRead({ params, context }: Call): Promise<Route> {
    const { uri } = params;
    if (!isText(uri)) throw invalidParams('"uri" must be text.');
    return this.routeTo(await this.ownerOf(uri, context), { uri: splitUri(uri).uri });
  }

  /** Completes a variable of a resource template. */
  async routeCompletion({ params, context }: Call): Promise<Route> {
    const ref = fieldsOf(params.ref);
    const target = await this.ownerOf(asText(ref.uri), context).catch(ignoreUnlessRootsRequired);
    if (!target || !this.parts.catalog.offers.known(target.server)?.capabilities.completions)
      return { run: NO_COMPLETIONS };
    return this.routeTo(target, { ref: { ...ref, uri: splitUri(asText(ref.uri)).uri } });
  }

  private routeTo(target: ServerTarget, own: Fields): Route {
    const run = (call: Call) => this.parts.forwarder.forward(call, { target, params: { ...call.params, ...own } });
    return { target, args: own, run };
  }

  /** The server that the URI names, that gave it as a link, or that lists it. Rejects unless there is exactly one. */
  async ownerOf(given: string, context: RequestContext): Promise<ServerTarget> {
    await this.parts.catalog.discovery.waitForNewServers();
    const { prefix, uri } = splitUri(given);
    const isNamed = ({ server }: ServerTarget) => !prefix || serverPrefix(server.name) === prefix;
    const linking = (await this.apps.ownersOf(uri, context)).filter(isNamed);
    if (linking.length > 0) return theOnly(uri, linking);
    const sources = (await this.sources(context)).filter(isNamed);
    const apps = prefix ? [] : await this.apps.openApps(context);
    const all = [...new Map([...sources, ...apps].map((source) => [keyOfTarget(source), source])).values()];
    const listing = all.length > 1 ? await this.closestOf(all, uri) : all;
    if (listing.length > 0) return theOnly(uri, [...listing, ...this.unlistedTwinsOf(listing, all)]);
    // A server whose list shows its schemes is ruled out, unless its app is the only one open.
    const possible = apps.filter((app) => apps.length === 1 || !this.parts.indexes.of(app)?.resources.length);
    if (possible.length === 0) throw unlistedResource(given, all);
    return theOnly(uri, possible);
  }

  /** The servers that list the URI, else those whose lists come closest. */
  private async closestOf(sources: ServerTarget[], uri: string): Promise<ServerTarget[]> {
    const { indexes } = this.parts;
    const closest = () => {
      const scores = sources.map((source) => closeness(indexes.of(source), uri));
      return sources.filter((_, index) => scores[index] === Math.max(1, ...scores));
    };
    const isListed = sources.some((source) => closeness(indexes.of(source), uri) > 1);
    if (!isListed || closest().length > 1 || !sources.every((source) => indexes.of(source)))
      await indexes.refresh(sources, LIST_WAIT_MS);
    return closest();
  }

  /** A server that has the same tools as an owner, and could not be listed, is likely to have the same URIs. */
  private unlistedTwinsOf(owners: ServerTarget[], sources: ServerTarget[]): ServerTarget[] {
    const { catalog, indexes } = this.parts;
    const toolsOf = ({ server }: ServerTarget) =>
      catalog.offers
        .known(server)
        ?.tools.map(({ name }) => name)
        .join();
    const isTwin = (source: ServerTarget) => owners.some((owner) => toolsOf(owner) === toolsOf(source));
    return sources.filter((source) => !owners.includes(source) && !indexes.of(source) && isTwin(source));
  }

  /** The servers whose resources a request sees: the shared ones, and those of its checkout. */
  private async sources(context: RequestContext): Promise<ServerTarget[]> {
    const { catalog, router, servers } = this.parts;
    const hasResources = (repo: string | undefined, server: ServerSettings) =>
      server.launch.type !== "invalid" && catalog.offerOf(repo, server, FULL_ACCESS)?.capabilities.resources;
    // Clients list resources as they start, and are not asked for their roots if no server has any.
    if (!catalog.servers(context.access).some(({ repo, server }) => hasResources(repo, server))) return [];
    const inCheckout = await router.byContext(context).catch(ignoreUnlessRootsRequired);
    const repo = inCheckout?.slot.repo;
    const seen = catalog.serversSeenFrom(repo, context.access).filter((server) => hasResources(repo, server));
    return Promise.all(seen.map((server) => servers.instanceFor(server, inCheckout, context)));
  }
}

function theOnly(uri: string, owners: ServerTarget[]): ServerTarget {
  const [only, another] = owners;
  if (!only || another) throw ambiguousResource(uri, owners);
  return only;
}
