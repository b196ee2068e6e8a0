import type { ForgeKind } from "../../builtins/forge-kinds.js";
import { gitHubNameOf } from "../../builtins/forge-tools.js";
import type { ServerSettings } from "../../config/servers/servers.js";
import type { RepoSettings } from "../../config/settings.js";
import { appResourceOf, isAppOnly } from "../../protocol/apps.js";
import { headerParamsOf } from "../../protocol/header-params.js";
import { asText, type Fields } from "../../protocol/messages.js";
import type { Offer } from "../../protocol/offer.js";
import { digest } from "../../util/crypto.js";
import { stringifyExact } from "../../util/exact-json.js";
import { matchesAny } from "../../util/patterns.js";
import { importIsolated } from "../../util/running-package.js";
import { clip } from "../../util/wording.js";
import type { AccessPolicy, Denial } from "../context/access.js";
import { passesFilter } from "../context/tool-filter.js";
import { describeEntry, routeArgumentFor } from "./definitions.js";
import { collectItems, type Entry, type Item, isReadOnly, type Kind, SEARCH_ITEMS } from "./items.js";
import { deniableNames, listedName, plainName } from "./names.js";
import { Providers, type RepoGroup } from "./providers.js";
import type * as Search from "./search/tool-index.js";
import type { Viewer } from "./viewer.js";

export interface ListingSources {
  policy: AccessPolicy;
  offerOf(repo: string | undefined, server: ServerSettings): Offer | undefined;
  /** See `FilterCheck`. */
  strayPatterns: Set<string>;
  isOnForge(repo: string, kind: ForgeKind): boolean;
  hasToolSearch: boolean;
  /** The profile admits no writes. */
  isReadOnly: boolean;
  /** The top-level ones. */
  sharedServers: ServerSettings[];
  /** The servers of a repository that the access reaches, or without one the top-level shared ones. */
  serversOf(repo: string | undefined): ServerSettings[];
}

interface Group extends RepoGroup {
  /** The first member, whose items and rules stand for all. */
  first: RepoSettings;
}

const MAX_SERVER_NAMES_LENGTH = 600;

/** The tools or prompts that one `Viewer` is shown. A call can name only what is listed for it. */
export class Listing {
  readonly entries = new Map<string, Entry>();
  /** Names that are denied for a reason that the caller may be told. */
  readonly denied = new Map<string, string>();
  readonly warnings = new Set<string>();
  readonly definitions: Fields[];
  /** The definitions that tool search takes out of the list. */
  readonly searchable: Fields[] = [];
  readonly digest: string;
  private index?: Promise<Search.ToolIndex>;
  /** By repository. */
  private readonly groups = new Map<string, Group>();

  constructor(
    private readonly kind: Kind,
    private readonly access: Viewer,
    private readonly sources: ListingSources,
  ) {
    const repos = sources.policy.reachableRepos(access);
    // The top-level shared servers come first, and are listed even with no repository.
    if (sources.policy.allows(access, { kind: "shared-servers" }))
      for (const item of this.itemsOf(undefined).values()) this.add(item, item.name, undefined, undefined);
    for (const group of this.groupRepos(repos))
      for (const item of this.itemsOf(group.first).values()) this.addForGroup(item, group);
    for (const [name, entry] of this.entries) {
      const isOfferedByNone = entry.first.builtin && entry.providers.size === 0 && repos.length > 0;
      if (isOfferedByNone) this.entries.delete(name);
      else this.addRouting(entry);
    }
    const repoNames = repos.map(({ name }) => name);
    this.definitions = [];
    const usesSearch = kind === "tools" && sources.hasToolSearch;
    for (const entry of this.entries.values()) {
      const forge = entry.first.builtin?.forge;
      // The entry stays, so that a call is told why the repository is not on that forge.
      if (forge && !repoNames.some((repo) => sources.isOnForge(repo, forge) && entry.providers.has(repo))) continue;
      const definition = describeEntry(kind, entry, repoNames);
      (usesSearch && isSearchable(entry) ? this.searchable : this.definitions).push(definition);
    }
    if (usesSearch) this.addSearchTools();
    this.digest = digest(stringifyExact(this.definitions));
  }

  private groupRepos(repos: RepoSettings[]): Iterable<Group> {
    const offerNumbers = new Map<Offer | undefined, number>();
    const groupsByKey = new Map<string, Group>();
    for (const repo of repos) {
      const servers = this.sources.serversOf(repo.name);
      const serverKeys = servers.map((server) => {
        const offer = this.sources.offerOf(repo.name, server);
        if (!offerNumbers.has(offer)) offerNumbers.set(offer, offerNumbers.size);
        return [server.id, server.prefix, server.scope, server.isGlobal, server.tools, offerNumbers.get(offer)];
      });
      const key = JSON.stringify([repo.tools, repo.readOnly, serverKeys]);
      const group = groupsByKey.get(key) ?? { first: repo, serversByRepo: new Map() };
      group.serversByRepo.set(repo.name, servers);
      groupsByKey.set(key, group);
      this.groups.set(repo.name, group);
    }
    return groupsByKey.values();
  }

  /** Built on first use, since most gateways never search. */
  async searchIndex(): Promise<Search.ToolIndex> {
    const { ToolIndex } = await importIsolated<typeof Search>("./search/tool-index.js", import.meta.url);
    this.index ??= ToolIndex.of(this.searchable);
    return this.index;
  }

