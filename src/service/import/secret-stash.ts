import { unescape as unescapeUrl } from "node:querystring";
import dotenv from "dotenv";
import { saveUserFile } from "../../config/edit.js";
import { GITHUB_VARIABLES, isBaseVariable, looksSecret } from "../../config/environment.js";
import { newlineOf } from "../../config/json-edit.js";
import type { Secrets } from "../../config/secrets-file.js";
import { Failure } from "../../system/failure.js";
import { NEW_TEXT_FILE, readTextFile } from "../../system/text-file.js";
import type { PlainEntry } from "../clients/plain-entry.js";
import { mapTexts, variableName } from "./translate.js";

const REFERENCE = /\$\{(env:|repo\.)?[A-Za-z_][^}]*\}/;
const AUTH_SCHEME = /^(Bearer|Basic|token) +/i;

/** Collects the literal secrets of imported entries, for the secrets file. */
export class SecretStash {
  private readonly added = new Map<string, string>();

  constructor(
    private readonly secrets: Secrets,
    /** A variable that the config already uses must keep its value, wherever that comes from. */
    private readonly configText: string,
  ) {}

  get names(): string[] {
    return [...this.added.keys()];
  }

  /** The entry with a variable for each secret. If this or `check` throws, none of them is kept. */
  extract(server: string, entry: PlainEntry, check: (entry: PlainEntry) => void): PlainEntry {
    const known = this.added.size;
    const hide = (name: string, value: string) => this.hide(server, name, value);
    try {
      const cleared = mapTexts(withoutUserInUrl(entry), (text, key, name) => {
        if (key === "args") return hideInArgument(name, text, hide);
        if (key === "url") return hideInUrl(text, hide);
        return key === "env" || key === "headers" ? hide(name, text) : text;
      });
      check(cleared);
      return cleared;
    } catch (error) {
      for (const name of this.names.slice(known)) this.added.delete(name);
      throw error;
    }
  }

  save(): void {
    if (this.added.size === 0) return;
    const saved = readTextFile(this.secrets.file) ?? NEW_TEXT_FILE;
    const newline = newlineOf(saved.text);
    const start = /(^|[\r\n])$/.test(saved.text) ? saved.text : saved.text + newline;
    const lines = [...this.added].map(([name, value]) => dotenvLine(name, value) + newline);
    saveUserFile(this.secrets.file, { ...saved, text: start + lines.join("") }, 0o600);
  }

  private hide(server: string, name: string, value: string): string {
    if (REFERENCE.test(value) || !looksSecret(name, value)) return value;
    const scheme = AUTH_SCHEME.exec(value)?.[0] ?? "";
    const secret = value.slice(scheme.length);
    const [prefix, suffix] = [variableName(server), variableName(name || "secret")];
    const wanted = suffix.startsWith(`${prefix}_`) ? suffix : `${prefix}_${suffix}`;
    let variable = wanted;
    for (let count = 2; !this.canHold(variable, secret); count++) variable = `${wanted}_${count}`;
    dotenvLine(variable, secret);
    if (this.secrets.values[variable] !== secret) this.added.set(variable, secret);
    return `${scheme}\${${variable}}`;
  }

  private canHold(variable: string, secret: string): boolean {
    const held = this.added.get(variable) ?? this.secrets.values[variable];
    if (held !== undefined) return held === secret;
    // These would change what the gateway and its workers do.
    if (GITHUB_VARIABLES.includes(variable) || isBaseVariable(variable) || variable === "REPOMUX_TOKEN") return false;
    return !new RegExp(`\\$\\{(env:)?${variable}[:}]`).test(this.configText);
  }
}

type Hide = (name: string, value: string) => string;

/** `--token X`, `--token=X`, `TOKEN=X`, `Authorization: X`, a URL, or a bare token. */
function hideInArgument(previous: string, argument: string, hide: Hide): string {
  if (/^https?:\/\/[^@]*$/.test(argument)) return hideInUrl(argument, hide);
  const [, name, separator, value] = /^([\w-]+)(=|: *(?!\/\/))(.*)$/s.exec(argument) ?? [];
  const isNamed = separator === "=" || /^(-H|--headers?)$/.test(previous);
  const hidden = name && value && isNamed ? name + separator + hide(name, value) : argument;
  if (hidden !== argument) return hidden;
  return hide(/^--[\w-]+$/.test(previous) && !argument.startsWith("-") ? previous : "", argument);
}

function hideInUrl(url: string, hide: Hide): string {
  return url
    .replace(/(?<=[?&])([^=&#]+)=([^&#]+)/g, (_, name, value) => `${name}=${hide(name, value)}`)
    .replace(/(?<=[^/]\/)[^/?#]+/g, (segment) => hide("", segment));
}

/** Our config takes no password in a URL; it is the same thing as this header. */
function withoutUserInUrl(entry: PlainEntry): PlainEntry {
  const [, scheme, user, rest] = /^(https?:\/\/)([^/?#]+)@(.*)$/s.exec(entry.url ?? "") ?? [];
  if (!user || REFERENCE.test(user)) return entry;
  const credentials = unescapeUrl(user.includes(":") ? user : `${user}:`);
  const headers = { Authorization: `Basic ${Buffer.from(credentials).toString("base64")}`, ...entry.headers };
  return { ...entry, url: `${scheme}${rest}`, headers };
}

/** dotenv has no escapes to speak of, so this looks for quotes that give the value back. */
function dotenvLine(name: string, value: string): string {
  const quotes = /^[\w.+/=:@-]+$/.test(value) ? [""] : ["'", '"', "`"].filter((quote) => !value.includes(quote));
  const candidates = value.endsWith("\\") || value.includes("\0") ? [] : quotes.map((q) => `${name}=${q}${value}${q}`);
  if (/^[^\s'"`#“”‘’\0][^#\0]*$/.test(value)) candidates.push(`${name}=${value}`);
  const line = candidates.find((candidate) => dotenv.parse(candidate)[name] === value);
  if (line === undefined) throw new Failure(`the value for ${name} cannot be written in dotenv syntax`);
  return line;
}
