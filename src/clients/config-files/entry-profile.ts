import type { PlainEntry } from "../../config/entry/plain-entry.js";
import type { Settings } from "../../config/settings.js";
import { credentialsFile } from "../../state/credentials.js";
import { profileTokensFile } from "../../state/profile-tokens.js";

/** Whose token our entry in a client's file uses. */
type EntryHolder = { kind: "main" } | { kind: "profile"; profile: string } | { kind: "unknown" };

type TokenSettings = Pick<Settings, "profiles" | "tokenOverride">;

export function holderOf(entry: PlainEntry, stateDir: string, settings?: TokenSettings): EntryHolder {
  const relayProfile = optionOf(entry, "--profile");
  if (relayProfile !== undefined) return { kind: "profile", profile: relayProfile };
  const token = tokenIn(entry);
  if (!token || token === (settings?.tokenOverride ?? credentialsFile(stateDir).read()?.token)) return { kind: "main" };
  const generated = Object.entries(profileTokensFile(stateDir).read()?.tokens ?? {});
  const configured = [...(settings?.profiles.values() ?? [])].map(({ name, token }) => [name, token]);
  const [profile] = [...configured, ...generated].find(([, held]) => held === token) ?? [];
  return profile === undefined ? { kind: "unknown" } : { kind: "profile", profile };
}

/** The token as it is written, which may be a reference to a variable. */
export function tokenIn({ headers = {}, env }: PlainEntry): string | undefined {
  const header = Object.entries(headers).find(([key]) => key.toLowerCase() === "authorization")?.[1];
  return header?.replace(/^Bearer +/i, "") ?? env?.REPOMUX_TOKEN;
}

/** The value of one of the relay's options. */
export function optionOf({ args = [] }: PlainEntry, option: string): string | undefined {
  const joined = args.find((arg) => arg.startsWith(`${option}=`))?.slice(option.length + 1);
  return args.includes(option) ? args[args.indexOf(option) + 1] : joined;
}
