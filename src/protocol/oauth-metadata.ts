// Reads what a server and its OAuth provider publish.
import {
  type AuthorizationServerMetadata,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  type FetchLike,
} from "@modelcontextprotocol/client";
import { type Fields, fieldsOf } from "./messages.js";

export type ProviderMetadata = AuthorizationServerMetadata & { revocation_endpoint?: string };

/** The members of a JSON object, or none for another text. Providers write null or "" for one that is not set. */
export function givenFields(text: string): Fields {
  try {
    const members = Object.entries(fieldsOf(JSON.parse(text)));
    return Object.fromEntries(members.filter(([, value]) => value !== null && value !== ""));
  } catch {
    return {};
  }
}

export function textIn(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function readResourceMetadata(url: string, resourceMetadataUrl: string | undefined, fetch: FetchLike) {
  return discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, withGivenFields(fetch));
}

/** Its `issuer` is left for the caller to check. */
export async function readProviderMetadata(address: string, fetch: FetchLike): Promise<ProviderMetadata | undefined> {
  // The SDK drops this member from an OpenID document.
  let revocation_endpoint: string | undefined;
  const fetchFn = withGivenFields(fetch, (document) => {
    revocation_endpoint = textIn(document.revocation_endpoint);
  });
  const metadata = await discoverAuthorizationServerMetadata(address, { fetchFn, skipIssuerValidation: true });
  return metadata && { ...metadata, revocation_endpoint };
}

/** A page that a site shows at every address counts as missing, so that the next address is tried. */
function withGivenFields(fetch: FetchLike, onDocument?: (document: Fields) => void): FetchLike {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (!response.ok) return response;
    const document = givenFields(await response.text());
    onDocument?.(document);
    return Response.json(document, { status: Object.keys(document).length > 0 ? 200 : 404 });
  };
}
