import { extractWWWAuthenticateParams, type FetchLike } from "@modelcontextprotocol/client";
import { NotDelivered } from "../../../src/protocol/errors.js";
import type { LoginNeed, LoginRef, TokenAnswer } from "../../../src/protocol/logins.js";
import { readProviderMetadata, readResourceMetadata } from "../../../src/protocol/oauth-metadata.js";
import { clip } from "../../../src/util/wording.js";
import { currentToken, lastToken, requestToken, tokenIn } from "../login/access-tokens.js";
import { LoginFailure, LoginRequired } from "../login/login-failure.js";
import { RefusedResponse } from "./refused-response.js";

/** With the cached token, with a newer one that the master had, and with one that it refreshed. */
const MAX_ATTEMPTS = 3;
/** After a server has refused a token that was just issued, its 401s cause no refresh for this long. */
const REFRESH_PAUSE_MS = 30_000;
const DISCOVERY_TIMEOUT_MS = 5000;
const MAX_SHOWN_SCOPE_LENGTH = 200;

/** By login id. */
const refreshPausedUntil = new Map<string, number>();

/**
 * Adds a login's token to the requests of one server, and repeats a request that the server turned away if there is a
 * better token. A server that answers 401 or 403 has not acted on the request.
 */
export function withLogin(send: FetchLike, login: LoginRef, serverUrl: URL): FetchLike {
  return async (url, init = {}) => {
    if (new URL(url).origin !== serverUrl.origin) return send(url, init);
    // Ending a session is not worth a refresh, least of all while the gateway stops.
    if (init.method === "DELETE") return send(url, withToken(init, lastToken(login.id)));

    let answer = await currentToken(login);
    let wasRefreshed = false;
    for (let attempt = 1; ; attempt++) {
      if (answer.kind === "unavailable") throw new LoginFailure(answer.reason);
      const token = tokenIn(answer);
      const response = await send(url, withToken(init, token));
      if (!(response instanceof RefusedResponse && response.isDenial)) {
        if (response.ok) refreshPausedUntil.delete(login.id);
        return response;
      }

      if (wasRefreshed && response.status === 401) refreshPausedUntil.set(login.id, Date.now() + REFRESH_PAUSE_MS);
      const mayRefresh = response.status === 401 && Date.now() >= (refreshPausedUntil.get(login.id) ?? 0);
      if (attempt < MAX_ATTEMPTS) answer = await requestToken(login, mayRefresh ? token : undefined);
      wasRefreshed = answer.kind === "token" && answer.isRefreshed;
      if (answer.kind === "unavailable" || (answer.kind === "token" && answer.accessToken !== token)) continue;

      const need = await loginNeed(response, answer, () => login.isConfigured || publishesOAuth(serverUrl, send));
      if (need) throw new LoginRequired(login, need, token, response.reason);
      if (token && !response.reason)
        throw new NotDelivered("answered HTTP 403: it does not allow this to the account that is logged in");
      return response;
    }
  };
}

/** Redirects are left to the SDK, which follows only those within the origin. */
function withToken(init: RequestInit, token: string | undefined): RequestInit {
  if (token === undefined) return init;
  const headers = new Headers(init.headers);
  headers.set("authorization", `Bearer ${token}`);
  return { ...init, headers, redirect: "manual" };
}

/** Undefined for a refusal that a login would not mend. */
async function loginNeed(
  response: Response,
  answer: Exclude<TokenAnswer, { kind: "unavailable" }>,
  offersOAuth: () => boolean | Promise<boolean>,
): Promise<LoginNeed | undefined> {
  const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  const challenge = { scope, resourceMetadataUrl: resourceMetadataUrl?.href };
  const answered = `answered HTTP ${response.status}`;
  if (answer.kind === "none") {
    const takesLogin = answer.reason || resourceMetadataUrl || (response.status === 401 && (await offersOAuth()));
    return takesLogin ? { ...challenge, reason: answer.reason ?? `${answered}: it needs an OAuth login` } : undefined;
  }
  if (error === "insufficient_scope") {
    const lacking = scope ? `the scope "${clip(scope, MAX_SHOWN_SCOPE_LENGTH)}"` : "a scope";
    return { ...challenge, isStepUp: true, reason: `${answered}: it needs ${lacking}, which its login lacks` };
  }
  return response.status === 401 ? { ...challenge, reason: `${answered}: it refused its login's token` } : undefined;
}

/** Tells a server that names no metadata in its 401 from one that only takes an API key. */
async function publishesOAuth(serverUrl: URL, send: FetchLike): Promise<boolean> {
  const signal = AbortSignal.timeout(DISCOVERY_TIMEOUT_MS);
  const fetchFn: FetchLike = (url, init) => send(url, { ...init, signal });
  const metadata = await readResourceMetadata(serverUrl.href, undefined, fetchFn)
    .catch(() => readProviderMetadata(serverUrl.origin, fetchFn))
    .catch(() => undefined);
  return metadata !== undefined;
}
