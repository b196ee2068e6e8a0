import { type Fields, fieldsOf, isFields } from "../../protocol/messages.js";

/** Our keys under `oauth`, by their names in any client, in lower case and without underscores. */
const OWN_KEYS = new Map([
  ["clientid", "clientId"],
  ["clientsecret", "clientSecret"],
  ["clientmetadataurl", "clientMetadataUrl"],
  ["scope", "scopes"],
  ["scopes", "scopes"],
  ["redirecturi", "redirectUri"],
  ["callbackurl", "redirectUri"],
  ["issuer", "issuer"],
  ["resource", "resource"],
  ["authorizationparams", "authorizationParams"],
]);

export interface ClientOAuth {
  /** Our `oauth` key. */
  own: Fields | false;
  /** The settings that repomux has no use for, as they were written. */
  other: Fields;
}

/** Reads a client's OAuth settings. Undefined for a value of the wrong type. */
export function readClientOAuth(written: unknown): ClientOAuth | undefined {
  if (written === false) return { own: false, other: {} };
  if (!isFields(written) && written !== true && written !== null) return undefined;
  const own: Fields = {};
  const other: Fields = {};
  for (const [key, value] of Object.entries(fieldsOf(written))) {
    const name = key.toLowerCase().replaceAll("_", "");
    const ownKey = OWN_KEYS.get(name);
    if (value === null || name === "enabled") continue;
    if (ownKey) own[ownKey] = value;
    // Claude Code's address for that port is the one that the provider has on file.
    else if (name === "callbackport") own.redirectUri ??= `http://localhost:${value}/callback`;
    else other[key] = value;
  }
  return { own, other };
}
