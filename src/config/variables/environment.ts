// Which variables each child process gets, and which values are secrets.
import { unescape as unescapeUrl } from "node:querystring";
import { parseJson } from "../../protocol/messages.js";
import type { Variables } from "./variables.js";

const BASE_VARIABLE = new RegExp(
  "^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|TZ|TMPDIR|TMP|TEMP|SSH_AUTH_SOCK" +
    "|LC_(ALL|ADDRESS|COLLATE|CTYPE|IDENTIFICATION|MEASUREMENT|MESSAGES|MONETARY|NAME|NUMERIC|PAPER|TELEPHONE|TIME)" +
    "|XDG_([A-Z]+_(HOME|DIRS?)|CURRENT_DESKTOP|SESSION_(TYPE|DESKTOP|CLASS|ID)|MENU_PREFIX|SEAT|VTNR)" +
    // The desktop's, without which a browser has no window and a keyring is out of reach.
    "|DISPLAY|XAUTHORITY|WAYLAND_DISPLAY|DBUS_SESSION_BUS_ADDRESS|DESKTOP_SESSION|BROWSER|PULSE_SERVER" +
    "|(HTTPS?|ALL|NO)_PROXY|(https?|all|no)_proxy" +
    "|SSL_CERT_(FILE|DIR)|NODE_(EXTRA_CA_CERTS|USE_SYSTEM_CA)|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CA(INFO|PATH))$",
);
const SECRET_NAME =
  /token|secret|passw|passphrase|credential|auth(?!or(?!i[sz]))|cookie|dsn|webhook|(^|[_-])(pass|pat|pw)$|[_-]pwd$|key/i;
export const TOKEN_SHAPE = /\b(gh[pousr]_|github_pat_|glpat-|sk-|sk_live_|xox[abpr]-|AKIA)[\w-]{12,}|PRIVATE KEY-----/;
/** A secret inside a longer value, such as `password=...` in a connection string or `"token": "..."` in JSON. */
const EMBEDDED_SECRET =
  /(?:passw(?:or)?d|[;_]pwd|secret|token|(?:api|access|account|private|secret)[_-]?key|authorization)(?:=|"\s*:\s*")(?:Bearer |Basic )?(?!Bearer |Basic |[$/~])([^\s"';&]{6,})/gi;

/** A secret inside a command line, such as `SHOP_KEY=...` or `--api-key ...`. */
const SECRET_IN_COMMAND_LINE =
  /\s(?:[A-Z\d_]+_KEY=|--(?:[a-z-]+-)?(?:token|secret|password|api-key) +)["']?(?![$/~.-])([^\s"';&]{6,})/g;
const URL_PASSWORD = /:\/\/[^/:@\s]*:([^@\s]+)@/g;

export const FORGE_VARIABLES = ["GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GH_HOST", "GITLAB_TOKEN"];

/** Where git, gh and glab find their settings. */
const GIT_TOOL_VARIABLE =
  /^(GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|(KEY|VALUE)_\d+)|GIT_ATTR_NOSYSTEM|GIT_EXEC_PATH|(GH|GLAB)_CONFIG_DIR)$/;

/** Whether the built-in tools use a variable. Some of these hold secrets, so hosted servers do not inherit them. */
export function isWorkerVariable(name: string): boolean {
  return FORGE_VARIABLES.includes(name) || GIT_TOOL_VARIABLE.test(name);
}

/** Whether a variable configures direnv or mise. MISE_YES is left out, since it would have mise trust any file. */
export function isToolSetting(name: string): boolean {
  return /^(DIRENV_(CONFIG|BASH)|MISE_(?!YES$|SHELL$)\w+)$/.test(name);
}

export function isBaseVariable(name: string): boolean {
  return BASE_VARIABLE.test(name);
}

/** The variables that every worker and hosted server inherits. */
export function baseEnvironment(variables: Variables): Record<string, string> {
  return Object.fromEntries([...variables].filter(([name]) => isBaseVariable(name)));
}

/** The variables that workers inherit besides the base set. Hosted servers do not get them. */
export function workerEnvironment(variables: Variables): Record<string, string> {
  return Object.fromEntries([...variables].filter(([name]) => isWorkerVariable(name)));
}

/** Whether a variable, header or flag of this name and value holds a secret, as far as one can tell. */
export function looksSecret(name: string, value: string): boolean {
  if (TOKEN_SHAPE.test(value) || secretsInside(value).length > 0) return true;
  return SECRET_NAME.test(name) && !isPath(value) && !/^(true|false|\d{0,5})$/.test(value);
}

/** The texts to redact for a secret value: the whole value, and any password or key that a child may print alone. */
export function secretParts(name: string, value: string): string[] {
  const parts = [...secretsInside(value), ...secretsInJson(value), ...basicPasswordIn(value)];
  // Error messages need paths and hosts to make sense.
  if (isBaseVariable(name) || name === "GH_HOST" || isPath(value)) return parts;
  return [...parts, value, value.replace(/^(Bearer|Basic|token) +/i, "")];
}

/** The segments of a URL's path that look like keys, as webhooks use. A commit hash does not count. */
export function keysInPath(url: string): string[] {
  const parts = /^https?:\/\/[^/?#]+([^?#]*)/.exec(url)?.[1]?.split("/") ?? [];
  return parts.filter(
    (part) =>
      /^[\w=+%-]{16,}$/.test(part) && !/^[\da-f]{40}$/.test(part) && (TOKEN_SHAPE.test(part) || looksRandom(part)),
  );
}

/** The passwords and keys that a longer value holds. */
export function secretsInside(value: string): string[] {
  const found = (pattern: RegExp) => [...value.matchAll(pattern)].map(([, secret = ""]) => secret);
  return [
    ...found(URL_PASSWORD).flatMap((password) => [password, unescapeUrl(password)]),
    ...found(EMBEDDED_SECRET).filter((secret) => !secret.startsWith("-----")),
    ...found(SECRET_IN_COMMAND_LINE),
    ...keysInPath(value),
  ];
}

/** A program that parses a JSON secret, such as a service account, prints its members alone and without escapes. */
function secretsInJson(text: string): string[] {
  const secretsIn = (value: unknown, name: string): string[] => {
    if (typeof value === "object" && value !== null)
      return Object.entries(value).flatMap(([key, member]) => secretsIn(member, Array.isArray(value) ? name : key));
    if (typeof value !== "string") return [];
    if (/^https?:\/\/[^?]*$/.test(value)) return secretsInside(value);
    return looksSecret(name, value) || looksRandom(value) ? secretParts(name, value) : [];
  };
  return /^\s*[{[]/.test(text) ? secretsIn(parseJson(text), "") : [];
}

function basicPasswordIn(value: string): string[] {
  const encoded = /^Basic +([\w+/=]+)$/i.exec(value)?.[1] ?? "";
  return /^[ -9;-~]*:([ -~]+)$/.exec(Buffer.from(encoded, "base64").toString())?.slice(1) ?? [];
}

/** Whether a value has a long run of letters and digits that no one would choose as a name. */
export function looksRandom(value: string): boolean {
  const isRandom = (run: string) => /\d/.test(run) || (run.length >= 20 && /[a-z]/.test(run) && /[A-Z]/.test(run));
  return value.match(/[A-Za-z\d]{12,}/g)?.some(isRandom) ?? false;
}

/** Whether a value is a file path. A base64 key can start with a slash too, but not with a lower-case folder name. */
function isPath(value: string): boolean {
  return /^(\/([a-z._-]+|Users|Volumes|Applications|Library)\/|~\/|\.\.?\/|\0)/.test(value);
}
