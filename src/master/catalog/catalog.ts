import { EventEmitter } from "node:events";
import type { ServerSettings } from "../../config/servers.js";
import type { Settings } from "../../config/settings.js";
import type { SettingsStore } from "../../config/settings-store.js";
import type { Logger } from "../../logging/log.js";
import { asText } from "../../protocol/messages.js";
import { type Access, type AccessPolicy, accessKey, FULL_ACCESS } from "../context/access.js";
import type { Fleet } from "../fleet/fleet.js";
import { Discovery } from "./discovery.js";
import { joinInstructions } from "./instructions.js";
import type { Kind } from "./items.js";
import { Listing } from "./listing.js";
import { listedName } from "./names.js";
import { OfferStore } from "./offer-store.js";
import { RecentWarnings } from "./recent-warnings.js";
import { StaleOffers } from "./stale-offers.js";

/** What each request is offered. It comes from the config and the stored offers, never from live processes. */
export class Catalog extends EventEmitter<{ changed: [] }> {
  readonly offers: OfferStore;
  readonly discovery: Discovery;
  readonly recentWarnings = new RecentWarnings();
  private readonly staleOffers: StaleOffers;
  /** By `accessKey`, and built on first use. */
  private readonly listings = { tools: new Map<string, Listing>(), prompts: new Map<string, Listing>() };
  /** What the config and the stored offers give cause for, as opposed to what has happened lately. */
  private standingWarnings = new Set<string>();
  private builtFor?: Settings;

  constructor(
    private readonly settings: SettingsStore,
    private readonly policy: AccessPolicy,
    fleet: Fleet,
    stateDir: string,
    private readonly log: Logger,
  ) {
    super();
    this.offers = new OfferStore(stateDir, log);
    this.discovery = new Discovery(fleet, this.offers);
    this.offers.on("changed", () => this.rebuild());
    this.staleOffers = new StaleOffers(fleet, this.offers);
    fleet.on("workerEvent", ({ repo }, event) => {
      if (event.type === "offer") this.offers.put(repo, event, event.offer);
      else if (event.type === "server-warning") this.recentWarnings.add(event.server, event.message);
    });
    fleet.on("changed", (isReload) => {
      if (isReload) this.recentWarnings.clear();
      if (isReload && settings.current !== this.builtFor) {
        this.builtFor = settings.current;
        this.offers.loadFor(settings.current);
        this.rebuild();
      }
      this.discovery.review(isReload);
    });
  }

  get warnings(): string[] {
    return [...this.standingWarnings, ...this.recentWarnings.all];
  }

  listing(kind: Kind, access: Access): Listing {
    const key = accessKey(access);
    let listing = this.listings[kind].get(key);
    if (!listing) {
      const { policy, offers } = this;
      const { sharedServers, profiles, toolSearch } = this.settings.current;
      const profile = profiles.get(access.profile);
      const serversOf = (repo: string | undefined) => this.serversSeenFrom(repo, access);
      listing = new Listing(kind, access, {
        policy,
        offers,
        sharedServers,
        serversOf,
        hasToolSearch: profile?.toolSearch ?? toolSearch,
        isReadOnly: profile?.readOnly ?? false,
      });
      this.listings[kind].set(key, listing);
    }
    return listing;
  }

  /** Every server that a request reaches, with the repository that has it. */
  servers(access: Access): { repo?: string; server: ServerSettings }[] {
    const shared = this.serversSeenFrom(undefined, access).map((server) => ({ server }));
    const ofRepos = this.policy
      .reachableRepos(access)
      .flatMap(({ name }) => this.serversSeenFrom(name, access).map((server) => ({ repo: name, server })));
    return [...shared, ...ofRepos];
  }

  /** The servers of one repository, shared ones included. Outside every repository, only the top-level shared ones. */
  serversSeenFrom(repo: string | undefined, access: Access): ServerSettings[] {
    const { settings, policy } = this;
    if (!policy.allows(access, repo === undefined ? { kind: "shared-servers" } : { kind: "repository", repo }))
      return [];
    const servers = repo === undefined ? settings.current.sharedServers : (settings.repo(repo)?.servers ?? []);
    return servers.filter((server) => {
      const toolNames = () =>
        (this.offers.listed(repo, server)?.tools ?? []).map(({ name }) => listedName(server.prefix, asText(name)));
      return policy.allows(access, { kind: "server", namePrefix: listedName(server.prefix, ""), toolNames });
    });
  }

  /** Whether a request can be routed to a server that runs in the worker of `workerRepo`, or in the shared one. */
  reaches(access: Access, workerRepo: string | undefined, id: string): boolean {
    const candidates =
      workerRepo === undefined
        ? this.servers(access).flatMap(({ repo, server }) => (repo === undefined || server.isGlobal ? server : []))
        : this.serversSeenFrom(workerRepo, access);
    return candidates.some((server) => server.id === id);
  }

  /** Resolves once the lists that a request sees are as new as a list may wait for. */
  async bringUpToDate(access: Access): Promise<void> {
    await Promise.all([this.discovery.waitForNewServers(), this.staleOffers.refreshForList(this.servers(access))]);
  }

  refreshStaleOffers(access: Access): Promise<void> {
    return this.staleOffers.refresh(this.servers(access));
  }

  instructions(access: Access): string {
    return this.joinedInstructions(access).text;
  }

  private joinedInstructions(access: Access): ReturnType<typeof joinInstructions> {
    const servers = this.servers(access).flatMap(({ repo, server }) => {
      const text = this.offers.listed(repo, server)?.instructions;
      return text ? { name: server.name, text } : [];
    });
    return joinInstructions(servers);
  }

  private findWarnings(): string[] {
    const ofOffers = this.servers(FULL_ACCESS).flatMap(({ repo, server }) =>
      (this.offers.listed(repo, server)?.warnings ?? []).map((warning) => `Server "${server.name}": ${warning}`),
    );
    return [
      ...this.listing("tools", FULL_ACCESS).warnings,
      ...this.listing("prompts", FULL_ACCESS).warnings,
      ...new Set(ofOffers),
      ...this.joinedInstructions(FULL_ACCESS).warnings,
    ];
  }

  private rebuild(): void {
    this.listings.tools.clear();
    this.listings.prompts.clear();
    const warnings = this.findWarnings();
    for (const warning of warnings) if (!this.standingWarnings.has(warning)) this.log.warn(warning);
    this.standingWarnings = new Set(warnings);
    this.emit("changed");
  }
}
