import { quoteRemote } from "../logging/quote.js";

/** An OAuth error response, as in "invalid_grant (the token was revoked)". */
export function quoteOAuthError(code: string, description?: string | null, secrets?: (string | undefined)[]): string {
  return quoteRemote(description && description !== code ? `${code} (${description})` : code, secrets);
}

/** Adds the fix to a quoted refusal of the `resource` that was sent. Not every provider uses RFC 8707's code for it. */
export function withResourceHint(refusal: string, resource: string | undefined): string {
  if (!resource || !/\binvalid_(target|resource)\b|^invalid_request\b.*\bresource\b/i.test(refusal)) return refusal;
  return `${refusal}. If it takes no "resource" parameter, set oauth.resource: false in the entry, as "oauth": { "resource": false }`;
}
