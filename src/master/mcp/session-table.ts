import type { IncomingHttpHeaders } from "node:http";
import { LRUCache } from "lru-cache";
import { type RpcFailure, refusal } from "../../protocol/errors.js";
import { LEGACY_VERSIONS } from "../../protocol/messages.js";
import { withinProfile } from "../context/access.js";
import { Session, type SessionServices } from "./session.js";
import { mintSessionId, readSessionId } from "./session-id.js";

/** Most clients never end their sessions. One with a call or a stream is kept even past this number. */
const MAX_SESSIONS = 2000;
const MAX_ENDED_SESSIONS = 10_000;

/**
 * A bounded cache of sessions. The signed id is the session, and a lost entry is made again from it.
 * Each profile signs with a key of its own, so an id is useless with the token of another.
 */
export class SessionTable {
  /** Least recently used first. */
  private readonly sessions = new Map<string, Session>();
  /** The keys of ended sessions that have left the table. */
  private readonly ended = new LRUCache<string, true>({ max: MAX_ENDED_SESSIONS });

  constructor(
    private readonly signingKey: string,
    private readonly services: SessionServices,
  ) {}

  get all(): Iterable<Session> {
    return this.sessions.values();
  }

  create(profile: string, version: string, clientName: string, capabilities: unknown) {
    const id = mintSessionId(withinProfile(profile, this.signingKey), version, clientName, capabilities);
    return { id, session: this.restore(profile, id) };
  }

  /** Throws the HTTP refusal for a request without a good session. */
  find(profile: string, headers: IncomingHttpHeaders): Session {
    const { "mcp-session-id": id, "mcp-protocol-version": version } = headers;
    if (typeof id !== "string") throw refusal(400, 'The Mcp-Session-Id header is missing. Send "initialize" first.');
    if (version !== undefined && !LEGACY_VERSIONS.includes(String(version))) {
      const message = `Unsupported MCP-Protocol-Version. A session uses one of ${LEGACY_VERSIONS.join(", ")}.`;
      throw refusal(400, message, "unsupported_protocol");
    }
    const key = withinProfile(profile, id);
    const session = this.sessions.get(key) ?? (this.ended.has(key) ? undefined : this.restore(profile, id));
    if (!session || session.isEnded) throw unknownSession("This session has ended");
    this.sessions.delete(key);
    this.sessions.set(key, session);
    return session;
  }

  private restore(profile: string, id: string): Session {
    const claims = readSessionId(withinProfile(profile, this.signingKey), id);
    if (!claims) throw unknownSession("This session id is not from this gateway");
    this.makeRoom();
    const session = new Session(profile, claims, this.services);
    this.sessions.set(withinProfile(profile, id), session);
    return session;
  }

  private makeRoom(): void {
    for (const [key, session] of this.sessions) {
      if (this.sessions.size < MAX_SESSIONS) return;
      if (session.isBusy) continue;
      session.dropSubscriptions();
      this.sessions.delete(key);
      if (session.isEnded) this.ended.set(key, true);
    }
  }
}

function unknownSession(problem: string): RpcFailure {
  return refusal(404, `${problem}. Send "initialize" for a new one.`, "unknown_session");
}
