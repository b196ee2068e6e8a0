// A worker's copies of the master's access tokens, by login id.
import type { LoginNeed, LoginRef, TokenAnswer } from "../../../src/protocol/logins.js";
import { askMaster, tellMaster } from "../../runtime/master-link.js";

/** Bounds how long a token is used if the news of a logout never comes. */
const MAX_CACHE_MS = 60_000;

interface CachedAnswer {
  answer: TokenAnswer;
  /** The answer may be another once the entry trusts another issuer. */
  issuer?: string;
  /** By the wall clock, which goes on while a laptop sleeps, as a token's life does. */
  useUntil: number;
  /** The master has been told that the server answers. */
  isSuccessReported?: boolean;
}

const cache = new Map<string, CachedAnswer>();

export function currentToken(login: LoginRef): TokenAnswer | Promise<TokenAnswer> {
  const cached = cache.get(login.id);
  return cached && cached.issuer === login.issuer && Date.now() < cached.useUntil ? cached.answer : requestToken(login);
}

/** Whatever its age. */
export function lastToken(login: string): string | undefined {
  return tokenIn(cache.get(login)?.answer);
}

export function tokenIn(answer?: TokenAnswer): string | undefined {
  return answer?.kind === "token" ? answer.accessToken : undefined;
}

/** With a `refusedToken`, the master refreshes it unless it has a newer one. */
export async function requestToken({ id: login, issuer }: LoginRef, refusedToken?: string): Promise<TokenAnswer> {
  const { answer } = await askMaster<"token">((requestId) => ({
    type: "token-request",
    requestId,
    login,
    refusedToken,
  }));
  const useForMs = Math.min((answer.kind === "token" ? answer.useForMs : undefined) ?? MAX_CACHE_MS, MAX_CACHE_MS);
  if (answer.kind === "unavailable") cache.delete(login);
  else cache.set(login, { answer, issuer, useUntil: Date.now() + useForMs });
  return answer;
}

export function forgetToken(login: string): void {
  cache.delete(login);
}

/** A request of the server's has failed for want of a login, with this token or with none. */
export function reportNeed(login: string, need: LoginNeed, token?: string): void {
  const cached = cache.get(login);
  if (cached) cached.isSuccessReported = false;
  tellMaster({ type: "login-outcome", login, need, token });
}

/** Called for every answered call, so the master hears of it only once for each token. */
export function reportSuccess(login: string): void {
  const cached = cache.get(login);
  if (!cached || cached.isSuccessReported) return;
  cached.isSuccessReported = true;
  tellMaster({ type: "login-outcome", login, token: tokenIn(cached.answer) });
}
