import { EventEmitter } from "node:events";
import { LRUCache } from "lru-cache";
import type { SettingsStore } from "../../config/settings-store.js";
import { settlesWithin } from "../../util/waiting.js";
import type { Catalog } from "../catalog/catalog.js";
import type { Viewer } from "../catalog/viewer.js";
import { agentKeyOf, type RequestContext, UNKNOWN_DIRECTORY, windowKeyOf } from "../context/request-context.js";
import { type Target, worktreeOf } from "../fleet/target.js";
import type { CheckoutRouter } from "./checkout-router.js";

type Home = Pick<Viewer, "repo" | "worktree">;

const MAX_WINDOWS = 4096;
/** A list does not wait for a disk that hangs, or for a client that is slow to give its roots. */
const LOCATE_WAIT_MS = 1500;
const MAX_LIKELY_REPOS = 16;

/** Finds out in which checkout a list's reader works, so that it is shown what its servers offer there. */
export class Viewers extends EventEmitter<{ moved: [] }> {
  /** For the windows that have asked for a list, by `windowKeyOf`. */
  private readonly homes = new LRUCache<string, Home>({ max: MAX_WINDOWS });

  constructor(
    private readonly settings: SettingsStore,
    private readonly catalog: Catalog,
    private readonly router: CheckoutRouter,
  ) {
    super();
  }

  /** As far as earlier requests have shown. */
  known(context: RequestContext): Viewer {
    const { offers } = this.catalog;
    const viewer = viewerIn({}, context);
    const canMatter = offers.hasVariants || offers.hasOwnOffers(viewer);
    return canMatter ? viewerIn(this.homes.get(windowKeyOf(context)) ?? {}, context) : viewer;
  }

  at(target: Target, context: RequestContext): Viewer {
    return viewerIn(homeAt(target), context);
  }

  /** Goes by what the request itself says. */
  locate(context: RequestContext): Promise<Viewer> {
    return this.find(context.directory.source === "roots" ? { ...context, directory: UNKNOWN_DIRECTORY } : context);
  }

  /** Resolves once the catalog is as new for this reader as a list may wait for. */
  async prepareList(context: RequestContext): Promise<Viewer> {
    const { catalog } = this;
    const repos = this.router.reachableSlots(context.access).map(({ repo = "" }) => repo);
    const isWorthAsking = () => catalog.offers.hasVariants || catalog.unprobed(context.access, repos).length > 0;
    const mayAsk = context.directory.source === "roots" && context.era === "legacy";
    if (mayAsk) await catalog.discovery.waitForNewServers();
    const viewer = await (mayAsk && isWorthAsking() ? this.find(context) : this.locate(context));
    // A 2026 client can be asked for its roots only in a call, and its model cannot call a tool that it was not shown.
    const willTell = viewer.repo === undefined && context.era === "modern" && "roots" in context.capabilities;
    const likely = willTell ? repos.filter((name) => !this.settings.repo(name)?.isDiscovered) : [];
    await catalog.bringUpToDate(viewer, likely.slice(0, MAX_LIKELY_REPOS));
    return viewer;
  }

  /** A call has shown where an agent works, so a list that it has already read may be another checkout's. */
  follow(context: RequestContext, target: Target): void {
    const before = this.homes.get(windowKeyOf(context));
    const home = homeAt(target);
    if (!before || isSame(before, home)) return;
    this.remember(context, home);
    void this.catalog.probe(viewerIn(home, context));
  }

  private async find(context: RequestContext): Promise<Viewer> {
    let home = this.homes.get(windowKeyOf(context)) ?? {};
    const locating = this.router.byContext(context).then((target) => {
      if (target) home = homeAt(target);
    });
    await settlesWithin(LOCATE_WAIT_MS, locating);
    if (context.directory.source !== "header") void this.router.noteWorktrees(context.access);
    this.remember(context, home);
    return viewerIn(home, context);
  }

  private remember(context: RequestContext, home: Home): void {
    const key = windowKeyOf(context);
    const before = this.homes.get(key) ?? {};
    // Windows that cannot be told apart may work in different checkouts.
    const isOneWindow = context.agent.id !== undefined || context.directory.source === "header";
    this.homes.set(key, isOneWindow ? home : {});
    if (isOneWindow && !isSame(before, home) && this.catalog.offers.hasVariants) this.emit("moved");
  }
}

function viewerIn({ repo, worktree }: Home, context: RequestContext): Viewer {
  const { profile, endpoint } = context.access;
  return { profile, endpoint, agent: agentKeyOf(context), repo, worktree };
}

function homeAt(target: Target): Home {
  return { repo: target.slot.repo, worktree: worktreeOf(target) };
}

function isSame(a: Home, b: Home): boolean {
  return a.repo === b.repo && a.worktree === b.worktree;
}
