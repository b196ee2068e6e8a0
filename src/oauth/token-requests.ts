// The requests that carry a code or a token to the provider. The SDK's would fail a whole answer over a member that
// nobody needs, and so lose a rotated token. They also hide the HTTP status, which tells a refusal from an outage.
import { selectClientAuthMethod } from "@modelcontextprotocol/client";
import { isSecureUrl } from "../config/entry/oauth.js";
import { quoteRemote } from "../logging/quote.js";
import type { Fields } from "../protocol/messages.js";
import { givenFields, textIn } from "../protocol/oauth-metadata.js";
import { Failure } from "../util/failure.js";
import { type Grant, scopeUnion, type Tokens } from "./login-store.js";
import type { LoginTarget } from "./login-target.js";
import { fetchWithinOrigin, type NetworkSettings, Unreachable, withFetch } from "./provider-fetch.js";
import { quoteOAuthError, withResourceHint } from "./provider-text.js";

const MAX_REFRESH_MARGIN_MS = 60_000;
/** Besides every 5xx. A network's own sign-in page answers with the redirects, and a proxy with 407. */
const TEMPORARY_STATUSES = [302, 303, 307, 407, 408, 425, 429];
const TEMPORARY_ERRORS = ["server_error", "temporarily_unavailable", "too_many_requests", "slow_down"];

/** The provider turned the request down, and would again. `code` is empty if it gave none. */
export class TokenRefusal extends Failure {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

type Caller = NetworkSettings & Partial<Pick<LoginTarget, "oauth">>;
type Registration = Pick<Grant, "provider" | "client">;
type Form = Record<string, string | undefined>;

/** `request.scope` is what the user was asked for. */
export async function redeemCode(
  target: LoginTarget,
  request: Omit<Grant, "id" | "tokens">,
  code: { code: string; code_verifier: string; redirect_uri: string },
): Promise<Pick<Grant, "tokens" | "scope">> {
  const form = { grant_type: "authorization_code", ...code, resource: request.resource };
  const { tokens, scope } = await requestTokens(target, request, form);
  // Providers list only the access token's scopes, and a refresh without this one may get no new refresh token.
  const offline = scopeUnion(request.scope).filter((one) => one === "offline_access");
  return { tokens, scope: scope ? scopeUnion(scope, offline).join(" ") : request.scope };
}

/**
 * Entra needs `scope`, and Salesforce refuses it. A request that is refused as malformed has not spent the token.
 * https://github.com/modelcontextprotocol/typescript-sdk/issues/2718
 * https://github.com/danny-avila/LibreChat/pull/13412
 */
export async function redeemRefreshToken(target: LoginTarget, grant: Grant): Promise<Tokens> {
  const resource = target.oauth.resource === false ? undefined : grant.resource;
  const form = { grant_type: "refresh_token", refresh_token: grant.tokens.refreshToken, resource };
  const { tokens } = await requestTokens(target, grant, { ...form, scope: grant.scope }).catch((error) => {
    const mayBeScope = error instanceof TokenRefusal && /^invalid_request|scope/i.test(error.message);
    if (!grant.scope || !mayBeScope) throw error;
    return requestTokens(target, grant, form);
  });
  return tokens;
}

/** Revokes both tokens as RFC 7009 says. */
export async function revokeGrant(caller: Caller, grant: Grant): Promise<void> {
  const endpoint = grant.provider.revocation_endpoint;
  if (!endpoint || !isSecureUrl(endpoint)) throw new Failure("it offers no way to revoke them");
  const revoke = (token: string, token_type_hint: string) => post(caller, grant, endpoint, { token, token_type_hint });
  const { refreshToken, accessToken } = grant.tokens;
  const refreshAnswer = refreshToken === undefined ? undefined : await revoke(refreshToken, "refresh_token");
  const accessAnswer = await revoke(accessToken, "access_token");
  // Many providers cannot revoke an access token. It runs out by itself.
  const { ok, status } = (refreshAnswer ?? accessAnswer).response;
  if (!ok) throw new Failure(`${new URL(endpoint).origin} answered HTTP ${status}`);
}

/** Returns the answer with the secrets that it may repeat. */
async function post(caller: Caller, { provider, client }: Registration, endpoint: string, form: Form) {
  const { client_id } = client;
  const client_secret = caller.oauth?.clientSecret ?? client.client_secret;
  const methods = provider.token_endpoint_auth_methods_supported ?? [];
  const method = client_secret ? selectClientAuthMethod({ ...client, client_secret }, methods) : "none";
  const basic = Buffer.from(`${client_id}:${client_secret}`).toString("base64");
  const headers = new Headers({ accept: "application/json", "content-type": "application/x-www-form-urlencoded" });
  const body = new URLSearchParams();
  if (method === "client_secret_basic") headers.set("authorization", `Basic ${basic}`);
  else body.set("client_id", client_id);
  const fields = method === "client_secret_post" ? { ...form, client_secret } : form;
  for (const [name, value] of Object.entries(fields)) if (value) body.set(name, value);

  const secrets = [form.code, form.refresh_token, client_secret, basic, ...Object.values(caller.headers)];
  return withFetch(caller, async (fetch) => {
    const response = await fetchWithinOrigin(fetch, endpoint, { method: "POST", headers, body });
    return { response, text: await response.text(), secrets };
  });
}

/** Throws a `TokenRefusal` or an `Unreachable`. */
async function requestTokens(caller: Caller, grant: Registration & Partial<Grant>, form: Form) {
  const requestedAt = Date.now();
  const endpoint = grant.provider.token_endpoint;
  const { response, text, secrets } = await post(caller, grant, endpoint, form);
  const answer = givenFields(text);
  if (response.ok && answer.access_token) {
    return { tokens: tokensFrom(answer, requestedAt, form.refresh_token), scope: textIn(answer.scope) };
  }
  const { status } = response;
  const answered = `${new URL(endpoint).origin} answered HTTP ${status} without a token`;
  // Whatever the body of such an answer claims, the provider is only unwell. A success is not quoted: it may hold tokens.
  if (status >= 500 || TEMPORARY_STATUSES.includes(status) || (response.ok && !answer.error)) {
    throw new Unreachable(answered);
  }
  const code = textIn(answer.error) ?? "";
  const hidden = [...secrets, grant.tokens?.accessToken];
  const message = code
    ? quoteOAuthError(code, textIn(answer.error_description), hidden)
    : quoteRemote(`HTTP ${status} ${text}`, hidden);
  if (TEMPORARY_ERRORS.includes(code)) throw new Unreachable(message);
  throw new TokenRefusal(code, withResourceHint(message, form.resource));
}

/** A provider that does not rotate refresh tokens sends none with a refresh. */
function tokensFrom(answer: Fields, requestedAt: number, earlierRefreshToken?: string): Tokens {
  const accessToken = textIn(answer.access_token) ?? "";
  if (!/^[\x20-\x7e]+$/.test(accessToken)) throw new Unreachable("the provider sent a token that no header can hold");
  const tokens = { accessToken, refreshToken: textIn(answer.refresh_token) ?? earlierRefreshToken };
  const lifetimeMs = Number(answer.expires_in) * 1000;
  if (!Number.isFinite(lifetimeMs) || lifetimeMs <= 0) return tokens;
  const expiresAt = requestedAt + lifetimeMs;
  return { ...tokens, expiresAt, refreshAt: expiresAt - Math.min(lifetimeMs / 2, MAX_REFRESH_MARGIN_MS) };
}
