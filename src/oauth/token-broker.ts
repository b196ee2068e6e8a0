import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Settings } from "../config/settings.js";
import type { Logger } from "../logging/log.js";
import type { Redactor } from "../logging/redactor.js";
import type { SecretSource } from "../protocol/launch-variables.js";
import type { LoginNeed, TokenAnswer } from "../protocol/logins.js";
import { messageOf } from "../util/failure.js";
import { importIsolated } from "../util/running-package.js";
import { settlesWithin } from "../util/waiting.js";
import {
  asTrusted,
  canRevokeAlone,
  type Grant,
  type LoginRecord,
  type LoginStore,
  scopeUnion,
  secretsOf,
  type Tokens,
} from "./login-store.js";
import { type LoginTarget, loginTargets, targetWithSecrets } from "./login-target.js";
import type * as TokenRequests from "./token-requests.js";

/** How long a request waits for a refresh while its token is still good, and then how long it uses that token. */
const EARLY_REFRESH_WAIT_MS = 1000;
/** How long it waits without a good token. Less than a server has to start, so that the error names the provider. */
const REFRESH_WAIT_MS = 20_000;
/** A failed refresh holds the next one back this long, so that many agents do not flood a provider that is down. */
const RETRY_PAUSE_MS = 500;

/**
 * Gives workers their access tokens. It alone redeems refresh tokens, one at a time for each grant, because a
 * provider that rotates them revokes the grant when one is used twice.
 * https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization/security-considerations#token-theft
 */
export class TokenBroker {
  /** By grant id. Each resolves with what to answer if the refresh failed. */
  private readonly refreshes = new Map<string, Promise<TokenAnswer | undefined>>();
  /** By login id: a refreshed grant that is not on disk yet. The file's refresh token is spent. */
  private readonly unsaved = new Map<string, Grant>();
  /** By login id, on the clock of `performance.now`. */
  private readonly retryAt = new Map<string, number>();
  private isClosed = false;

  constructor(
    private readonly store: LoginStore,
    private readonly settings: () => Settings,
    private readonly secretOf: SecretSource,
    private readonly redactor: Redactor,
    private readonly log: Logger,
  ) {}

  /** Never rejects. `refusedToken` is one that the server answered with a 401. */
  accessToken(id: string, refusedToken?: string): Promise<TokenAnswer> {
    return this.findToken(id, refusedToken).catch((error) => ({
      kind: "unavailable",
      reason: `cannot use its login: ${messageOf(error)}`,
    }));
  }

  private async findToken(id: string, refusedToken?: string): Promise<TokenAnswer> {
    if (this.unsaved.has(id)) await this.save(id);
    const { grant, need } = this.read(id) ?? {};
    if (!grant) return { kind: "none", reason: need?.reason };
    const { accessToken, refreshToken, refreshAt = Number.POSITIVE_INFINITY } = grant.tokens;
    const isRefused = accessToken === refusedToken;
    // Without a refresh token, it is for the server to say whether the token has run out.
    if (!refreshToken) return { kind: "token", accessToken, isRefreshed: false };
    if (!isRefused && Date.now() < refreshAt) return tokenAnswer(grant.tokens, false);

    const isStillGood = () => !isRefused && Date.now() < (grant.tokens.expiresAt ?? 0);
    const refresh = this.refreshOnce(id, grant);
    let isSettled = await settlesWithin(EARLY_REFRESH_WAIT_MS, refresh);
    if (!isSettled && !isStillGood()) isSettled = await settlesWithin(REFRESH_WAIT_MS, refresh);
    const failure = isSettled ? await refresh : unavailable("its provider has not answered yet");

    // The user may have logged in or out meanwhile.
    const now = this.read(id);
    if (!now?.grant) return { kind: "none", reason: now?.need?.reason };
    const isSameGrant = now.grant.id === grant.id;
    if (!failure || !isSameGrant) return tokenAnswer(now.grant.tokens, isSameGrant);
    return isStillGood()
      ? { kind: "token", accessToken, useForMs: EARLY_REFRESH_WAIT_MS, isRefreshed: false }
      : failure;
  }

  /** Remembers that a server needs a login, for `status`, `doctor` and the next `login`, or that it no longer does. */
  async recordOutcome(id: string, need?: LoginNeed, token?: string): Promise<void> {
    const target = loginTargets(this.settings()).get(id);
    if (!target) return;
    const change = (record?: LoginRecord) => {
      const current = this.withUnsaved(id, record)?.grant?.tokens.accessToken;
      // A login, refresh or logout may have overtaken the worker's report.
      const isAboutOldToken = need && !need.isStepUp && current !== undefined && current !== token;
      const isFromBeforeLogout = !need && current === undefined && token !== undefined;
      if (isAboutOldToken || isFromBeforeLogout || isDeepStrictEqual(record?.need, need)) return record;
      const stepUpScopes = scopeUnion(record?.stepUpScopes, need?.isStepUp ? need.scope : undefined);
      return { ...record, server: target.name, need, stepUpScopes };
    };
    try {
      if (need || this.store.read(id)?.need) await this.store.update(id, change);
    } catch (error) {
      this.warnUnsaved(target.name, error);
    }
  }

