import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { ServerSettings } from "../../config/servers.js";
import { invalidParams, type RpcFailure } from "../../protocol/errors.js";
import { asText, type Fields, fieldsOf, type Reply } from "../../protocol/messages.js";
import { InternalMethod } from "../../protocol/worker-link.js";
import { settlesWithin } from "../../util/waiting.js";
import type { Catalog } from "../catalog/catalog.js";
import { shapeProblem } from "../catalog/definition-check.js";
import { LIST_WAIT_MS } from "../catalog/discovery.js";
import { ignoreUnlessRootsRequired, type RequestContext } from "../context/request-context.js";
import type { AgentInstances } from "../fleet/agent-instances.js";
import type { Fleet } from "../fleet/fleet.js";
import { keyOfTarget, type ServerTarget, serverTarget, type Target } from "../fleet/target.js";
import { AppRouter } from "./app-router.js";
import { type Call, type CallResult, NO_COMPLETIONS } from "./call.js";
import type { CheckoutRouter } from "./checkout-router.js";
import type { Forwarder } from "./forwarder.js";
import type { ServerRouter } from "./server-router.js";

export interface ResourceIndex {
  resources: Fields[];
  resourceTemplates: Fields[];
}

const PAGE_SIZE = 1000;
const MAX_INDEXES = 256;

export function resourceNotFound(uri: string): RpcFailure {
  return invalidParams(`Resource not found: ${uri.slice(0, 300)}`, "unknown_resource", { uri });
}

/**
 * Resources differ from checkout to checkout, so they are listed live. Their URIs pass unchanged, so that links in
 * results work. Each instance's last list tells which server a URI belongs to, and is served while that one is down.
 */
export class Resources extends EventEmitter<{ lateChange: [source: ServerTarget] }> {
  private readonly indexes = new LRUCache<string, ResourceIndex>({ max: MAX_INDEXES });
  private readonly refreshes = new Map<string, Promise<boolean>>();
  private readonly apps: AppRouter;

  constructor(
    private readonly fleet: Fleet,
    private readonly catalog: Catalog,
    private readonly router: CheckoutRouter,
    private readonly servers: ServerRouter,
    private readonly forwarder: Forwarder,
    private readonly agentInstances: AgentInstances,
  ) {
    super();
    this.apps = new AppRouter(forwarder.origins, catalog, router, servers);
  }

  async list(key: keyof ResourceIndex, { params, context }: Call): Promise<Reply> {
    const cursor = params.cursor ?? undefined;
    if (cursor !== undefined && !/^\d{1,9}$/.test(asText(cursor)))
      throw invalidParams("That cursor is not from this list.");
    const startedAt = performance.now();
    await this.catalog.discovery.waitForNewServers();
    const sources = await this.sources(context);
    if (cursor === undefined)
      await this.refresh(sources, Math.max(LIST_WAIT_MS - (performance.now() - startedAt), LIST_WAIT_MS / 3));
    const identity = key === "resources" ? "uri" : "uriTemplate";
    const seen = new Set<unknown>();
    const all = sources
      .flatMap((source) => this.indexOf(source)?.[key] ?? [])
      .filter((item) => !seen.has(item[identity]) && seen.add(item[identity]));
    const end = Number(cursor ?? 0) + PAGE_SIZE;
    return {
      result: { [key]: all.slice(end - PAGE_SIZE, end), nextCursor: end < all.length ? String(end) : undefined },
    };
  }

  async read(call: Call): Promise<CallResult> {
    const { params, context, channel } = call;
    const { uri } = params;
    if (typeof uri !== "string") throw invalidParams('"uri" must be text.');
    const { cancellation } = channel;
    const linking = await cancellation.race(this.linkingServer(uri, context));
    if (!linking) return this.readFromAny(await cancellation.race(this.likelyOwners(uri, context)), uri, call);
    const result = await this.forwarder.forward(call, { target: linking, params });
    const isRefused = "reply" in result && result.reply.error !== undefined;
    if (!isRefused) return result;
    const owner = await cancellation.race(this.ownerOfForeignLink(uri, context, linking));
    return owner ? this.forwarder.forward(call, { target: owner, params }) : result;
  }

  /** Completes a variable of a resource template. */
  async complete(call: Call): Promise<CallResult> {
    const { params, context, channel } = call;
    const [target] = await channel.cancellation.race(this.ownersOf(asText(fieldsOf(params.ref).uri), context));
    const canComplete = target && this.catalog.offers.known(target.server)?.capabilities.completions;
    return canComplete ? this.forwarder.forward(call, { target, params }) : { route: {}, reply: NO_COMPLETIONS };
  }

  /** The servers that a read of the URI could go to, the likeliest first. */
  async ownersOf(uri: string, context: RequestContext): Promise<ServerTarget[]> {
    const linking = await this.linkingServer(uri, context);
    if (!linking) return this.likelyOwners(uri, context);
    const owner = await this.ownerOfForeignLink(uri, context, linking);
    return owner ? [linking, owner] : [linking];
  }

  private async linkingServer(uri: string, context: RequestContext): Promise<ServerTarget | undefined> {
    await this.catalog.discovery.waitForNewServers();
    return this.apps.ownerOf(uri, context);
  }

  /** Reading changes nothing, so a URI that no server lists can be tried on each. */
  private async readFromAny(owners: ServerTarget[], uri: string, call: Call): Promise<CallResult> {
    let firstFailure: CallResult | undefined;
    for (const target of owners) {
      const result = await this.forwarder.forward(call, { target, params: call.params });
      const isFound = "reply" in result && result.reply.result !== undefined;
      if (isFound || owners.length === 1 || call.channel.cancellation.reason) return result;
      if ("error" in result) firstFailure ??= result;
    }
    return firstFailure ?? { route: {}, error: resourceNotFound(uri) };
  }

