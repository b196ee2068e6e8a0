import { EventEmitter } from "node:events";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";

import type { Settings } from "../../config/settings.js";
import type { Offer, ServerSpec } from "../../protocol/worker-link.js";
import { messageOf } from "../../system/failure.js";
import type { Logger } from "../../system/log.js";
import { StateFile } from "../../system/state-files.js";

const KEEP_UNUSED_MS = 30 * 24 * 3600 * 1000;

/** What each server definition offers, kept on disk so that its tools are listed whether or not it runs. */
export class OfferStore extends EventEmitter<{ changed: [] }> {
  private offers = new Map<string, Offer | undefined>();
  /** By place in the config. An edited entry keeps its tools listed until its new definition is learnt. */
  private places = new Map<string, { hash: string; earlier?: Offer }>();
  private readonly folder: string;

  constructor(
    stateDir: string,
    private readonly log: Logger,
  ) {
    super();
    this.folder = join(stateDir, "catalog");
  }

  /** Loads what these settings use, and forgets the rest. */
  follow({ repos, sharedServers }: Settings): void {
    const { offers, places } = this;
    this.offers = new Map();
    this.places = new Map();
    for (const { name, servers } of [...repos, { name: undefined, servers: sharedServers }]) {
      for (const server of servers) {
        const { hash } = server;
        if (!this.offers.has(hash)) this.offers.set(hash, offers.get(hash) ?? this.read(hash));
        const before = places.get(placeOf(name, server));
        this.places.set(placeOf(name, server), {
          hash,
          earlier: before && (offers.get(before.hash) ?? before.earlier),
        });
      }
    }
  }

  /** Undefined for a definition that has never run. */
  learnt({ hash }: ServerSpec): Offer | undefined {
    return this.offers.get(hash);
  }

  /** What to list for it. */
  listed(repo: string | undefined, server: ServerSpec): Offer | undefined {
    return this.learnt(server) ?? this.places.get(placeOf(repo, server))?.earlier;
  }

  put(hash: string, offer: Offer): void {
    if (!this.offers.has(hash) || isDeepStrictEqual(offer, this.offers.get(hash))) return;
    this.offers.set(hash, offer);
    try {
      this.file(hash).write(offer);
    } catch (error) {
      this.log.warn(`Cannot save to the catalog in ${this.folder}: ${messageOf(error)}`);
    }
    this.emit("changed");
  }

  async pruneUnused(): Promise<void> {
    for (const name of await readdir(this.folder)) {
      const file = join(this.folder, name);
      if (this.offers.has(name.replace(/\.json$/, ""))) continue;
      if (Date.now() - (await stat(file)).mtimeMs > KEEP_UNUSED_MS) await rm(file);
    }
  }

  /** A damaged file counts as none, and is learnt again. */
  private read(hash: string): Offer | undefined {
    const offer = this.file(hash).read();
    return Array.isArray(offer?.tools) && Array.isArray(offer.prompts) && offer.capabilities ? offer : undefined;
  }

  private file(hash: string): StateFile<Offer> {
    return new StateFile(join(this.folder, `${hash}.json`), 1);
  }
}

function placeOf(repo: string | undefined, { id, scope }: ServerSpec): string {
  return scope === "shared" ? id : `${repo}:${id}`;
}