  get isRefreshing(): boolean {
    return this.refreshes.size > 0;
  }

  /** Starts no more refreshes, and resolves when those under way are stored. One that is cut off loses its login. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.refreshes.values(), ...[...this.unsaved.keys()].map((id) => this.save(id))]);
  }

  private read(id: string): LoginRecord | undefined {
    const record = this.withUnsaved(id, this.store.read(id));
    const target = loginTargets(this.settings()).get(id);
    if (record?.grant) this.redactor.learnShortLived(id, secretsOf(record.grant));
    return target ? asTrusted(record, target) : record;
  }

  private withUnsaved(id: string, record?: LoginRecord): LoginRecord | undefined {
    const grant = this.unsaved.get(id);
    return grant && record?.grant?.id === grant.id ? { ...record, grant } : record;
  }

  private refreshOnce(id: string, grant: Grant): Promise<TokenAnswer | undefined> {
    const running = this.refreshes.get(grant.id);
    if (running) return running;
    const target = loginTargets(this.settings()).get(id);
    if (!target) return Promise.resolve(unavailable("its entry has changed"));
    if (this.isClosed) return Promise.resolve(unavailable("the gateway is stopping"));
    const refresh = targetWithSecrets(target, this.secretOf)
      .then((filled) => this.refresh(filled, grant))
      .catch((error) => {
        this.log.warn({ server: target.name }, `Could not refresh the login of "${target.name}": ${messageOf(error)}`);
        return unavailable(messageOf(error));
      })
      .finally(() => this.refreshes.delete(grant.id));
    this.refreshes.set(grant.id, refresh);
    return refresh;
  }

  private async refresh(target: LoginTarget, grant: Grant): Promise<TokenAnswer | undefined> {
    // Loaded here, so that an idle master does without the SDK's client and undici.
    const requests = await importIsolated<typeof TokenRequests>("./token-requests.js", import.meta.url);
    const { redeemRefreshToken, revokeGrant, TokenRefusal } = requests;
    const pauseMs = (this.retryAt.get(target.id) ?? 0) - performance.now();
    if (pauseMs > 0) await sleep(pauseMs);
    if (!this.unsaved.has(target.id)) this.store.ensureRoom(target.id);
    let refreshed: Grant;
    try {
      refreshed = { ...grant, tokens: await redeemRefreshToken(target, grant) };
    } catch (error) {
      this.retryAt.set(target.id, performance.now() + RETRY_PAUSE_MS);
      if (!(error instanceof TokenRefusal)) throw error;
      return this.onRefusal(target, grant, error.code, error.message);
    }
    this.log.debug({ server: target.name }, `Refreshed the login of "${target.name}"`);
    this.unsaved.set(target.id, refreshed);
    await this.save(target.id);
    // A logout or a login during the refresh could revoke only the tokens that these replace.
    const isOver = !this.unsaved.has(target.id) && canRevokeAlone(refreshed, this.store.read(target.id)?.grant);
    if (!isOver) return undefined;
    await revokeGrant(target, refreshed).catch((error) => {
      const problem = `The provider of "${target.name}" has not revoked its replaced tokens: ${messageOf(error)}`;
      this.log.warn({ server: target.name }, problem);
    });
    return undefined;
  }

  /** Only `invalid_grant` says that the tokens are worthless. Another refusal, such as of a client secret, can be mended. */
  private async onRefusal(target: LoginTarget, grant: Grant, code: string, message: string): Promise<TokenAnswer> {
    const reason = `needs a new login, since its provider refused to refresh the last one: ${message}`;
    this.log.warn({ server: target.name }, `Server "${target.name}" ${reason}`);
    const change = (record?: LoginRecord) => {
      if (record?.grant?.id !== grant.id) return record;
      return { ...record, grant: code === "invalid_grant" ? undefined : grant, need: { reason } };
    };
    await this.store.update(target.id, change).catch((error) => this.warnUnsaved(target.name, error));
    return { kind: "none", reason };
  }

  /** A grant that cannot be stored stays in memory, and each later request tries again. */
  private async save(id: string): Promise<void> {
    const grant = this.unsaved.get(id);
    try {
      await this.store.update(id, (record) => this.withUnsaved(id, record));
      if (this.unsaved.get(id) === grant) this.unsaved.delete(id);
    } catch (error) {
      this.warnUnsaved(loginTargets(this.settings()).get(id)?.name ?? id, error);
    }
  }

  private warnUnsaved(server: string, error: unknown): void {
    this.log.warn({ server }, `Could not store the login of "${server}" in ${this.store.folder}: ${messageOf(error)}`);
  }
}

function tokenAnswer({ accessToken, refreshAt }: Tokens, isRefreshed: boolean): TokenAnswer {
  const useForMs = refreshAt === undefined ? undefined : refreshAt - Date.now();
  return { kind: "token", accessToken, useForMs, isRefreshed };
}

function unavailable(cause: string): TokenAnswer {
  return {
    kind: "unavailable",
    reason: `could not refresh its login: ${cause}. The login is kept, so try again later`,
  };
}
