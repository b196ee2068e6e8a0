// The config's servers as plain entries, which a client runs by itself.
import { dirname, isAbsolute, join } from "node:path";
import { clientVariables, replaceClientVariables } from "../config/client-variables.js";
import { splitCommandLine } from "../config/command-line.js";
import { mapTexts } from "../config/entry-texts.js";
import { passedVariables } from "../config/passed-variables.js";
import { type PlainEntry, plainEntry, withOwnKeys } from "../config/plain-entry.js";
import { PrivateFiles } from "../config/private-files.js";
import { readSecrets } from "../config/secrets-file.js";
import type { RepoSettings, Settings } from "../config/settings.js";
import { JsonSource } from "../config/source.js";
import { FILE_REFERENCE } from "../config/variables.js";
import { type Fields, fieldsOf } from "../protocol/messages.js";
import { expandHome } from "../state/locations.js";
import { readTextFile } from "../util/text-file.js";
import { SecretStash } from "./import/secret-stash.js";
import { variableName } from "./import/translate.js";
import { filterOf, limitsOfFilter, limitsOfListedNames, strictest } from "./limits/rules.js";

export interface Exported {
  mcpServers: Record<string, Fields>;
  /** What the user has to do for the entries to run as they do here. */
  warnings: string[];
  /** The repositories whose entries differ from the top level. */
  reposWithOwn: string[];
}

/** Claude Code ignores `cwd`, so a shell changes the folder. */
const IN_FOLDER = ["-c", 'cd -- "$0" && exec "$@"'];

/** The top-level servers, or all that one repository offers. No secret's value is in them. */
export function exportServers(settings: Settings, repo?: RepoSettings): Exported {
  const { configFile } = settings;
  const text = readTextFile(configFile)?.text ?? "{}";
  const source = new JsonSource(configFile, text);
  const config = source.value;
  const ofRepo = fieldsOf(repo && fieldsOf(config.repositories)[repo.name]);
  const secrets = readSecrets(configFile, source);
  const stash = new SecretStash(secrets, text);
  const mcpServers: Exported["mcpServers"] = {};
  const warnings: string[] = [];

  for (const [name, written] of Object.entries({ ...fieldsOf(config.mcpServers), ...fieldsOf(ofRepo.mcpServers) })) {
    const { prefix = name, ...fields } = withOwnKeys(fieldsOf(written));
    const own = splitCommandLine<PlainEntry>(fields, [repo?.path ?? dirname(configFile)]);
    const warn = (message: string) => warnings.push(`"${name}" ${message}.`);
    if (own.disabled || plainEntry(fieldsOf(written)).lostLimits.length > 0) {
      warn("is left out, because it is off");
      continue;
    }
    const named = Object.keys(passedVariables(own, new Map(Object.entries(secrets.values))).values);
    const inherited = plainEntry({ env: { ...fieldsOf(config.env), ...fieldsOf(ofRepo.env) } }).entry.env;
    const env = { ...Object.fromEntries(named.map((one) => [one, `\${${one}}`])), ...inherited, ...own.env };
    const complete: PlainEntry = own.command ? { ...own, env } : own;
    const entry = mapTexts(
      stash.extract(name, complete, () => {}),
      (template, key, textName) =>
        forClient(template, repo).replace(FILE_REFERENCE, (_, path) => {
          const variable = variableName(`${name} ${key === "args" ? "secret" : textName}`);
          warn(`needs ${variable} set to the text of ${path}`);
          return `\${${variable}}`;
        }),
    );
    if (JSON.stringify(entry).includes("${repo.")) {
      warn("is left out, because it needs a repository's name. Give --repo");
      continue;
    }
    const filters = [settings.tools, ...(repo ? [repo.tools] : [])].map((filter) =>
      limitsOfListedNames(filter, String(prefix)),
    );
    const filter = filterOf(strictest([limitsOfFilter(entry.tools), ...filters]));
    if (filter) warn("has a tool filter, written as Gemini CLI reads it. Give any other client its own rules");
    if (entry.envFile) warn('has an "envFile", which only VS Code and Cursor read');
    mcpServers[name] = {
      ...(entry.url ? remoteEntry(entry) : localEntry(entry, settings, repo)),
      includeTools: filter?.allow,
      excludeTools: filter?.deny,
    };
  }
  if (stash.names.length > 0)
    warnings.push(`Set ${stash.names.join(", ")} to the secrets that are written in ${configFile}.`);
  if (repo?.readOnly) warnings.push(`"${repo.name}" is readOnly, which no client's entry can say.`);
  const reposWithOwn = source
    .keysAt(["repositories"])
    .filter((name) => ["mcpServers", "tools", "env"].some((key) => source.nodeAt(["repositories", name, key])));
  return { mcpServers, warnings, reposWithOwn };
}

/** A client starts its servers in the project, so without a repository that is ".". */
function forClient(template: string, repo?: RepoSettings): string {
  const values: Record<string, string | undefined> = { path: repo?.path ?? ".", name: repo?.name };
  return expandHome(replaceClientVariables(template, clientVariables()))
    .replace(/(?<!\$)\$\{repo\.(path|name)\}/g, (whole, key: string) => values[key] ?? whole)
    .replace(/(?<!\$)\$\{env:/g, "${")
    .replace(/\$(?=\$\{)/g, "");
}

function remoteEntry({ type, url, headers, oauth }: PlainEntry): Fields {
  return { type: type === "sse" ? "sse" : "http", url, headers, oauth: oauth || undefined };
}

function localEntry(entry: PlainEntry, { configFile, secretsFile }: Settings, repo?: RepoSettings): Fields {
  const { command = "", args = [], env = {}, cwd, scope } = entry;
  // A shared server's relative paths start at the config file.
  const isBesideConfig = scope === "shared" && cwd === undefined;
  const line = isBesideConfig
    ? new PrivateFiles(configFile, secretsFile).resolveBesideConfig({ command, args, env })
    : { command, args, env };
  const base = scope === "shared" ? dirname(configFile) : repo?.path;
  const pathOf = (path: string) => (base && !isAbsolute(path) && !path.startsWith("$") ? join(base, path) : path);
  return {
    ...(cwd === undefined || cwd === "."
      ? { command: line.command, args: line.args }
      : { command: "sh", args: [...IN_FOLDER, pathOf(cwd), line.command, ...line.args] }),
    env: Object.keys(line.env).length > 0 ? line.env : undefined,
    envFile: entry.envFile && pathOf(forClient(entry.envFile, repo)),
  };
}
