import { EventEmitter } from "node:events";
import { LRUCache } from "lru-cache";
import type { ServerSettings } from "../../config/servers/servers.js";
import type { Settings } from "../../config/settings.js";
import type { SettingsStore } from "../../config/settings-store.js";
import type { Logger } from "../../logging/log.js";
import type { Redactor } from "../../logging/redactor.js";
import { asText } from "../../protocol/messages.js";
import type { Offer } from "../../protocol/offer.js";
import type { ServerSpec } from "../../protocol/server-spec.js";
import { settlesWithin } from "../../util/waiting.js";
import { type Access, type AccessPolicy, accessKey, FULL_ACCESS } from "../context/access.js";
import type { Fleet } from "../fleet/fleet.js";
import { type ServerTarget, serverTarget } from "../fleet/target.js";
import { Discovery, LIST_WAIT_MS } from "./discovery.js";
import { checkFilters } from "./filter-check.js";
import { joinInstructions } from "./instructions.js";
import type { Kind } from "./items.js";
import { Listing } from "./listing.js";
import { listedName } from "./names.js";
import { OfferFiles } from "./offer-files.js";
import { OfferStore } from "./offer-store.js";
import { Probes } from "./probes.js";
import { RecentWarnings } from "./recent-warnings.js";
import { RepoForges } from "./repo-forges.js";
import { StaleOffers } from "./stale-offers.js";
import { ToolChanges } from "./tool-changes.js";
import type { Viewer } from "./viewer.js";

const MAX_LISTINGS = 256;

/** What each request is offered. It comes from the config and the stored offers, never from live processes. */
export class Catalog extends EventEmitter<{ changed: [] }> {
  readonly offers: OfferStore;
  readonly discovery: Discovery;
  readonly toolChanges: ToolChanges;
  readonly forges: RepoForges;
  readonly recentWarnings = new RecentWarnings();
  private readonly staleOffers: StaleOffers;
  private readonly probes: Probes;
  /** By kind and `viewKey`, and built on first use. */
  private readonly listings = new LRUCache<string, Listing>({ max: MAX_LISTINGS });
  private strayPatterns = new Set<string>();
  /** What the config and the stored offers give cause for, as opposed to what has happened lately. */
  private standingWarnings = new Set<string>();
  private builtFor?: Settings;

  constructor(
    private readonly settings: SettingsStore,
    private readonly policy: AccessPolicy,
    private readonly fleet: Fleet,
    stateDir: string,
    redactor: Redactor,
    private readonly log: Logger,
  ) {
    super();
    this.offers = new OfferStore(new OfferFiles(stateDir, log));
    this.discovery = new Discovery(fleet, this.offers);
    this.offers.on("changed", () => this.rebuild());
    this.toolChanges = new ToolChanges(stateDir, redactor, log);
    this.offers.on("replaced", (id, place, before, after) =>
      this.toolChanges.note(id, place, before.tools, after.tools),
    );
    this.forges = new RepoForges(fleet).on("changed", () => this.rebuild());
    this.staleOffers = new StaleOffers(fleet, this.offers);
    this.probes = new Probes(fleet, this.offers);
    // Only a new look at the configured checkout tells an update of the server from a difference between checkouts.
    this.offers.on("diverged", (slot, id) => this.probes.runAgain(slot, id));
    fleet.on("workerEvent", (slot, event) => {
      if (event.type === "offer") this.offers.put(slot, event);
      else if (event.type === "server-warning") this.recentWarnings.add(event.server, event.message);
    });
    fleet.on("repoChanged", () => {
      this.probes.forget();
      this.discovery.discoverNew();
    });
  }

  /** At the start and after each reload, which also gives every server that could not be listed another try. */
  followSettings(): void {
    const { current } = this.settings;
    this.recentWarnings.clear();
    if (current !== this.builtFor) {
      this.builtFor = current;
      this.offers.loadFor(current);
      this.rebuild();
    }
    this.forges.readAll(current.repos);
    this.probes.forget();
    this.discovery.retryNow();
    this.discovery.discoverNew();
  }

  get warnings(): string[] {
    return [...this.standingWarnings, ...this.recentWarnings.all];
  }

  /** Equal for two viewers that are shown the same lists. */
  viewKey(viewer: Viewer): string {
    const hasOwn = this.offers.hasOwnOffers(viewer);
    if (!hasOwn && !this.offers.hasVariants) return accessKey(viewer);
    return JSON.stringify([accessKey(viewer), viewer.repo, viewer.worktree, hasOwn && viewer.agent]);
  }

  listing(kind: Kind, asking: Viewer): Listing {
    const viewKey = this.viewKey(asking);
    let listing = this.listings.get(kind + viewKey);
    if (!listing) {
      // A listing that many share must not depend on who asked first.
      const viewer = viewKey === accessKey(asking) ? { profile: asking.profile, endpoint: asking.endpoint } : asking;
      const { sharedServers, profiles, toolSearch } = this.settings.current;
      const profile = profiles.get(viewer.profile);
      listing = new Listing(kind, viewer, {
        policy: this.policy,
        strayPatterns: this.strayPatterns,
        sharedServers,
        offerOf: (repo, server) => this.offerOf(repo, server, viewer),
        serversOf: (repo) => this.serversSeenFrom(repo, viewer),
        isOnForge: (repo, forge) => this.forges.isOn(repo, forge),
        hasToolSearch: profile?.toolSearch ?? toolSearch,
        isReadOnly: profile?.readOnly ?? false,
      });
      this.listings.set(kind + viewKey, listing);
    }
    return listing;
  }

