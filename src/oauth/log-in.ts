// The authorization code flow. It uses the SDK's steps but not its `auth`, which does not check `state`, and
// redeems refresh tokens, which only the master may do.
import { randomUUID } from "node:crypto";
import {
  IssuerMismatchError,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { quoteRemote } from "../logging/quote.js";
import type { ProviderMetadata } from "../protocol/oauth-metadata.js";
import { Failure } from "../util/failure.js";
import { settlesWithin } from "../util/waiting.js";
import { CallbackListener } from "./callback-listener.js";
import { chooseClient, type Discovery, discover } from "./discovery.js";
import { canRevokeAlone, type Grant, type LoginRecord, type LoginStore, scopeUnion } from "./login-store.js";
import type { LoginTarget } from "./login-target.js";
import { Unreachable, withFetch } from "./provider-fetch.js";
import { quoteOAuthError, withResourceHint } from "./provider-text.js";
import { type ProbeResult, probeServer } from "./server-probe.js";
import { redeemCode, TokenRefusal } from "./token-requests.js";

const ANSWER_TIMEOUT_MINUTES = 10;
/**
 * By issuer, what a provider needs before it issues a refresh token.
 * https://github.com/nicobailon/pi-mcp-adapter/issues/238
 */
const OFFLINE_PARAMS = new Map([["https://accounts.google.com", { access_type: "offline", prompt: "consent" }]]);

/** Brings the user to `link`. A rejection ends the login, and `accept` takes an address that the user pastes. */
export type PresentLink = (link: string, accept: (address: string) => boolean) => Promise<void>;

/**
 * Resolves once the server accepts the new token, with the grant that it replaces if that can be revoked alone.
 * A failure reads as "Could not log in: <message>".
 */
export async function logIn(
  target: LoginTarget,
  store: LoginStore,
  presentLink: PresentLink,
): Promise<Grant | undefined> {
  const record = store.read(target.id);
  const { challenge, discovery } = await withFetch(target, async (fetch) => {
    const challenge = await probeServer(target.url, undefined, fetch);
    const metadataUrl = challenge.resourceMetadataUrl?.href ?? record?.need?.resourceMetadataUrl;
    if (challenge.status >= 500) throw new Failure(`it answered HTTP ${challenge.status}`);
    return { challenge, discovery: await discover(target, metadataUrl, fetch) };
  });
  const { issuer } = discovery.provider;
  const { address } = discovery;
  // With "oauth.issuer", any provider can claim the old one's name, so its address counts too.
  const [home, place] = [record?.previous?.address ?? record?.previous?.issuer, address ?? issuer];
  if (target.oauth.clientId && home && home !== place) {
    throw new Failure(
      `its "oauth.clientId" belongs to ${quoteRemote(home)}, but it now names the provider ` +
        `${quoteRemote(place)}. Change "clientId", or log out first if the client moved with it`,
    );
  }

  const scopes = chooseScopes(target, discovery, challenge, record);
  const grant = await authorize(target, discovery, scopes, presentLink);
  const replaced = await verifyAndSave(
    target,
    store,
    { server: target.name, grant, previous: { issuer, address, scopes } },
    record,
  );
  return replaced && canRevokeAlone(replaced, grant) ? replaced : undefined;
}

/**
 * Earlier scopes are asked for again, or gaining one would lose the others.
 * https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization#step-up-authorization-flow
 */
function chooseScopes(
  target: LoginTarget,
  discovery: Discovery,
  challenge: ProbeResult,
  record?: LoginRecord,
): string[] {
  const { provider } = discovery;
  const earlier = record?.previous?.issuer === provider.issuer ? record.previous.scopes : [];
  const initial = challenge.scope ?? (record?.need?.isStepUp ? undefined : record?.need?.scope) ?? discovery.scopes;
  const base = target.oauth.scopes.length > 0 ? target.oauth.scopes : scopeUnion(earlier, initial);
  const scopes = scopeUnion(base, record?.stepUpScopes);
  // Some providers issue a refresh token only for this scope. On its own, it would replace their default scopes.
  // https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization#refresh-tokens
  const wantsOfflineAccess = scopes.length > 0 && provider.scopes_supported?.includes("offline_access");
  return wantsOfflineAccess ? scopeUnion(scopes, "offline_access") : scopes;
}

async function authorize(
  target: LoginTarget,
  { provider, resource }: Discovery,
  scopes: string[],
  presentLink: PresentLink,
): Promise<Grant> {
  const scope = scopes.join(" ") || undefined;
  const callback = new CallbackListener();
  try {
    const redirectUri = await callback.listen(target.oauth.redirectUri);
    const client = await withFetch(target, (fetch) => chooseClient(target, provider, { redirectUri, scope }, fetch));
    const { authorizationUrl, codeVerifier } = await startAuthorization(provider.issuer, {
      metadata: provider,
      clientInformation: client,
      redirectUrl: redirectUri,
      state: callback.state,
      scope,
      resource,
    });
    const params = { ...OFFLINE_PARAMS.get(provider.issuer), ...target.oauth.authorizationParams };
    for (const [name, value] of Object.entries(params)) authorizationUrl.searchParams.set(name, value);
    const presented = presentLink(authorizationUrl.href, (address) => callback.accept(address));
    const answer = Promise.race([callback.answer, presented.then(() => callback.answer)]);
    if (!(await settlesWithin(ANSWER_TIMEOUT_MINUTES * 60_000, answer))) {
      throw new Failure(`no answer came from the browser within ${ANSWER_TIMEOUT_MINUTES} minutes`);
    }
    const code = readCode(await answer, provider, resource);
    const request = { provider, client, resource, scope };
    const proof = { code, code_verifier: codeVerifier, redirect_uri: redirectUri };
    const granted = await redeemCode(target, request, proof).catch((error) => {
      throw error instanceof TokenRefusal ? new Failure(`its provider refused a token: ${error.message}`) : error;
    });
    return { id: randomUUID(), ...request, ...granted };
  } finally {
    callback.close();
  }
}

/** The issuer is checked first: nothing of an answer from another provider may be used, not even its error. */
function readCode(query: URLSearchParams, provider: ProviderMetadata, resource?: string): string {
  const iss = query.get("iss") ?? undefined;
  try {
    const issParameterSupported = provider.authorization_response_iss_parameter_supported === true;
    validateAuthorizationResponseIssuer({ iss, expectedIssuer: provider.issuer, issParameterSupported });
  } catch (error) {
    if (!(error instanceof IssuerMismatchError)) throw error;
    throw new Failure(`the answer does not name ${quoteRemote(provider.issuer)} as its issuer, so it was not used`);
  }
  const error = query.get("error");
  if (error) {
    const refusal = quoteOAuthError(error, query.get("error_description"));
    throw new Failure(`its provider answered ${withResourceHint(refusal, resource)}`);
  }
  const code = query.get("code");
  if (!code) throw new Failure("the provider's answer has no code");
  return code;
}

/** A token that the server refuses does not replace one that may still work. Returns the replaced grant. */
async function verifyAndSave(
  target: LoginTarget,
  store: LoginStore,
  login: LoginRecord & { grant: Grant },
  earlier?: LoginRecord,
): Promise<Grant | undefined> {
  const { accessToken } = login.grant.tokens;
  const save = (scope?: string) =>
    store.update(target.id, () => ({ ...login, stepUpScopes: scopeUnion(earlier?.stepUpScopes, scope) }));
  const result = await withFetch(target, (fetch) => probeServer(target.url, accessToken, fetch)).catch(
    async (error) => {
      if (!(error instanceof Unreachable)) throw error;
      await save();
      throw new Failure(`the new token is stored, but could not be tried: ${error.message}`);
    },
  );
  const { status, scope, error, errorDescription } = result;
  const answer = `HTTP ${status}${error ? `, ${quoteOAuthError(error, errorDescription, [accessToken])}` : ""}`;
  const lacksScope = status === 403 && error === "insufficient_scope";
  if ((status === 401 || status === 403) && !lacksScope) throw new Failure(`it refused the new token: ${answer}`);

  const before = await save(lacksScope ? scope : undefined);
  if (lacksScope) {
    const wasAskedFor = scopeUnion(scope).every((one) => login.previous?.scopes.includes(one));
    const advice = wasAskedFor ? "The provider did not grant that" : `Run "${target.command}" again to ask for it`;
    throw new Failure(`it needs ${scope ? `the scope "${quoteRemote(scope)}"` : "another scope"}. ${advice}`);
  }
  const isRedirectOrOutage = (status >= 300 && status < 400) || status >= 500;
  if (isRedirectOrOutage) throw new Failure(`the new token is stored, but the server answered ${answer}`);
  return before?.grant;
}
