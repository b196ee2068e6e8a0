import { LRUCache } from "lru-cache";
import type { Logger } from "../../logging/log.js";
import { type StateFile, stateFile } from "../../state/state-files.js";
import { Coalescer } from "../../util/coalescer.js";

interface Preferences {
  logLevel?: string;
  /** The resources that the client has subscribed to. */
  uris?: string[];
}

const MAX_SESSIONS = 2000;
const MAX_CHARACTERS = 8 * 1024 * 1024;

/** What older clients have asked of their sessions. A session outlives the gateway, so its client never asks again. */
export class SessionPreferences {
  /** By the session's nonce. */
  private readonly bySession = new LRUCache<string, Preferences>({
    max: MAX_SESSIONS,
    maxSize: MAX_CHARACTERS,
    sizeCalculation: (preferences) => JSON.stringify(preferences).length,
  });
  private readonly saves = new Coalescer();
  private readonly file: StateFile<{ sessions: [string, Preferences][] }>;

  constructor(
    stateDir: string,
    private readonly log: Logger,
  ) {
    this.file = stateFile(stateDir, "sessions.json", { fsync: false });
    for (const [nonce, preferences] of this.file.read()?.sessions ?? []) this.bySession.set(nonce, preferences);
  }

  of(nonce: string): Preferences {
    return this.bySession.get(nonce) ?? {};
  }

  update(nonce: string, changes: Preferences): void {
    this.bySession.set(nonce, { ...this.of(nonce), ...changes });
    this.save();
  }

  forget(nonce: string): void {
    if (this.bySession.delete(nonce)) this.save();
  }

  private save(): void {
    this.saves.schedule("", () =>
      this.file.writeOrWarn({ sessions: [...this.bySession.entries()].reverse() }, this.log),
    );
  }
}