  private async likelyOwners(uri: string, context: RequestContext): Promise<ServerTarget[]> {
    const reachable = [...(await this.sources(context)), ...(await this.apps.openApps(context))];
    const sources = [...new Map(reachable.map((source) => [keyOfTarget(source), source])).values()];
    if (sources.length < 2) return sources;
    const owner = await this.closestOf(sources, uri);
    return owner ? [owner] : sources;
  }

  /**
   * A server may link to what another one in its checkout lists. If it lists the URI itself, or nobody does, its refusal
   * stands: a second server of the same kind would answer with something else.
   */
  private async ownerOfForeignLink(
    uri: string,
    context: RequestContext,
    linking: ServerTarget,
  ): Promise<ServerTarget | undefined> {
    const sources = await this.sources(context, linking);
    const owner = await this.closestOf(sources, uri);
    const isOwnUri = sources.some(
      (source) => source.server.id === linking.server.id && closeness(this.indexOf(source), uri) > 0,
    );
    return isOwnUri ? undefined : owner;
  }

  /** The server that lists the URI, else the one with the closest template. */
  private async closestOf(sources: ServerTarget[], uri: string): Promise<ServerTarget | undefined> {
    const closest = () => {
      const scores = sources.map((source) => closeness(this.indexOf(source), uri));
      return Math.max(...scores) > 0 ? sources[scores.indexOf(Math.max(...scores))] : undefined;
    };
    if (!closest() || !sources.every((source) => this.indexOf(source))) await this.refresh(sources, LIST_WAIT_MS);
    return closest();
  }

  /** The servers whose resources a request sees: the shared ones, and those of its checkout, or of `beside`'s. */
  private async sources(context: RequestContext, beside?: Target): Promise<ServerTarget[]> {
    const { catalog } = this;
    const hasResources = (repo: string | undefined, server: ServerSettings) =>
      server.launch.type !== "invalid" && catalog.offers.listed(repo, server)?.capabilities.resources;
    // Clients list resources as they start, and are not asked for their roots if no server has any.
    if (!catalog.servers(context.access).some(({ repo, server }) => hasResources(repo, server))) return [];
    const inCheckout = beside?.checkout
      ? { slot: beside.slot, checkout: beside.checkout }
      : await this.router.byContext(context).catch(ignoreUnlessRootsRequired);
    const repo = inCheckout?.slot.repo;
    const servers = catalog.serversSeenFrom(repo, context.access).filter((server) => hasResources(repo, server));
    return Promise.all(servers.map((server) => this.servers.instanceFor(server, inCheckout, context)));
  }

  private indexOf(source: ServerTarget): ResourceIndex | undefined {
    return this.indexes.get(keyOfTarget(source));
  }

  /** A list that arrives after `timeoutMs` is announced as a change. */
  private async refresh(sources: ServerTarget[], timeoutMs: number): Promise<void> {
    if (this.fleet.isDraining) return;
    const waits = sources.map(async (source) => {
      const key = keyOfTarget(source);
      const running = this.refreshes.get(key);
      const refresh = running ?? this.fetchIndex(source, key).finally(() => this.refreshes.delete(key));
      this.refreshes.set(key, refresh);
      if (!(await settlesWithin(timeoutMs, refresh)) && !running)
        void refresh.then((hasChanged) => hasChanged && this.emit("lateChange", source));
    });
    await Promise.all(waits);
  }

  /** Returns whether the lists changed. */
  private async fetchIndex(source: ServerTarget, key: string): Promise<boolean> {
    const era = this.catalog.offers.known(source.server)?.era;
    const request = { method: InternalMethod.listResources, params: {}, era };
    // Clients list as they start, which must not cost a lasting instance for each.
    const listed = this.agentInstances.has(source)
      ? source
      : serverTarget(this.fleet, source.server, { slot: source.slot, checkout: source.checkout });
    const reply = await this.agentInstances.sendInBackground(listed, request).catch(() => undefined);
    if (!reply?.result) return false;
    // A list that the server failed to give is missing, and the earlier one stands.
    const { resources, resourceTemplates } = { ...this.indexes.get(key), ...(reply.result as Partial<ResourceIndex>) };
    const valid = (type: "Resource" | "ResourceTemplate", items: Fields[] = []) =>
      items.filter((item) => {
        const problem = shapeProblem(type, item);
        const name = asText(item.uri ?? item.uriTemplate).slice(0, 100);
        if (problem)
          this.catalog.recentWarnings.add(source.server.name, `its resource "${name}" is left out: ${problem}`);
        return !problem;
      });
    const index = {
      resources: valid("Resource", resources),
      resourceTemplates: valid("ResourceTemplate", resourceTemplates),
    };
    const hasChanged = !isDeepStrictEqual(index, this.indexes.get(key));
    this.indexes.set(key, index);
    return hasChanged;
  }
}

/** Only a template's fixed start is compared, so that the master never runs a server's pattern on a client's text. */
function closeness(index: ResourceIndex | undefined, uri: string): number {
  if (index?.resources.some((resource) => resource.uri === uri)) return Number.POSITIVE_INFINITY;
  const starts = (index?.resourceTemplates ?? []).map(({ uriTemplate }) =>
    uriTemplate === uri ? uri : (String(uriTemplate).split("{")[0] ?? ""),
  );
  return starts.reduce((best, start) => (uri.startsWith(start) ? Math.max(best, start.length) : best), 0);
}
