// The config's servers as plain entries, which a client runs by itself.
import { dirname, isAbsolute, join, relative } from "node:path";
import { replaceClientVariables } from "../config/entry/client-variables.js";
import { splitCommandLine } from "../config/entry/command-line.js";
import { mapTexts } from "../config/entry/entry-texts.js";
import { passedVariables } from "../config/entry/passed-variables.js";
import { type PlainEntry, plainEntry, withOwnKeys } from "../config/entry/plain-entry.js";
import { type Config, repoEntry } from "../config/file/schema.js";
import { validateConfig } from "../config/file/validate.js";
import { chooseEntries } from "../config/servers/chosen-entries.js";
import { PrivateFiles } from "../config/servers/private-files.js";
import { writtenServersOf } from "../config/servers/server-files.js";
import type { RepoSettings, Settings } from "../config/settings.js";
import { JsonSource } from "../config/source.js";
import { readSecrets } from "../config/variables/secrets-file.js";
import { FILE_REFERENCE } from "../config/variables/variables.js";
import { OfferFiles } from "../master/catalog/offer-files.js";
import { asText, type Fields, fieldsOf } from "../protocol/messages.js";
import { expandHome } from "../state/locations.js";
import { UsageFailure } from "../util/failure.js";
import { readTextFile } from "../util/text-file.js";
import { exportedFilter } from "./export-filter.js";
import { SecretStash } from "./import/secret-stash.js";
import { variableName } from "./import/translate.js";
import { readLimitedServerFiles } from "./limits/followed-limits.js";

interface Exported {
  mcpServers: Record<string, Fields>;
  /** What the user has to do for the entries to run as they do here. */
  warnings: string[];
  /** The repositories whose entries differ from the top level. */
  reposWithOwn: string[];
}

/** Claude Code ignores `cwd`, so a shell changes the folder. */
const IN_FOLDER = ["-c", 'cd -- "$0" && exec "$@"'];

