// Finds a server's provider, and the client to log in as.
import { checkResourceAllowed, type FetchLike } from "@modelcontextprotocol/client";
import { isLoopbackUrl, isSecureUrl } from "../config/entry/oauth.js";
import { quoteRemote } from "../logging/quote.js";
import { asText } from "../protocol/messages.js";
import {
  givenFields,
  type ProviderMetadata,
  readProviderMetadata,
  readResourceMetadata,
  textIn,
} from "../protocol/oauth-metadata.js";
import { Failure, messageOf } from "../util/failure.js";
import { VERSION } from "../util/installation.js";
import { type Grant, isAddressOf } from "./login-store.js";
import type { LoginTarget } from "./login-target.js";
import { fetchWithinOrigin, Unreachable } from "./provider-fetch.js";

export interface Discovery {
  provider: ProviderMetadata;
  /** Where the provider is, if its issuer says otherwise. */
  address?: string;
  /** What the tokens are to be issued for, unless the entry turns that off. */
  resource?: string;
  /** The scopes that the server publishes. */
  scopes?: string[];
}

export async function discover(
  { url, oauth }: LoginTarget,
  resourceMetadataUrl: string | undefined,
  fetch: FetchLike,
): Promise<Discovery> {
  const published = await readResourceMetadata(url, resourceMetadataUrl, fetch).catch((error) => {
    if (error instanceof Unreachable) throw error;
    // A server of revision 2025-03-26 publishes none, and is its own provider.
    // https://modelcontextprotocol.io/specification/2025-03-26/basic/authorization#authorization-base-url
    return undefined;
  });
  const { origin, pathname } = new URL(url);
  // The query is left out, since it may hold a key that is not for the provider.
  const resource = published?.resource ?? `${origin}${pathname === "/" ? "" : pathname}`;
  if (!oauth.resource && !checkResourceAllowed({ requestedResource: url, configuredResource: resource })) {
    throw new Failure(
      `it asks for a token for another address, ${quoteRemote(resource)}. ` +
        'If you trust that address, make it the "url" of the entry, or its "oauth.resource"',
    );
  }
  const listed = published?.authorization_servers ?? [];
  const address = listed.find((one) => isAddressOf(oauth.issuer, one)) ?? listed[0] ?? origin;
  const provider = await readProviderMetadata(address, fetch).catch((error) => {
    if (error instanceof Unreachable) throw error;
    throw new Failure(`the metadata of its provider cannot be read: ${quoteRemote(messageOf(error))}`);
  });
  if (!provider && published) throw new Failure("its provider publishes no OAuth metadata");
  if (!provider) throw new Failure('it offers no OAuth login. If it takes a token, put that in its entry\'s "headers"');
  checkIssuer(provider, address, oauth.issuer);
  checkProvider(provider);
  return {
    provider,
    address: isAddressOf(provider.issuer, address) ? undefined : address,
    resource: oauth.resource === false ? undefined : (oauth.resource ?? resource),
    scopes: published?.scopes_supported,
  };
}

/**
 * In the specification's order: a pre-registered client, a metadata document, dynamic registration.
 * Each login registers anew, since an earlier registration may name another port or fewer scopes, or be forgotten.
 */
export async function chooseClient(
  { oauth }: LoginTarget,
  provider: ProviderMetadata,
  request: { redirectUri: string; scope?: string },
  fetch: FetchLike,
): Promise<Grant["client"]> {
  if (oauth.clientId) return { client_id: oauth.clientId };
  if (oauth.clientMetadataUrl && provider.client_id_metadata_document_supported) {
    return { client_id: oauth.clientMetadataUrl };
  }
  const fix =
    'Register a client with the provider, and put its "clientId" and "redirectUri" under "oauth" in the entry';
  if (!provider.registration_endpoint) throw new Failure(`its provider admits only clients that it knows. ${fix}`);
  const methods = provider.token_endpoint_auth_methods_supported ?? [];
  const clientMetadata = {
    client_name: "repomux",
    software_version: VERSION,
    application_type: isLoopbackUrl(request.redirectUri) ? "native" : "web",
    redirect_uris: [request.redirectUri],
    grant_types: ["authorization_code", "refresh_token"].filter(
      (type) => provider.grant_types_supported?.includes(type) ?? true,
    ),
    response_types: ["code"],
    scope: request.scope,
    token_endpoint_auth_method:
      ["none", "client_secret_basic", "client_secret_post"].find((method) => methods.includes(method)) ?? "none",
  };
  // The SDK's `registerClient` fails over any odd member of the answer, of which only `client_id` is required.
  const response = await fetchWithinOrigin(fetch, provider.registration_endpoint, {
    method: "POST",
    headers: { accept: "application/json", "content-type": "application/json" },
    body: JSON.stringify(clientMetadata),
  });
  const text = await response.text();
  if (!response.ok) {
    const answer = quoteRemote(`HTTP ${response.status} ${text}`);
    if (response.status >= 500) throw new Failure(`its provider could not register repomux: ${answer}`);
    throw new Failure(`its provider refused to register repomux: ${answer}. ${fix}`);
  }
  const { client_id, client_secret, token_endpoint_auth_method } = givenFields(text);
  if (!client_id) throw new Failure(`its provider's registration has no "client_id". ${fix}`);
  return {
    client_id: asText(client_id),
    client_secret: textIn(client_secret),
    token_endpoint_auth_method: textIn(token_endpoint_auth_method),
  };
}

/** Metadata under another's name could send the user to that provider, and the code to its own (RFC 8414, section 3.3). */
function checkIssuer({ issuer, token_endpoint }: ProviderMetadata, address: string, expected?: string): void {
  if (expected ? isAddressOf(issuer, expected) : isAddressOf(issuer, address)) return;
  const [named, place] = [quoteRemote(issuer), quoteRemote(address)];
  throw new Failure(
    `the metadata of its provider at ${place} names another issuer, ${named}` +
      `${expected ? `, where "oauth.issuer" is ${expected}` : ""}. If you trust it, set "oauth.issuer" in the entry: ` +
      `"oauth": { "issuer": ${JSON.stringify(named)} }. That lets this server's provider speak for ${named}: your login ` +
      `there goes to ${quoteRemote(new URL(token_endpoint).origin)}, which could then act as you. Do so only if both are one provider's`,
  );
}

function checkProvider(provider: ProviderMetadata): void {
  const { authorization_endpoint, token_endpoint, registration_endpoint } = provider;
  // This also keeps a "file:" link, or one for another program, from the browser command.
  const insecure = [authorization_endpoint, token_endpoint, registration_endpoint].find(
    (endpoint) => endpoint !== undefined && !isSecureUrl(endpoint),
  );
  if (insecure) throw new Failure(`its provider has an endpoint that is not https: ${quoteRemote(insecure)}`);
  // Entra and Cognito take S256 without listing it.
  if (provider.code_challenge_methods_supported?.includes("S256") === false) {
    throw new Failure("its provider does not support PKCE with S256, which MCP requires");
  }
  if (!provider.response_types_supported.includes("code")) {
    throw new Failure("its provider does not offer the authorization code flow");
  }
}
