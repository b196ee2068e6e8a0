import { createHmac } from "node:crypto";
import type { Logger } from "../logging/log.js";
import { refusal } from "../protocol/errors.js";
import { type StateFile, stateFile } from "../state/state-files.js";
import { newSecret } from "../util/crypto.js";
import { messageOf } from "../util/failure.js";

export const LINK_MINUTES = 5;
const SESSION_LIFETIME_MS = 30 * 24 * 3600_000;
const MAX_GRANTS = 50;

interface Grant {
  /** The digest of the grant's secret. Only the link or the browser has the secret itself. */
  digest: string;
  expiresAt: number;
}

interface Link extends Grant {
  /** The digest of the session that the link was redeemed for. */
  redeemedFor?: string;
}

/** One-time links, and the browser sessions that they are traded for. Sessions outlive a restart; links do not. */
export class SignIns {
  private readonly file: StateFile<{ sessions: Grant[] }>;
  private sessions: Grant[];
  private links: Link[] = [];

  constructor(
    stateDir: string,
    readonly token: string,
    private readonly log: Pick<Logger, "warn">,
  ) {
    this.file = stateFile(stateDir, "dashboard.json");
    const stored = this.file.read()?.sessions;
    this.sessions = Array.isArray(stored) ? stored.filter((session) => typeof session?.digest === "string") : [];
  }

  newCode(): string {
    const code = newSecret();
    this.links = unexpired([...this.links, this.grant(code, LINK_MINUTES * 60_000)]);
    return code;
  }

  /** Returns a session. `oldSession` is the browser's earlier session, which ends. */
  redeem(code: string, oldSession: string): string {
    const link = this.find(this.links, code);
    const fix = 'Run "repomux dashboard" for a new one.';
    if (!link) throw refusal(401, `This sign-in link has expired. ${fix}`);
    if (link.redeemedFor === this.digestOf(oldSession)) return oldSession;
    if (link.redeemedFor) {
      // Someone may have seen the link and got there first, so neither keeps access.
      this.end(link.redeemedFor);
      throw refusal(401, `This sign-in link was already used, and whoever used it is now signed out. ${fix}`);
    }
    const session = newSecret();
    const grant = this.grant(session, SESSION_LIFETIME_MS);
    link.redeemedFor = grant.digest;
    this.sessions.push(grant);
    this.signOut(oldSession);
    return session;
  }

  isSignedIn(session: string): boolean {
    return this.find(this.sessions, session) !== undefined;
  }

  signOut(session: string): void {
    this.end(this.digestOf(session));
  }

  private end(digest: string): void {
    this.sessions = unexpired(this.sessions.filter((session) => session.digest !== digest));
    try {
      this.file.write({ sessions: this.sessions });
    } catch (error) {
      this.log.warn(`Dashboard sign-ins and sign-outs will not outlast a restart: ${messageOf(error)}`);
    }
  }

  private grant(secret: string, lifetimeMs: number): Grant {
    return { digest: this.digestOf(secret), expiresAt: Date.now() + lifetimeMs };
  }

  private find<G extends Grant>(grants: G[], secret: string): G | undefined {
    const wanted = this.digestOf(secret);
    return unexpired(grants).find(({ digest }) => digest === wanted);
  }

  /** The digest is keyed with the access token, so that changing the token signs every browser out. */
  private digestOf(secret: string): string {
    return createHmac("sha256", this.token).update(`dashboard:${secret}`).digest("base64url");
  }
}

function unexpired<G extends Grant>(grants: G[]): G[] {
  return grants.filter(({ expiresAt }) => expiresAt > Date.now()).slice(-MAX_GRANTS);
}