/** The top-level servers, or all that one repository offers. No secret's value is in them. */
export async function exportServers(stateDir: string, settings: Settings, repo?: RepoSettings): Promise<Exported> {
  if (repo?.problem) throw new UsageFailure(`Nothing was exported, because "${repo.name}" is off: ${repo.problem}`);
  if (repo?.readOnly)
    throw new UsageFailure(
      `Nothing was exported, because "${repo.name}" is readOnly, which no client's entry can say. Remove that key first.`,
    );
  const { configFile } = settings;
  const text = readTextFile(configFile)?.text ?? "{}";
  const source = new JsonSource(configFile, text);
  const config = source.value;
  const ofRepo = fieldsOf(repo && fieldsOf(config.repositories)[repo.name]);
  const secrets = readSecrets(configFile, source);
  const stash = new SecretStash(secrets, text);
  const mcpServers: Exported["mcpServers"] = {};
  const warnings: string[] = [];

  const catalog = new OfferFiles(stateDir);
  const hostedServers = repo?.servers ?? [
    ...settings.sharedServers,
    ...settings.repos.flatMap(({ servers }) => servers),
  ];
  const valid = validateConfig(source, secrets.variables);
  const entries = chooseEntries(valid, secrets.variables, repo && (await withSources(repo, valid.config)));

  for (const { name, entry: written, problem } of entries) {
    const { prefix = name, ...fields } = withOwnKeys(fieldsOf(written));
    const own = splitCommandLine<PlainEntry>(fields, [repo?.path ?? dirname(configFile)]);
    const warn = (message: string) => warnings.push(`"${name}" ${message}.`);
    const hosted = hostedServers.filter((server) => server.name === name);
    const offers = hosted.flatMap(({ hash }) => [...(catalog.read(hash)?.values() ?? [])]);
    const filtered = exportedFilter({
      name,
      prefix: String(prefix),
      own: own.tools,
      outer: [settings.tools, ...(repo ? [repo.tools] : [])],
      tools: offers.length > 0 ? offers.flatMap(({ tools }) => tools.map((tool) => asText(tool.name))) : undefined,
    });
    const { filter, asked = [] } = filtered;
    const whyNot = own.disabled ? "it is off" : (problem ?? filtered.whyNot);
    if (whyNot) {
      warn(`is left out, because ${whyNot.replace(/\.$/, "")}`);
      continue;
    }
    // A client starts its servers in the checkout that it works in. A shared server has only the main one.
    const top = own.scope === "shared" && repo ? repo.path : ".";
    const cwd = own.cwd && forClient(own.cwd, top, repo);
    const topFromCwd = top === "." && cwd ? wayBackFrom(cwd) : top;
    const named = Object.keys(passedVariables(own, new Map(Object.entries(secrets.values))).values);
    const inherited = plainEntry({ env: { ...fieldsOf(config.env), ...fieldsOf(ofRepo.env) } }).entry.env;
    const env = { ...Object.fromEntries(named.map((one) => [one, `\${${one}}`])), ...inherited, ...own.env };
    const complete: PlainEntry = own.command ? { ...own, env } : own;
    const entry = mapTexts(stash.extract(name, complete), (template, key, textName) => {
      const text = forClient(template, key === "cwd" || key === "envFile" ? top : topFromCwd, repo);
      return text.replace(FILE_REFERENCE, (_, path) => {
        const variable = variableName(`${name} ${key === "args" ? "secret" : textName}`);
        warn(`needs ${variable} set to the text of ${path}`);
        return `\${${variable}}`;
      });
    });
    const [, needed] = /\$\{repo\.(\w+)/.exec(JSON.stringify(entry)) ?? [];
    if (needed) {
      const what =
        needed === "name" ? "a repository's name. Give --repo" : `the checkout's path, and its "cwd" is elsewhere`;
      warn(`is left out, because it needs ${what}`);
      continue;
    }
    if (filter) warn("has a tool filter, written as Gemini CLI reads it. Give any other client its own rules");
    if (entry.envFile) warn('has an "envFile", which only VS Code and Cursor read');
    if (asked.length > 0) warn(`excludes ${asked.join(", ")}, since no client's entry can ask for approval`);
    for (const key of ["issuer", "resource", "authorizationParams"])
      if (key in fieldsOf(entry.oauth)) warn(`has "oauth.${key}", which a client may ignore, so check its login there`);
    mcpServers[name] = {
      ...(entry.url ? remoteEntry(entry) : localEntry(entry, settings)),
      includeTools: filter?.allow,
      excludeTools: filter?.deny,
    };
  }
  if (stash.names.length > 0)
    warnings.push(`Set ${stash.names.join(", ")} to the secrets that are written in ${configFile}.`);
  const reposWithOwn = source
    .keysAt(["repositories"])
    .filter((name) =>
      ["mcpServers", "serverFiles", "tools", "env"].some((key) => source.nodeAt(["repositories", name, key])),
    );
  return { mcpServers, warnings, reposWithOwn };
}

/** Throws for a file that cannot be read, since the export would lack its servers. */
async function withSources({ name, path, serverFiles: names }: RepoSettings, config: Config) {
  const serverFiles = await readLimitedServerFiles(path, names);
  for (const file of serverFiles) writtenServersOf(file);
  return { name, path, entry: repoEntry(config.repositories[name] ?? path), files: { serverFiles } };
}

/** The checkout's top as seen from a folder inside it. */
function wayBackFrom(cwd: string): string | undefined {
  return /^\/|\$|\.\./.test(cwd) ? undefined : relative(cwd, ".") || ".";
}

function forClient(template: string, path: string | undefined, repo?: RepoSettings): string {
  const values: Record<string, string | undefined> = { path, name: repo?.name };
  return expandHome(replaceClientVariables(template))
    .replace(/(?<!\$)\$\{repo\.(path|name)\}/g, (whole, key: string) => values[key] ?? whole)
    .replace(/(?<!\$)\$\{env:/g, "${")
    .replace(/\$(?=\$\{)/g, "");
}

function remoteEntry({ type, url, headers, oauth }: PlainEntry): Fields {
  return { type: type === "sse" ? "sse" : "http", url, headers, oauth: oauth || undefined };
}

function localEntry(entry: PlainEntry, { configFile, secretsFile }: Settings): Fields {
  const { command = "", args = [], env = {}, cwd, scope } = entry;
  // A shared server's relative paths start at the config file.
  const isBesideConfig = scope === "shared" && cwd === undefined;
  const line = isBesideConfig
    ? new PrivateFiles(configFile, secretsFile).resolveBesideConfig({ command, args, env })
    : { command, args, env };
  const base = scope === "shared" ? dirname(configFile) : undefined;
  const pathOf = (path: string) => (base && !isAbsolute(path) && !path.startsWith("$") ? join(base, path) : path);
  return {
    ...(cwd === undefined || cwd === "."
      ? { command: line.command, args: line.args }
      : { command: "sh", args: [...IN_FOLDER, pathOf(cwd), line.command, ...line.args] }),
    env: Object.keys(line.env).length > 0 ? line.env : undefined,
    envFile: entry.envFile && pathOf(entry.envFile),
  };
}
