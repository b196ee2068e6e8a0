import type { ServerSettings } from "../../config/servers.js";
import { fieldsOf } from "../../protocol/messages.js";
import { InternalMethod, type Offer } from "../../protocol/worker-link.js";
import { digest } from "../../util/crypto.js";
import { settlesWithin } from "../../util/waiting.js";
import type { Fleet } from "../fleet/fleet.js";
import { type ServerTarget, sendInBackground } from "../fleet/target.js";
import type { OfferStore } from "./offer-store.js";

/** For a server that neither gives a `ttlMs` nor announces changes. */
const DEFAULT_TTL_MS = 300_000;
/** After this the list is answered from the catalog, and clients hear of a change when it arrives. */
const REFRESH_WAIT_MS = 1000;
/** A worker pauses this long between two reads of a server's lists, and a client's list must not sit that out. */
const JUST_LISTED_MS = 250;
/** A server that is slow or away must not slow every list down. */
const AFTER_FAILURE_MS = 30_000;
/** Each change makes clients list again, so a list that differs on every read would be read for ever. */
const MAX_CHANGES_IN_A_ROW = 5;
const AFTER_MANY_CHANGES_MS = 30_000;

interface LatestRead {
  at: number;
  digest: string;
}

interface PlacedServer {
  repo?: string;
  server: ServerSettings;
}

/** Lists a server again when a client needs its list and the `ttlMs` that came with it has passed. Nothing polls. */
export class StaleOffers {
  /** By repository and server. */
  private readonly freshUntil = new Map<string, number>();
  private readonly latestReads = new Map<string, LatestRead>();
  /** Counts only what our own refreshes found, since a server may announce as many changes as it likes. */
  private readonly changesInARow = new Map<string, number>();
  /** The servers whose latest refresh took longer than a client waits. */
  private readonly slow = new Set<string>();
  private readonly refreshes = new Map<string, Promise<unknown>>();

  constructor(
    private readonly fleet: Fleet,
    private readonly offers: OfferStore,
  ) {
    fleet.on("workerEvent", ({ repo }, event) => event.type === "offer" && this.markFresh(repo, event.id, event.offer));
  }

  /** For a call to an unknown name, which would otherwise fail. */
  async refresh(servers: PlacedServer[]): Promise<void> {
    await Promise.all(servers.map((placed) => this.refreshOne(placed)));
  }

  /** With a `ttlMs` of 0 every list finds its server stale, so it waits only where that is quick. */
  async refreshForList(servers: PlacedServer[]): Promise<void> {
    const waits = servers.map((placed) => {
      const key = keyOfPlaced(placed);
      const ageMs = performance.now() - (this.latestReads.get(key)?.at ?? Number.NEGATIVE_INFINITY);
      const keepsChanging = (this.changesInARow.get(key) ?? 0) >= MAX_CHANGES_IN_A_ROW;
      if (keepsChanging && ageMs < AFTER_MANY_CHANGES_MS) return undefined;
      const refresh = this.refreshOne(placed);
      return ageMs < JUST_LISTED_MS || this.slow.has(key) ? undefined : refresh;
    });
    await Promise.all(waits);
  }

  private refreshOne(placed: PlacedServer): Promise<unknown> | undefined {
    const key = keyOfPlaced(placed);
    const running = this.refreshes.get(key);
    if (running) return running;
    const isFresh = performance.now() < (this.freshUntil.get(key) ?? 0);
    const target = isFresh || this.fleet.isDraining ? undefined : this.targetOf(placed.repo, placed.server);
    if (!target) return undefined;
    this.freshUntil.set(key, performance.now() + AFTER_FAILURE_MS);
    const refresh = settlesWithin(REFRESH_WAIT_MS, this.relist(target, key)).then((isInTime) => {
      this.refreshes.delete(key);
      if (isInTime) this.slow.delete(key);
      else this.slow.add(key);
    });
    this.refreshes.set(key, refresh);
    return refresh;
  }

  /** A sleeping process is left asleep, since it lists again when it starts. Reaching a remote server costs little. */
  private targetOf(repo: string | undefined, server: ServerSettings): ServerTarget | undefined {
    const isShared = server.isGlobal;
    const slot = isShared || repo === undefined ? this.fleet.shared : this.fleet.repos.get(repo);
    if (!slot || server.launch.type === "invalid") return undefined;
    const instance = slot.supervisor.current?.servers.find(({ id, state }) => id === server.id && state === "ready");
    if (instance) return { slot, server, checkout: instance.cwd ?? undefined, owner: instance.owner };
    const isWorthReaching =
      isShared && server.launch.type !== "stdio" && this.offers.known(server)?.ttlMs !== undefined;
    return isWorthReaching ? { slot, server } : undefined;
  }

  private async relist(target: ServerTarget, key: string): Promise<void> {
    const { slot, server } = target;
    const era = this.offers.known(server)?.era;
    const digestBefore = this.latestReads.get(key)?.digest;
    const { result } = await sendInBackground(target, { method: InternalMethod.refreshOffer, params: {}, era });
    if (!result?.offer) return;
    const offer = result.offer as Offer;
    const hasChanged = digestBefore !== undefined && digestOf(offer) !== digestBefore;
    this.changesInARow.set(key, hasChanged ? (this.changesInARow.get(key) ?? 0) + 1 : 0);
    // The worker announces the offer too, but that could arrive after our caller has looked.
    this.offers.put(slot.repo, server, offer);
  }

  private markFresh(repo: string | undefined, id: string, offer: Offer): void {
    const fallback = fieldsOf(offer.capabilities.tools).listChanged ? Number.POSITIVE_INFINITY : DEFAULT_TTL_MS;
    const key = keyOf(repo, id);
    this.freshUntil.set(key, performance.now() + (offer.ttlMs ?? fallback));
    this.latestReads.set(key, { at: performance.now(), digest: digestOf(offer) });
  }
}

function digestOf({ tools, prompts }: Offer): string {
  return digest(JSON.stringify([tools, prompts]));
}

function keyOfPlaced({ repo, server }: PlacedServer): string {
  return keyOf(server.isGlobal ? undefined : repo, server.id);
}

function keyOf(repo: string | undefined, id: string): string {
  return `${repo ?? ""}:${id}`;
}
