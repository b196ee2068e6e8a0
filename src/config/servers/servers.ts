import { isAbsolute, normalize } from "node:path";
import { type CheckoutEnv, type LaunchVariables, lateNamesIn } from "../../protocol/launch-variables.js";
import { CHECKOUT_PLACEHOLDER, type InvalidLaunch, type Launch, type ServerSpec } from "../../protocol/server-spec.js";
import { expandHome, folderOfServer } from "../../state/locations.js";
import { authorityProblems, isNetworkVariable } from "../../util/authorities.js";
import { digest } from "../../util/crypto.js";
import type { EntryExpander } from "../entry/entry-expander.js";
import { type OAuthSettings, resolveLogin } from "../entry/oauth.js";
import type { Config, ServerEntry, ToolFilter } from "../file/schema.js";
import { remoteProblem } from "../launch/fill-launch.js";
import { keysInPath, looksSecret } from "../variables/environment.js";
import { isGlobal, type PlacedEntry } from "./placement.js";
import type { PrivateFiles } from "./private-files.js";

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
  /** What a local server gets from the gateway. */
  inheritedEnv: Record<string, string>;
  /** The top-level `env` and the repository's, not yet expanded, each under its key. */
  configuredEnv: [key: string, templates: Record<string, string>][];
  checkoutEnv?: CheckoutEnv;
  repoPath?: string;
  /** The folder at which a relative `cwd` starts: the checkout, or else the config file's. */
  folder: string;
  privateFiles: PrivateFiles;
  timeouts: Config["timeouts"];
  warn(message: string): void;
}

/** A first start may have to download the server. */
const FIRST_START_SECONDS = 300;

