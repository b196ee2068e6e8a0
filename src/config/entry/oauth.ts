// The `oauth` key of a remote server's entry.
import { z } from "zod";
import type { LoginRef } from "../../protocol/logins.js";
import { digest } from "../../util/crypto.js";
import { shellWord } from "../../util/wording.js";
import { usesRepoVariables } from "../variables/variables.js";
import type { EntryExpander } from "./entry-expander.js";

/** These keep a login safe, or would replace those that do. Some have a key of their own. */
const RESERVED_PARAMS = new Map([
  ["client_id", "clientId"],
  ["client_secret", "clientSecret"],
  ["redirect_uri", "redirectUri"],
  ["resource", "resource"],
  ["scope", "scopes"],
  ...["state", "code_challenge", "code_challenge_method", "code_verifier"].map((name) => [name, ""] as const),
  ...["response_type", "response_mode", "request", "request_uri"].map((name) => [name, ""] as const),
]);

export const oauthSchema = z
  .union(
    [
      z.boolean(),
      z.object({
        clientId: z
          .union([z.string(), z.number()], "expected text")
          .transform(String)
          .optional()
          .describe("A client that you registered with the provider. Default: repomux registers itself."),
        clientSecret: z.string().optional(),
        clientMetadataUrl: z.string().optional().describe("The https address of a client ID metadata document."),
        scopes: z
          .union([z.array(z.string()), z.string()], "expected a list of scopes")
          .optional()
          .describe("Default: those that the server asks for."),
        redirectUri: z.string().optional().describe("Default: http://127.0.0.1:PORT/callback, on any free port."),
        issuer: z
          .string()
          .optional()
          .describe("The issuer to expect, where the provider's metadata names another than its address."),
        resource: z
          .union([z.boolean(), z.string()], "expected an address, or false")
          .optional()
          .describe("The address to send as the resource parameter, or false for none. Default: the server's."),
        authorizationParams: z
          .record(z.string(), z.union([z.string(), z.number(), z.boolean()], "expected text"))
          .optional()
          .describe("More parameters for the link that a login opens."),
      }),
    ],
    "expected an object, or false",
  )
  .describe("Usually not needed, since a login is noticed. false turns logins off for this server.");

export interface OAuthSettings {
  clientId?: string;
  clientSecret?: string;
  clientMetadataUrl?: string;
  scopes: string[];
  redirectUri?: string;
  issuer?: string;
  resource?: string | false;
  authorizationParams?: Record<string, string>;
}

type OAuthEntry = z.output<typeof oauthSchema>;

/** Undefined for an entry that never logs in. */
export function resolveLogin(
  entry: { url?: string; oauth?: OAuthEntry },
  { url: launchUrl, headers }: { url: string; headers: Record<string, string> },
  { name, key, expander }: { name: string; key: string; expander: EntryExpander },
): { login: LoginRef; oauth: OAuthSettings } | undefined {
  const hasOwnToken = Object.keys(headers).some((header) => header.toLowerCase() === "authorization");
  if (entry.oauth === false || hasOwnToken) return undefined;
  const oauth = expandSettings(typeof entry.oauth === "object" ? entry.oauth : {}, `${key}.oauth`, expander);
  const url = expander.outsideCheckout(launchUrl);
  const isRepoSpecific = key.startsWith("repositories.") || usesRepoVariables(entry.url ?? "");
  const repoFlag = isRepoSpecific ? expander.text(key, " --repo ${repo.name}") : "";
  const login = {
    id: digest(JSON.stringify([name, url, oauth.clientId, oauth.clientMetadataUrl]), 32),
    issuer: oauth.issuer,
    command: `repomux login ${shellWord(name)}${repoFlag}`,
    isConfigured: entry.oauth !== undefined,
  };
  return { login, oauth };
}

/** OAuth allows plain HTTP only where it stays on this machine. */
export function isSecureUrl(url: string): boolean {
  return URL.canParse(url) && (new URL(url).protocol === "https:" || isLoopbackUrl(url));
}

export function isLoopbackUrl(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === "http:" && /^((.+\.)?localhost|127\.0\.0\.1|\[::1\])$/.test(hostname);
}

function expandSettings(oauth: Exclude<OAuthEntry, boolean>, key: string, expander: EntryExpander): OAuthSettings {
  const expand = (name: Exclude<keyof OAuthSettings, "scopes" | "authorizationParams">) => {
    const text = typeof oauth[name] === "string" ? oauth[name] : "";
    return expander.text(`${key}.${name}`, text, name === "clientSecret" ? "use" : "load").trim() || undefined;
  };
  const clientId = expand("clientId");
  const clientSecret = expand("clientSecret");
  const clientMetadataUrl = expand("clientMetadataUrl");
  const redirectUri = expand("redirectUri");
  const resource = expand("resource");
  const scopeText = expander.text(`${key}.scopes`, [oauth.scopes ?? []].flat().join(" "), "load");

  if (clientSecret) expander.hide("clientSecret", clientSecret);
  if (clientSecret && !clientId) expander.fail(`${key}.clientSecret`, 'needs a "clientId" beside it');
  if (clientMetadataUrl && !/^https:\/\/[^/]+\/./.test(clientMetadataUrl)) {
    expander.fail(`${key}.clientMetadataUrl`, "expected an https address with a path");
  }
  if (redirectUri && !isSecureUrl(redirectUri)) {
    expander.fail(`${key}.redirectUri`, "expected an address such as http://127.0.0.1:8765/callback, or an https one");
  }
  if (resource && !URL.canParse(resource)) expander.fail(`${key}.resource`, "expected an address, or false");
  return {
    clientId,
    clientSecret,
    clientMetadataUrl,
    redirectUri,
    scopes: scopeText.split(/\s+/).filter(Boolean),
    issuer: expand("issuer"),
    resource: oauth.resource === false ? false : resource,
    authorizationParams: oauth.authorizationParams && expandParams(oauth.authorizationParams, key, expander),
  };
}

function expandParams(
  params: Record<string, unknown>,
  oauthKey: string,
  expander: EntryExpander,
): Record<string, string> {
  const entries = Object.entries(params).map(([name, value]) => {
    const key = `${oauthKey}.authorizationParams.${name}`;
    // Web frameworks take "State" and "state[]" for "state".
    const ownKey = RESERVED_PARAMS.get(
      name
        .toLowerCase()
        .match(/[a-z]+/g)
        ?.join("_") ?? "",
    );
    const fix = ownKey ? `Use "oauth.${ownKey}"` : "Remove it";
    if (ownKey !== undefined) expander.fail(key, `cannot be set here, since a safe login depends on it. ${fix}`);
    return [name, expander.text(key, String(value), "load")];
  });
  return Object.fromEntries(entries);
}
