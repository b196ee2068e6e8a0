import { appResourceOf, isAppOnly, showsApps } from "../../protocol/apps.js";
import { nothingWasRun } from "../../protocol/errors.js";
import type { Fields } from "../../protocol/messages.js";
import type { Entry, Item } from "../catalog/items.js";
import { ignoreUnlessRootsRequired, type RequestContext } from "../context/request-context.js";
import type { ServerTarget } from "../fleet/target.js";
import { describeOrigins, type Origin, type Origins } from "./origins.js";
import type { RoutingParts } from "./parts.js";
import { resourceNotFound } from "./resource-uris.js";

/** An app's call to a tool of its own server. */
export interface AppCall {
  entry: Entry;
  /** The argument that sends the call to where the app was opened, if that is known. */
  routeArguments?: Fields;
}

/** Routes what follows from an earlier call and names no repository: reads of links and pages, and apps' own calls. */
export class AppRouter {
  private readonly origins: Origins;

  constructor(private readonly parts: RoutingParts) {
    this.origins = parts.forwarder.origins;
  }

  /** An app knows its server's tools only by their own names. A listed name always means the listed tool. */
  findAppCall(name: unknown, context: RequestContext): AppCall | undefined {
    const entries = this.toolsOf(context);
    const listed = typeof name === "string" ? entries.get(name) : undefined;
    if (listed && !isAppOnly(listed.first.definition)) return undefined;
    const candidates = listed ? [listed] : [...entries.values()].filter(({ first }) => first.definition.name === name);
    const entryOf = ({ repo, serverId }: Origin) =>
      candidates.find((candidate) => providerIn(candidate, repo)?.server?.id === serverId);
    const origins = this.origins.appsOf(context).filter(entryOf);
    if (origins.length > 1) {
      const fix = context.agent.id
        ? "Open the app in a new window, or restart the client"
        : 'Run "repomux connect CLIENT --stdio", so that the gateway can tell its windows apart';
      throw nothingWasRun(
        "repo_required",
        `Apps of ${describeOrigins(origins)} have been opened in this window, and this call does not say which it is from. ` +
          `${fix}. To use both at once, give each repository its own URL, "/mcp/REPO".`,
      );
    }
    const entry = origins[0] && entryOf(origins[0]);
    const checkout = origins[0]?.checkout;
    if (entry)
      return { entry, routeArguments: entry.routeArgument && checkout ? { [entry.routeArgument]: checkout } : {} };
    // The app may have been opened through another replica. Its call is then routed like any other.
    if (listed || !showsApps(context.capabilities)) return undefined;
    const appTools = [...entries.values()].filter(({ first }) => appResourceOf(first.definition));
    const [only, another] = candidates.filter(({ first }) =>
      appTools.some((tool) => tool.first.server === first.server),
    );
    return only && !another ? { entry: only } : undefined;
  }

  /** The servers that gave the agent this link, or whose tool names it as its page. Either may be in no list. */
  async ownersOf(uri: string, context: RequestContext): Promise<ServerTarget[]> {
    const origins = this.origins.useLink(context, uri);
    if (origins.length === 0) return this.ownersOfPage(uri, context);
    const targets = await Promise.all(origins.map((origin) => this.targetOf(origin, context)));
    if (targets.every((target) => target !== undefined)) return targets;
    throw resourceNotFound(uri, `It came from ${describeOrigins(origins)}, which is no longer served.`);
  }

  /** The servers whose apps the agent has open. An app may read any resource of its server. */
  async openApps(context: RequestContext): Promise<ServerTarget[]> {
    const targets = this.origins.appsOf(context).map((origin) => this.targetOf(origin, context).catch(() => undefined));
    return (await Promise.all(targets)).filter((target) => target !== undefined);
  }

  /** Clients read a page before they call its tool. It is part of the server, so any checkout that runs that can supply it. */
  private async ownersOfPage(uri: string, context: RequestContext): Promise<ServerTarget[]> {
    const { router, servers } = this.parts;
    const entries = [...this.toolsOf(context).values()];
    const hasPage = ({ definition }: Item) => appResourceOf(definition) === uri;
    const inRepos = entries.flatMap((entry) => (entry.sharedProvider ? [] : entry.providers.entriesWhere(hasPage)));
    const repos = new Set(inRepos.map(([repo]) => repo));
    const own = repos.size > 0 ? await router.byContext(context, repos).catch(ignoreUnlessRootsRequired) : undefined;
    const isOwnOffering = repos.has(own?.slot.repo ?? "");
    const owners = new Map<string, ServerTarget>();
    for (const { sharedProvider: item } of entries)
      if (item?.server && hasPage(item))
        owners.set(item.server.hash, await servers.instanceFor(item.server, undefined, context));
    for (const [repo, { server }] of inRepos) {
      if (!server || owners.has(server.hash) || (isOwnOffering && repo !== own?.slot.repo)) continue;
      const inCheckout = isOwnOffering ? own : await router.configuredCheckoutOf(repo);
      owners.set(server.hash, await servers.instanceFor(server, inCheckout, context));
    }
    return [...owners.values()];
  }

  private toolsOf(context: RequestContext) {
    return this.parts.catalog.listing("tools", this.parts.viewers.known(context)).entries;
  }

  private async targetOf(origin: Origin, context: RequestContext): Promise<ServerTarget | undefined> {
    const { catalog, router, servers } = this.parts;
    const { checkout, serverId } = origin;
    const found = catalog
      .servers(context.access)
      .find(({ repo, server }) => server.id === serverId && (origin.repo ?? repo) === repo);
    if (!found) return undefined;
    const argument = { name: "repo", value: checkout };
    const inCheckout = checkout === undefined ? undefined : await router.route(context, argument, new Map());
    return servers.instanceFor(found.server, inCheckout, context);
  }
}

function providerIn(entry: Entry, repo: string | undefined): Item | undefined {
  return repo === undefined ? (entry.sharedProvider ?? entry.providerWithoutRepo) : entry.providers.get(repo);
}