export function resolveServer(entry: PlacedEntry, context: ServerContext): ServerSettings {
  const { id, name, key, expander, timeouts } = context;
  const { command, args, env, cwd, url, headers, protocol } = entry;
  const prefix = expander.text(`${key}.prefix`, entry.prefix ?? name, "load");
  const launch = url ? remoteLaunch(url, entry, context) : localLaunch(entry, context);
  const login = launch.type === "stdio" ? undefined : resolveLogin(entry, launch, context);
  const variables = variablesOf(entry, context);
  const placement = isGlobal(entry) ? "shared" : (entry.scope ?? "checkout");
  return {
    id,
    name,
    prefix,
    tools: entry.tools,
    scope: entry.scope ?? "agent",
    isGlobal: isGlobal(entry),
    privatePaths:
      launch.type === "stdio" && launch.cwd === CHECKOUT_PLACEHOLDER && cwd !== "." ? context.privateFiles.paths : [],
    maxInstances: entry.maxInstances,
    hasRoots: entry.roots ?? true,
    // The hash covers only what can change the server's tools, so that editing a timeout or prefix keeps its catalog.
    hash: digest(
      JSON.stringify([command, args, env, cwd, url, headers, placement, ...(protocol ? [protocol] : [])]),
      32,
    ),
    protocol,
    launch: expander.problem ? { type: "invalid", problem: expander.problem } : launch,
    variables,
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

/** A server that cannot run, and of whose entry nothing is expanded. It keeps its place, and so its listed tools. */
export function stoppedServer(
  name: string,
  repoName: string,
  entry: PlacedEntry | undefined,
  launch: InvalidLaunch,
  timeouts: Config["timeouts"],
): ServerSettings {
  const isShared = entry !== undefined && isGlobal(entry);
  return {
    id: isShared ? `${repoName}/${name}` : name,
    name,
    prefix: name,
    tools: entry?.tools ?? { allow: ["*"], deny: [] },
    scope: entry?.scope ?? "agent",
    isGlobal: isShared,
    privatePaths: [],
    maxInstances: 1,
    hasRoots: false,
    hash: digest("", 32),
    launch,
    variables: { key: name, references: {}, configured: {}, own: [] },
    timeouts: { ...timeouts, firstStart: timeouts.start },
  };
}

function variablesOf(entry: ServerEntry, context: ServerContext): LaunchVariables {
  const { key, expander, folder, repoPath = folder, checkoutEnv } = context;
  const configured = context.configuredEnv.flatMap(([envKey, env]) => Object.keys(env).map((name) => [name, envKey]));
  const envFile = entry.envFile && expander.text(`${key}.envFile`, entry.envFile, "load");
  return {
    key,
    references: expander.references,
    configured: Object.fromEntries(configured),
    own: Object.keys(entry.env),
    envFile: envFile && pathFrom(checkoutEnv ? folder : repoPath, envFile),
    checkoutEnv,
  };
}

/** `join` is avoided, because it would let ".." remove the placeholder for the checkout. */
function pathFrom(folder: string, written: string): string {
  const path = expandHome(written);
  return isAbsolute(path) || path.startsWith(CHECKOUT_PLACEHOLDER) ? path : `${folder}/${path}`;
}

function localLaunch(entry: ServerEntry, context: ServerContext): Launch {
  const { id, key, expander, folder, warn } = context;
  const inheritedEnv = { ...context.inheritedEnv };
  for (const [envKey, templates] of context.configuredEnv)
    Object.assign(inheritedEnv, expander.record(envKey, templates));
  const env = expander.record(`${key}.env`, entry.env);
  const args = entry.args.map((arg) => expander.text(`${key}.args`, arg));
  for (const [index, arg] of args.map((text) => expander.outsideCheckout(text)).entries()) {
    const previous = args[index - 1] ?? "";
    // In `-e SHOP_TOKEN image`, the name before the image is no flag, and the image is not its value.
    const [, flag = previous.startsWith("--") ? previous : "", value = arg] = /^([\w-]+)=(.*)$/s.exec(arg) ?? [];
    const flagName = /^(--|[A-Z_]+$)/.test(flag) && !value.startsWith("-") ? flag : "";
    if (!looksSecret(flagName, value) && !expander.holdsSecret(arg)) continue;
    if (looksSecret(flagName, value)) expander.hide(flag, value);
    warn(`${key}.args holds a secret, which every user of this machine can see with "ps". Pass it in "env" instead.`);
  }
  const command = expandHome(expander.text(`${key}.command`, entry.command ?? ""));
  if (normalize(`${entry.cwd ?? "."}/`) === "./" && folder !== CHECKOUT_PLACEHOLDER) {
    const found = context.privateFiles.resolveBesideConfig({ command, args, env });
    return { type: "stdio", ...found, env: { ...inheritedEnv, ...found.env }, cwd: folderOfServer(id), ownsCwd: true };
  }
  const cwd = entry.cwd === undefined ? folder : pathFrom(folder, expander.text(`${key}.cwd`, entry.cwd));
  return { type: "stdio", command, args, env: { ...inheritedEnv, ...env }, cwd };
}

function remoteLaunch(template: string, entry: ServerEntry, context: ServerContext): Launch {
  const { key, expander } = context;
  const url = expander.text(`${key}.url`, template);
  const headers = expander.record(`${key}.headers`, entry.headers);
  // The worker checks what has a variable from the checkout.
  const isComplete = [url, ...Object.values(headers)].every((text) => lateNamesIn(text).length === 0);
  const problem = isComplete ? remoteProblem({ url, headers }) : undefined;
  if (problem) expander.fail(`${key}.${problem.key}`, problem.text);
  const usualUrl = expander.outsideCheckout(url);
  for (const part of keysInPath(usualUrl)) expander.hide("", part);
  for (const [name, value] of URL.parse(usualUrl)?.searchParams ?? [])
    if (looksSecret(name, value)) expander.hide(name, value);
  const env = networkVariables(entry, context);
  return { type: entry.type === undefined ? "http-or-sse" : entry.type === "sse" ? "sse" : "http", url, headers, env };
}

/** Clients ignore a remote server's `env`, so a variable in it that has no value does not stop the server. */
function networkVariables(entry: ServerEntry, { key, expander, warn }: ServerContext): Record<string, string> {
  const env: Record<string, string> = {};
  for (const [name, template] of Object.entries(entry.env).filter(([name]) => isNetworkVariable(name))) {
    const unset = expander.unsetIn(template);
    if (unset) warn(`${key}.env.${name} has no effect: ${unset}.`);
    else Object.assign(env, expander.record(`${key}.env`, { [name]: template }));
    if (!template.includes("${"))
      for (const problem of authorityProblems({ [name]: template })) warn(`${key}.env.${problem}`);
  }
  // A proxy variable has two spellings, and the entry's overrides the gateway's in both.
  for (const name of Object.keys(env).filter((name) => /proxy$/i.test(name)))
    env[name.toUpperCase()] = env[name.toLowerCase()] ??= env[name] ?? "";
  return env;
}