  /** What to list for a server of this repository. A pinned URL hides nothing that its token could see elsewhere. */
  offerOf(repo: string | undefined, server: ServerSpec, viewer: Viewer): Offer | undefined {
    const maySee = (source: string) => this.policy.allowsRepo({ ...FULL_ACCESS, profile: viewer.profile }, source);
    return this.offers.listed(repo, server, viewer, maySee);
  }

  /** Every server that a request reaches, with the repository that has it. */
  servers(access: Viewer): { repo?: string; server: ServerSettings }[] {
    const shared = this.serversSeenFrom(undefined, access).map((server) => ({ server }));
    const ofRepos = this.policy
      .reachableRepos(access)
      .flatMap(({ name }) => this.serversSeenFrom(name, access).map((server) => ({ repo: name, server })));
    return [...shared, ...ofRepos];
  }

  /** The servers of one repository, shared ones included. Outside every repository, only the top-level shared ones. */
  serversSeenFrom(repo: string | undefined, access: Viewer): ServerSettings[] {
    const { settings, policy } = this;
    if (!policy.allows(access, repo === undefined ? { kind: "shared-servers" } : { kind: "repository", repo }))
      return [];
    const servers = repo === undefined ? settings.current.sharedServers : (settings.repo(repo)?.servers ?? []);
    return servers.filter((server) => {
      const toolNames = () =>
        (this.offerOf(repo, server, access)?.tools ?? []).map(({ name }) => listedName(server.prefix, asText(name)));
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

  /** Resolves once the viewer's lists are as new as a list may wait for. It may turn out to work in `alsoIn`. */
  async bringUpToDate(viewer: Viewer, alsoIn: string[] = []): Promise<void> {
    const deadline = performance.now() + LIST_WAIT_MS;
    const probing = this.discovery
      .waitForNewServers()
      .then(() => this.probes.run(this.unprobed(viewer, alsoIn), deadline));
    const remotes = settlesWithin(LIST_WAIT_MS, this.forges.readForList(this.policy.reachableRepos(viewer)));
    await Promise.all([probing, remotes, this.staleOffers.refreshForList(this.servers(viewer), viewer)]);
  }

  probe(viewer: Viewer): Promise<void> {
    return this.probes.run(this.unprobed(viewer), performance.now() + LIST_WAIT_MS);
  }

  refreshStaleOffers(viewer: Viewer): Promise<void> {
    return this.staleOffers.refresh(this.servers(viewer), viewer);
  }

  /** The places whose offer the viewer lacks: its own checkout, and one for each server that nothing stands in for. */
  unprobed(viewer: Viewer, alsoIn: string[] = []): ServerTarget[] {
    const hidden = new Set<string>();
    return this.servers(viewer).flatMap(({ repo, server }) => {
      const inRepo = this.fleet.repos.get(repo ?? "");
      const worktree = repo === viewer.repo ? viewer.worktree : undefined;
      const canRun = server.launch.type !== "invalid" && !inRepo?.plan.problem && this.offers.known(server);
      if (!canRun || this.offers.isUpToDate(repo, worktree, server)) return [];
      const isHome = repo !== undefined && (repo === viewer.repo || alsoIn.includes(repo));
      if (!isHome && (hidden.has(server.hash) || this.offerOf(repo, server, viewer))) return [];
      hidden.add(server.hash);
      return serverTarget(
        this.fleet,
        server,
        inRepo && { slot: inRepo, checkout: worktree ?? inRepo.plan.checkout?.root },
      );
    });
  }

  /** A client reads these once, so another checkout's must not stand in if the viewer's own can be had in time. */
  async instructions(viewer: Viewer): Promise<string> {
    const deadline = performance.now() + LIST_WAIT_MS;
    await this.discovery.waitForNewServers();
    const withInstructions = this.unprobed(viewer).filter(({ server }) => this.offers.known(server)?.instructions);
    await this.probes.run(withInstructions, deadline);
    return this.joinedInstructions(viewer).text;
  }

  private joinedInstructions(viewer: Viewer): ReturnType<typeof joinInstructions> {
    const placed = this.servers(viewer);
    const atHome = new Set(placed.flatMap(({ repo, server }) => (repo && repo === viewer.repo ? server.hash : [])));
    const servers = placed.flatMap(({ repo, server }) => {
      const isOthers = repo !== viewer.repo && atHome.has(server.hash);
      const text = !isOthers && this.offerOf(repo, server, viewer)?.instructions;
      return text ? { name: server.name, text } : [];
    });
    return joinInstructions(servers);
  }

  private rebuild(): void {
    const placed = this.servers(FULL_ACCESS).map(({ repo, server }) => ({
      server,
      offer: this.offerOf(repo, server, FULL_ACCESS),
    }));
    const filters = checkFilters(this.settings.current, placed);
    this.strayPatterns = filters.strayPatterns;
    this.listings.clear();
    const warnings = new Set([
      ...this.listing("tools", FULL_ACCESS).warnings,
      ...this.listing("prompts", FULL_ACCESS).warnings,
      ...placed.flatMap(
        ({ server, offer }) => offer?.warnings?.map((text) => `Server "${server.name}": ${text}`) ?? [],
      ),
      ...this.joinedInstructions(FULL_ACCESS).warnings,
      ...filters.warnings,
    ]);
    for (const warning of warnings) if (!this.standingWarnings.has(warning)) this.log.warn(warning);
    this.standingWarnings = warnings;
    this.emit("changed");
  }
}
