import { isAbsolute } from "node:path";
import { CHECKOUT_PLACEHOLDER, type Launch, type ServerSpec } from "../protocol/worker-link.js";
import { expandHome, folderOfServer } from "../state/locations.js";
import { digest } from "../util/crypto.js";
import { usesProjectFolder } from "./client-variables.js";
import type { EntryExpander } from "./entry-expander.js";
import { textsOf } from "./entry-texts.js";
import { keysInPath, looksSecret } from "./environment.js";
import { type OAuthSettings, resolveLogin } from "./oauth.js";
import type { PrivateFiles } from "./private-files.js";
import type { Config, ServerEntry, ToolFilter } from "./schema.js";

export interface ServerSettings extends ServerSpec {
  prefix: string;
  /** By the server's own names for its tools. */
  tools: ToolFilter;
  /** Present exactly when `login` is. */
  oauth?: OAuthSettings;
}

export interface ServerContext {
  id: string;
  name: string;
  /** Where the entry stands in the config, as in `mcpServers.files`. */
  key: string;
  expander: EntryExpander;
  /** The variables that a local server gets besides its own `env`. */
  inheritedEnv(): Record<string, string>;
  /** The folder at which a relative `cwd` starts: the checkout, or else the config file's. */
  folder: string;
  privateFiles: PrivateFiles;
  timeouts: Config["timeouts"];
  warn(message: string): void;
}

/** A first start may have to download the server. */
const FIRST_START_SECONDS = 300;

/** Whether the server runs in the worker for shared servers, wherever its caller works. */
export function isGlobal(entry: ServerEntry): boolean {
  return entry.scope === undefined ? Boolean(entry.url) && !needsCheckout(entry) : entry.scope === "shared";
}

/** Whether a top-level entry also serves an agent that is outside every repository. */
export function runsWithoutCheckout(entry: ServerEntry): boolean {
  return isGlobal(entry) || (entry.scope === "session" && !needsCheckout(entry));
}

function needsCheckout(entry: ServerEntry): boolean {
  return entry.envFile !== undefined || textsOf(entry).some(({ text }) => usesProjectFolder(text));
}

export function resolveServer(entry: ServerEntry, context: ServerContext): ServerSettings {
  const { id, name, key, expander, timeouts } = context;
  const { command, args, env, cwd, url, headers, protocol } = entry;
  const prefix = expander.text(`${key}.prefix`, entry.prefix ?? name);
  const launch = url ? remoteLaunch(url, entry, context) : localLaunch(entry, context);
  const login = launch.type === "stdio" ? undefined : resolveLogin(entry, launch, context);
  const placement = isGlobal(entry) ? "shared" : (entry.scope ?? "checkout");
  return {
    id,
    name,
    prefix,
    tools: entry.tools,
    scope: entry.scope ?? "agent",
    isGlobal: isGlobal(entry),
    privatePaths: command && cwd === undefined ? context.privateFiles.paths : [],
    maxInstances: entry.maxInstances,
    hasRoots: entry.roots ?? true,
    // The hash covers only what can change the server's tools, so that editing a timeout or prefix keeps its catalog.
    hash: digest(
      JSON.stringify([command, args, env, cwd, url, headers, placement, ...(protocol ? [protocol] : [])]),
      32,
    ),
    protocol,
    launch: expander.problem ? { type: "invalid", problem: expander.problem } : launch,
    ...(!expander.problem && login),
    concurrency: entry.concurrency,
    timeouts: {
      firstStart: entry.timeouts.start ?? Math.max(timeouts.start, FIRST_START_SECONDS),
      start: entry.timeouts.start ?? timeouts.start,
      call: entry.timeouts.call ?? timeouts.call,
      idle: entry.timeouts.idle ?? timeouts.idle,
    },
  };
}

function localLaunch(entry: ServerEntry, context: ServerContext): Launch {
  const { id, key, expander, folder, warn } = context;
  const inheritedEnv = context.inheritedEnv();
  const env = expander.record(`${key}.env`, entry.env);
  const args = entry.args.map((arg) => expander.text(`${key}.args`, arg));
  for (const [index, arg] of args.entries()) {
    const previous = args[index - 1] ?? "";
    // In `-e SHOP_TOKEN image`, the name before the image is no flag, and the image is not its value.
    const [, flag = previous.startsWith("--") ? previous : "", value = arg] = /^([\w-]+)=(.*)$/s.exec(arg) ?? [];
    const flagName = /^(--|[A-Z_]+$)/.test(flag) && !value.startsWith("-") ? flag : "";
    if (!looksSecret(flagName, value) && !expander.holdsSecret(arg)) continue;
    if (looksSecret(flagName, value)) expander.hide(flag, value);
    warn(`${key}.args holds a secret, which every user of this machine can see with "ps". Pass it in "env" instead.`);
  }
  const command = expandHome(expander.text(`${key}.command`, entry.command ?? ""));
  if (entry.cwd === undefined && folder !== CHECKOUT_PLACEHOLDER) {
    const found = context.privateFiles.resolveBesideConfig({ command, args, env });
    return { type: "stdio", ...found, env: { ...inheritedEnv, ...found.env }, cwd: folderOfServer(id), ownsCwd: true };
  }
  const cwd = entry.cwd === undefined ? folder : expandHome(expander.text(`${key}.cwd`, entry.cwd));
  return {
    type: "stdio",
    command,
    args,
    env: { ...inheritedEnv, ...env },
    // `join` is avoided, because it would let ".." remove the placeholder for the checkout.
    cwd: isAbsolute(cwd) || cwd.startsWith(CHECKOUT_PLACEHOLDER) ? cwd : `${folder}/${cwd}`,
  };
}

function remoteLaunch(template: string, entry: ServerEntry, { key, expander }: ServerContext): Launch {
  const url = expander.text(`${key}.url`, template);
  const headers = expander.record(`${key}.headers`, entry.headers);
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol)) {
    expander.fail(`${key}.url`, "expected an address that starts with http:// or https://");
  } else if (parsed.username || parsed.password) {
    expander.fail(`${key}.url`, 'cannot hold a user or password. Send an "Authorization" header instead');
  }
  for (const part of keysInPath(url)) expander.hide("", part);
  for (const [name, value] of parsed?.searchParams ?? []) if (looksSecret(name, value)) expander.hide(name, value);
  for (const [name, value] of Object.entries(headers)) {
    if (/[\r\n\u0100-\uffff]/.test(value)) expander.fail(`${key}.headers.${name}`, "must be one line of plain text");
  }
  return { type: entry.type === undefined ? "http-or-sse" : entry.type === "sse" ? "sse" : "http", url, headers };
}