  /** Filters apply to the tools that these find and call, and to these only if `ask` names them. */
  private addSearchTools(): void {
    const servers = new Set([...this.entries.values()].flatMap(({ first }) => first.server?.name ?? []));
    const serverNames = ` Servers: ${clip([...servers].join(", "), MAX_SERVER_NAMES_LENGTH) || "none"}.`;
    const asked = this.sources.policy.askPatterns(this.access, undefined);
    const canWrite = !this.sources.isReadOnly;
    for (const item of SEARCH_ITEMS) {
      const { name, definition } = item;
      const first = asked.includes(name) ? { ...item, needsApproval: true } : item;
      this.entries.set(name, { name, first, providers: new Providers(this.groups), headerParams: [] });
      if (name === "find_tools")
        this.definitions.push({ ...definition, description: definition.description + serverNames });
      else if (canWrite || isReadOnly(definition)) this.definitions.push(definition);
    }
  }

  private itemsOf(repo: RepoSettings | undefined): Map<string, Item> {
    const servers = this.sources.serversOf(repo?.name);
    const sharedFirst = servers.toSorted((a, b) => Number(this.isTopLevelShared(b)) - Number(this.isTopLevelShared(a)));
    return collectItems(
      this.kind,
      sharedFirst,
      (server) => this.sources.offerOf(repo?.name, server),
      (warning) => this.warnings.add(warning),
    );
  }

  /**
   * An item whose name is taken by one with another schema is listed under each repository's own name. If both come
   * from one definition, the plain name means whichever the checkout has.
   */
  private addForGroup(item: Item, group: Group): void {
    const holder = this.entries.get(item.name);
    if (!holder || canShareName(holder.first, item)) this.add(item, item.name, group, group.first);
    if (!holder || holder.first.signature === item.signature) return;
    for (const repo of group.serversByRepo.keys()) this.add(item, listedName(repo, item.name), repo, group.first);
  }

  /** `owner` is a group or one repository's name, and is undefined for a top-level shared server. */
  private add(offered: Item, name: string, owner: Group | string | undefined, rulesOf: RepoSettings | undefined): void {
    const item = this.isAskedFor(offered, name, owner) ? { ...offered, needsApproval: true } : offered;
    const entry: Entry = this.entries.get(name) ?? {
      name,
      first: item,
      providers: new Providers(this.groups),
      headerParams: [],
    };
    const denial = this.whyDenied(item, name, rulesOf);
    if (denial) {
      if (denial.reason) this.denied.set(name, denial.reason);
    } else if (!canShareName(entry.first, item)) {
      this.warnings.add(`Repository "${owner}": "${item.name}" is left out, since "${name}" is taken too`);
    } else {
      if (owner) entry.providers.add(owner, item);
      else if (item.server?.scope === "session") entry.providerWithoutRepo = item;
      this.entries.set(name, entry);
    }
  }

  /** A tool that is listed under its repository's name still answers to rules written for its plain name. */
  private whyDenied(item: Item, name: string, repo: RepoSettings | undefined): Denial | undefined {
    const names = [name, item.name];
    if (this.kind === "prompts") return this.sources.policy.whyDenied(this.access, { kind: "prompt", names });
    const ownName = asText(item.definition.name);
    const ownNames = [ownName, plainName(ownName)];
    const denies = (pattern: string) =>
      matchesAny([pattern], deniableNames(pattern, item.name, ownName, item.server?.name));
    const strayPatterns = [...this.sources.strayPatterns].filter(denies);
    const denial = this.sources.policy.whyDenied(this.access, {
      kind: "tool",
      names,
      aliases: aliasesOf(item),
      strayPatterns,
      isReadOnly: isReadOnly(item.definition),
      repo,
    });
    const { server } = item;
    // A pattern that was written with the prefix must not fail open.
    if (denial || !server || passesFilter(server.tools, [...ownNames, item.name], server.tools.deny.filter(denies)))
      return denial;
    return { reason: `the "tools" filter of server "${server.name}" excludes it` };
  }

  /** As with `deny`, a pattern that matches no listed name counts by the tools' other names. */
  private isAskedFor(item: Item, name: string, owner: Group | string | undefined): boolean {
    if (this.kind === "prompts") return false;
    const repo = (typeof owner === "string" ? this.groups.get(owner) : owner)?.first;
    const ownName = asText(item.definition.name);
    const otherNames = (pattern: string) => deniableNames(pattern, item.name, ownName, item.server?.name);
    const ofServer = item.server?.tools.ask ?? [];
    return [...this.sources.policy.askPatterns(this.access, repo), ...ofServer].some((pattern) => {
      const isByOtherNames = ofServer.includes(pattern) || this.sources.strayPatterns.has(pattern);
      return matchesAny(
        [pattern],
        [name, item.name, ...aliasesOf(item), ...(isByOtherNames ? otherNames(pattern) : [])],
      );
    });
  }

  private addRouting(entry: Entry): void {
    const { providers } = entry;
    const first = providers.get(this.access.repo ?? "") ?? entry.first;
    entry.first = first;
    if (first.server?.isGlobal && providers.areAllServedBy(first.server)) entry.sharedProvider = first;
    else if (first.builtin || this.access.endpoint.kind === "all")
      entry.routeArgument = routeArgumentFor(this.kind, first.definition);
    entry.headerParams = headerParamsOf(first.definition.inputSchema);
  }

  private isTopLevelShared(server: ServerSettings | undefined): boolean {
    return server !== undefined && this.sources.sharedServers.includes(server);
  }
}

function aliasesOf({ name, builtin }: Item): string[] {
  return builtin?.forge ? [gitHubNameOf(name, builtin.forge)] : [];
}

function canShareName(a: Item, b: Item): boolean {
  return (
    a.signature === b.signature || (a.server !== undefined && a.server.hash === b.server?.hash && a.name === b.name)
  );
}

/** A client renders an MCP App, and lets its page call tools, only if those tools are listed. */
function isSearchable({ first }: Entry): boolean {
  return !first.builtin && appResourceOf(first.definition) === undefined && !isAppOnly(first.definition);
}
