import { unescape as unescapeUrl } from "node:querystring";
import { mapTexts } from "../../config/entry/entry-texts.js";
import type { PlainEntry } from "../../config/entry/plain-entry.js";
import { saveUserFile } from "../../config/file/edit.js";
import { keepOutOfGit } from "../../config/file/git-exposure.js";
import { newlineOf } from "../../config/file/json-edit.js";
import {
  FORGE_VARIABLES,
  isBaseVariable,
  keysInPath,
  looksSecret,
  secretParts,
} from "../../config/variables/environment.js";
import type { Secrets } from "../../config/variables/secrets-file.js";
import { expand } from "../../config/variables/variables.js";
import { escapeRegExp } from "../../logging/redactor.js";
import { Failure } from "../../util/failure.js";
import { NEW_TEXT_FILE, readTextFile } from "../../util/text-file.js";
import { variableName } from "./translate.js";

const REFERENCE = /\$\{(env:|repo\.)?[A-Za-z_][^}]*\}|\{file:[^}]+\}/;
const WITH_DEFAULT = /(\$?)\$\{(?:env:)?([A-Za-z_]\w*):-([^{}]+)\}/g;
const AUTH_SCHEME = /^(Bearer|Basic|token) +/i;
const FITS_DOUBLE_QUOTES = /^[^"$`\\\r]*$/;
/** What dotenv and a shell cannot both read in single quotes. It stays in the entry, between two variables. */
const UNQUOTABLE = /(\\*(?:['\r]|\\$))/;

/** The options of npx, uvx, python, sh and docker that are followed by what to run, or by a variable's name. */
const LAUNCHER_OPTION = /^(-[ymceitv]|-it|-lc|--(yes|rm|init|env|from|with|package|interactive))$/;

/** Connection strings that are no URL, or whose password is too short to be redacted. */
const HOLDS_LOGIN = new RegExp(
  [
    // user:password@tcp(host)/db or user:password@host/db, but not an address, or a package or image with its version
    String.raw`^(?!npm:|jsr:|github:)[\w.-]+:[^/@\s]+@(?!sha256:)[\w.-]*[(:/]`,
    // Oracle's user/password@host:1521
    String.raw`^(jdbc:\S+:)?\w+/[^/@\s]+@/*(?!sha256:)[\w.-]+[:/]`,
    String.raw`[;&? ](password|pwd) ?= ?[^\s;&$]`,
  ].join("|"),
  "i",
);
/** Arguments that are no password. Whatever moves to the secrets file is also redacted in logs and errors. */
const NO_PASSWORD = [
  /^(--[\w-]+|-[a-zA-Z]{1,3})$/,
  // A word, or a name in parts such as mcp-server-s3
  /^([A-Z]?[a-z]+|[A-Z_]+|[a-z]+(\d[a-z]*)?([_-]([a-z]+(\d[a-z]*)?|\d))+)$/,
  // A path, a file, a host or a scoped package
  /^[\w@.:/-]*(\/[\w@.:-]*|\.[a-z]+)$/,
  // A version or an address, alone or after a name, and a host's port
  /^(v?\d+(\.\d+)+|[\w.[\],-]+[@:=><~]=?(latest|v?\d{1,5}([.-][\w.-]+)?))$/,
  /^(npm|jsr|github):\S+$/,
];

/** Collects the literal secrets of imported entries, for the secrets file. */
export class SecretStash {
  constructor(
    private readonly secrets: Secrets,
    /** The config's text. A variable that it already uses is never given a new value. */
    private readonly configText: string,
    /** The variables that get their value from somewhere that outranks the secrets file. */
    private readonly takenNames: string[] = [],
    private readonly added = new Map<string, string>(),
  ) {}

  get names(): string[] {
    return [...this.added.keys()];
  }

  /** A stash with the same secrets, in which an entry can be tried. */
  copy(): SecretStash {
    return new SecretStash(this.secrets, this.configText, this.takenNames, new Map(this.added));
  }

  /** The entry with a variable for each secret. `storesAll` also stores the settings that do not look like one. */
  extract(server: string, entry: PlainEntry, storesAll = false): PlainEntry {
    const hide = (name: string, value: string) => this.hide(server, name, value);
    // Under the name "password", only a path, a switch and a short number are no secret.
    const hideSetting = (name: string, value: string) =>
      storesAll && !REFERENCE.test(value) && !/^\.+$/.test(value) && looksSecret("password", value)
        ? this.store(server, name, value)
        : hide(name, value);
    return mapTexts(withoutUserInUrl(entry), (written, key, name) => {
      // Defaults go first, because one may hold the characters at which a URL is split.
      const text = this.hideDefaults(server, "", written);
      if (key === "args") return hideInArgument(name, text, hide, hideSetting);
      if (key === "url") return hideInUrl(text, hide);
      if (key === "oauth" && name.includes(".")) return hide(name.slice(name.indexOf(".") + 1), text);
      if (key === "oauth") return name === "clientSecret" ? hide(name, text) : text;
      return key === "env" || key === "headers" ? hideSetting(name, text) : text;
    });
  }

  save(): void {
    if (this.added.size === 0) return;
    keepOutOfGit(this.secrets.file);
    const saved = readTextFile(this.secrets.file) ?? NEW_TEXT_FILE;
    const newline = newlineOf(saved.text);
    const start = /(^|[\r\n])$/.test(saved.text) ? saved.text : saved.text + newline;
    const lines = [...this.added].map(([name, value]) => dotenvLine(name, value) + newline);
    saveUserFile(this.secrets.file, { ...saved, text: start + lines.join("") }, 0o600);
  }

  private hide(server: string, name: string, value: string): string {
    if (REFERENCE.test(value)) return this.hideBesideVariables(server, name, this.hideDefaults(server, name, value));
    return looksSecret(name, value) || HOLDS_LOGIN.test(value) ? this.store(server, name, value) : value;
  }

  /** Replaces `${KEY:-secret}` by `${KEY}` if KEY is set now, and else by a new variable that holds the secret. */
  private hideDefaults(server: string, name: string, text: string): string {
    const filled = expand(text.replaceAll("$${", "${"), new Map()).text;
    const secrets = looksSecret(name, filled) ? secretParts(name, filled) : [];
    return text.replace(WITH_DEFAULT, (whole, escaped: string, variable: string, fallback: string) => {
      if (!looksSecret(variable, fallback) && !secrets.includes(fallback)) return whole;
      // The server expands an escaped reference itself, so the whole reference is stored.
      if (escaped) return this.store(server, variable, whole.slice(1));
      return this.secrets.variables.get(variable) ? `\${${variable}}` : this.store(server, variable, fallback);
    });
  }

  /** Stores only the secret of a text like `postgres://user:password@${HOST}`: the secrets file expands no variables. */
  private hideBesideVariables(server: string, name: string, text: string): string {
    const masked = text.replace(/(\$\{|\{file:)[^}]*\}/g, "${}");
    const tokens = (masked.match(/[\w-]+/g) ?? []).filter((word) => looksSecret("", word));
    return [...secretParts(name, masked), ...tokens]
      .filter((secret) => !secret.includes("${"))
      .reduce((rest, secret) => {
        // The secret is not replaced inside a variable or a longer word, nor where it is also the user's name.
        const literally = new RegExp(`(?<!\\w|\\$\\{[^}]*)${escapeRegExp(secret)}(?![\\w:])`, "g");
        return rest.replace(literally, () => this.store(server, name, secret));
      }, text);
  }

  /** Stores a secret under a new variable, and returns the text that replaces it in the entry. */
  private store(server: string, name: string, value: string): string {
    const scheme = AUTH_SCHEME.exec(value)?.[0] ?? "";
    const [prefix, suffix] = [variableName(server), variableName(name || "secret")];
    const wanted = suffix.startsWith(`${prefix}_`) ? suffix : `${prefix}_${suffix}`;
    const secret = value.slice(scheme.length);
    const pieces = FITS_DOUBLE_QUOTES.test(secret) ? [secret] : secret.split(UNQUOTABLE);
    return (
      scheme +
      pieces.map((piece, index) => (index % 2 === 0 && piece ? this.variableFor(wanted, piece) : piece)).join("")
    );
  }

  private variableFor(wanted: string, secret: string): string {
    if (secret.includes("\0")) throw new Failure(`the value for ${wanted} holds a NUL character`);
    let variable = wanted;
    for (let count = 2; !this.isNameAvailable(variable, secret); count++) variable = `${wanted}_${count}`;
    if (this.secrets.values[variable] !== secret) this.added.set(variable, secret);
    return `\${${variable}}`;
  }

  private isNameAvailable(variable: string, secret: string): boolean {
    if (this.takenNames.includes(variable) || this.secrets.refusals.has(variable)) return false;
    const held = this.added.get(variable) ?? this.secrets.values[variable];
    if (held !== undefined) return held === secret;
    // Setting these variables would change what the gateway and its workers do.
    if (FORGE_VARIABLES.includes(variable) || isBaseVariable(variable) || variable === "REPOMUX_TOKEN") return false;
    return !new RegExp(`\\$\\{(env:)?${variable}[:}]`).test(this.configText);
  }
}

type Hide = (name: string, value: string) => string;

/** Hides the secret in an argument: `--token X`, `--token=X`, `TOKEN=X`, `Authorization: X`, a URL, or a bare token. */
function hideInArgument(previous: string, argument: string, hide: Hide, hideSetting: Hide): string {
  if (/^https?:\/\/[^@]*$/.test(argument)) return hideInUrl(argument, hide);
  // In `package==1.2`, what follows is a version.
  const [, name, separator, value] = /^([\w-]+)(=(?!=\d+\.)|: *(?!\/\/))(.*)$/s.exec(argument) ?? [];
  const isNamed = separator === "=" || /^(-H|--headers?)$/.test(previous);
  const hidden = name && value && isNamed ? name + separator + hideSetting(name, value) : argument;
  if (hidden !== argument) return hidden;
  const isValue = /^--?[\w-]+$/.test(previous) && !argument.startsWith("-") && !LAUNCHER_OPTION.test(previous);
  if (isValue) return hideSetting(previous, argument);
  // The first argument, and what follows a launcher's option, say what to run.
  const isOperand =
    previous !== "" && !LAUNCHER_OPTION.test(previous) && !NO_PASSWORD.some((shape) => shape.test(argument));
  return isOperand ? hideSetting("", argument) : hide("", argument);
}

function hideInUrl(url: string, hide: Hide): string {
  const keys = keysInPath(url);
  return url
    .replace(/(?<=[?&])([^=&#]+)=([^&#]+)/g, (_, name, value) => `${name}=${hide(name, value)}`)
    .replace(/(?<=[^/]\/)[^/?#]+/g, (segment) => hide(keys.includes(segment) ? "key" : "", segment));
}

/** Moves a URL's user and password into an `Authorization` header, because the config refuses them in a URL. */
function withoutUserInUrl(entry: PlainEntry): PlainEntry {
  const [, scheme, user, rest] = /^(https?:\/\/)([^/?#]+)@(.*)$/s.exec(entry.url ?? "") ?? [];
  if (!user || REFERENCE.test(user)) return entry;
  const credentials = unescapeUrl(user.includes(":") ? user : `${user}:`);
  const headers = { Authorization: `Basic ${Buffer.from(credentials).toString("base64")}`, ...entry.headers };
  return { ...entry, url: `${scheme}${rest}`, headers };
}

function dotenvLine(name: string, value: string): string {
  if (/^[\w.+/=:@-]+$/.test(value)) return `${name}=${value}`;
  return value.includes("'") ? `${name}="${value}"` : `${name}='${value}'`;
}
