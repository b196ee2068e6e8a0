import { EventEmitter } from "node:events";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Settings } from "../../config/settings.js";
import type { Logger } from "../../logging/log.js";
import { fieldsOf } from "../../protocol/messages.js";
import type { Offer, ServerSpec } from "../../protocol/worker-link.js";
import { StateFile } from "../../state/state-files.js";
import { messageOf } from "../../util/failure.js";

/** What is known of one server definition. */
interface StoredOffers {
  /** The offer for every place that has not reported another. A place is one entry in one repository. */
  offer: Offer;
  /** The place that `offer` came from, and that keeps it up to date. */
  source: string;
  /** By place. A server's tools may depend on its checkout or its repository's `env`. */
  exceptions: Record<string, Offer>;
}

const KEEP_UNUSED_MS = 30 * 24 * 3600 * 1000;
const PLACES = "places";

/** What each server definition offers, kept on disk so that its tools are listed whether or not it runs. */
export class OfferStore extends EventEmitter<{ changed: [] }> {
  private byHash = new Map<string, StoredOffers | undefined>();
  /** The hash of the definition at each place in the config. */
  private current = new Map<string, string>();
  /** The last definition at each place that has run. An edited entry keeps its tools listed until it has run again. */
  private lastKnownHashes: Record<string, string>;
  private readonly folder: string;

  constructor(
    stateDir: string,
    private readonly log: Logger,
  ) {
    super();
    this.folder = join(stateDir, "catalog");
    const stored = Object.entries(fieldsOf(this.file<{ hashes: unknown }>(PLACES).read()?.hashes));
    this.lastKnownHashes = Object.fromEntries(
      stored.filter((entry): entry is [string, string] => /^[0-9a-f]+$/.test(`${entry[1]}`)),
    );
  }

  /** Loads what these settings use, and forgets the rest. */
  loadFor({ repos, sharedServers }: Settings): void {
    const owners = [...repos, { name: undefined, servers: sharedServers }];
    this.current = new Map(
      owners.flatMap(({ name, servers }) => servers.map((server) => [placeOf(name, server), server.hash])),
    );
    const hashes = new Set([...this.current].flatMap(([place, hash]) => [hash, this.lastKnownHashes[place] ?? hash]));
    this.byHash = new Map([...hashes].map((hash) => [hash, this.byHash.get(hash) ?? this.read(hash)]));
    this.savePlaces();
  }

  /** Undefined for a definition that has never run. */
  known({ hash }: ServerSpec): Offer | undefined {
    return this.byHash.get(hash)?.offer;
  }

  /** What to list for a server in this repository. */
  listed(repo: string | undefined, server: ServerSpec): Offer | undefined {
    const place = placeOf(repo, server);
    const stored = this.byHash.get(server.hash) ?? this.byHash.get(this.standInFor(place, server));
    return stored?.exceptions[place] ?? stored?.offer;
  }

  /** `repo` is that of the worker in which the server ran. */
  put(repo: string | undefined, { id, hash }: Pick<ServerSpec, "id" | "hash">, reported: Offer): void {
    const place = `${repo ?? ""}:${id}`;
    if (this.current.get(place) !== hash) return;
    const before = this.byHash.get(hash);
    const { lacksPromptList, ...offer } = reported;
    if (lacksPromptList) offer.prompts = (before?.exceptions[place] ?? before?.offer)?.prompts ?? [];
    const isSource = !before || before.source === place || this.current.get(before.source) !== hash;
    const usual = isSource ? offer : before.offer;
    const exceptions = Object.entries({ ...before?.exceptions, [place]: offer }).filter(
      ([other, theirs]) => this.current.get(other) === hash && !isDeepStrictEqual(theirs, usual),
    );
    const after = {
      offer: usual,
      source: isSource ? place : before.source,
      exceptions: Object.fromEntries(exceptions),
    };
    if (isDeepStrictEqual(after, before)) return;
    this.byHash.set(hash, after);
    this.save(hash, after);
    this.savePlaces();
    this.emit("changed");
  }

  async pruneUnused(): Promise<void> {
    for (const name of await readdir(this.folder)) {
      const [file, key] = [join(this.folder, name), name.replace(/\.json$/, "")];
      if (key === PLACES || this.byHash.has(key)) continue;
      if (Date.now() - (await stat(file)).mtimeMs > KEEP_UNUSED_MS) await rm(file);
    }
  }

  /**
   * The definition whose tools are listed until this one has run. A repository's version of a shared server borrows
   * that server's, or its calls would go there.
   */
  private standInFor(place: string, { name }: ServerSpec): string {
    return this.lastKnownHashes[place] ?? this.lastKnownHashes[`:${name}`] ?? "";
  }

  private savePlaces(): void {
    const hashes: Record<string, string> = {};
    for (const [place, hash] of this.current) {
      const stored = this.byHash.get(hash) ? hash : this.lastKnownHashes[place];
      if (stored) hashes[place] = stored;
    }
    if (!isDeepStrictEqual(hashes, this.lastKnownHashes)) this.save(PLACES, { hashes });
    this.lastKnownHashes = hashes;
  }

  /** A damaged file counts as none, and is discovered again. */
  private read(hash: string): StoredOffers | undefined {
    const stored = this.file<StoredOffers>(hash).read();
    const isValid = (offer?: Offer) =>
      Array.isArray(offer?.tools) && Array.isArray(offer.prompts) && offer.capabilities;
    return stored?.exceptions && [stored.offer, ...Object.values(stored.exceptions)].every(isValid)
      ? stored
      : undefined;
  }

  private save(name: string, content: object): void {
    try {
      this.file(name).write(content);
    } catch (error) {
      this.log.warn(`Cannot save to the catalog in ${this.folder}: ${messageOf(error)}`);
    }
  }

  private file<T extends object>(name: string): StateFile<T> {
    return new StateFile(join(this.folder, `${name}.json`), 1, { fsync: false });
  }
}

/** A server's place in the config: the repository whose worker runs it, if any, and its id there. */
function placeOf(repo: string | undefined, { id, isGlobal }: ServerSpec): string {
  return `${isGlobal ? "" : (repo ?? "")}:${id}`;
}
