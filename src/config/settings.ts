import { dirname } from "node:path";
import { CHECKOUT_PLACEHOLDER, type GitHubSettings } from "../protocol/worker-link.js";
import { resolveUserPath } from "../state/locations.js";
import { UsageFailure } from "../util/failure.js";
import { memoizedAdapter } from "./adapt-entry.js";
import { EntryExpander } from "./entry-expander.js";
import { baseEnvironment, looksSecret, workerEnvironment } from "./environment.js";
import { ordinaryValues } from "./ordinary-values.js";
import { PrivateFiles } from "./private-files.js";
import { type ProfileSettings, resolveProfiles } from "./profiles.js";
import { asServerEntry, type Config, type RepoEntry, type ServerEntry, type ToolFilter } from "./schema.js";
import type { Secrets } from "./secrets-file.js";
import { withKnownSettings } from "./server-advice.js";
import { isGlobal, resolveServer, runsWithoutCheckout, type ServerSettings } from "./servers.js";
import type { Validated } from "./validate.js";
import { expand, type RepoVariables, usesRepoVariables } from "./variables.js";

/** The config with its variables expanded and its defaults and overrides applied. */
export interface Settings extends Pick<Config, "listen" | "auth" | "timeouts" | "tools" | "toolSearch"> {
  configFile: string;
  secretsFile: string;
  /** The value of `REPOMUX_TOKEN`, which replaces the generated token. */
  tokenOverride?: string;
  /** The value of `REPOMUX_SIGNING_KEY`, which replaces the generated key. */
  signingKeyOverride?: string;
  profiles: Map<string, ProfileSettings>;
  repos: RepoSettings[];
  /** Absolute paths. Their checkouts are among `repos` only after `loadSettingsAndFolders`. */
  repositoryFolders: string[];
  /** The top-level servers that need no repository: global ones, and `session` ones for agents outside every repository. */
  sharedServers: ServerSettings[];
  sharedWorkerEnv: Record<string, string>;
  /** Values that no log or status answer may hold. */
  secretValues: string[];
  /** Those of `secretValues` that are only settings, which an agent may read and write. */
  ordinaryValues: string[];
  warnings: string[];
}

export interface RepoSettings extends Pick<RepoEntry, "description" | "port" | "eager" | "readOnly"> {
  name: string;
  path: string;
  /** It was found in one of `repositoryFolders`, and has no entry. */
  isDiscovered?: boolean;
  tools: ToolFilter;
  /** The whole environment of the repository's worker. */
  env: Record<string, string>;
  github: GitHubSettings;
  /** Every server that the repository offers, shared ones included. */
  servers: ServerSettings[];
  languageServers: ServerSettings[];
  /** Why the repository is disabled. */
  problem?: string;
}

const MIN_SIGNING_KEY_LENGTH = 32;

export function resolveSettings(
  configFile: string,
  { config, entryProblems }: Validated,
  repos: [string, RepoEntry][],
  secrets: Secrets,
) {
  return new SettingsResolver(configFile, config, entryProblems, secrets).resolve(repos);
}

class SettingsResolver {
  private readonly secretValues = new Set<string>();
  private readonly warnings = new Set<string>();
  private readonly base: Record<string, string>;
  private readonly forWorkers: Record<string, string>;
  private readonly adapt;
  private readonly privateFiles: PrivateFiles;

  constructor(
    private readonly configFile: string,
    private readonly config: Config,
    private readonly entryProblems: Map<string, string>,
    private readonly secrets: Secrets,
  ) {
    this.base = baseEnvironment(secrets.variables);
    this.forWorkers = workerEnvironment(secrets.variables);
    this.adapt = memoizedAdapter<ServerEntry>(secrets);
    this.privateFiles = new PrivateFiles(configFile, secrets.file);
  }

  resolve(entries: [string, RepoEntry][]): Settings {
    const { configFile, config, secrets } = this;
    const tokenOverride = secrets.variables.get("REPOMUX_TOKEN")?.trim() || undefined;
    const signingKeyOverride = this.signingKeyOverride();
    const profiles = this.profiles(tokenOverride);
    const topLevelExpander = this.expander();
    const known = { ...this.base, ...this.forWorkers, ...secrets.values, REPOMUX_TOKEN: tokenOverride ?? "" };
    for (const [name, value] of Object.entries(known)) {
      if (!(name in this.base) || looksSecret("", value)) topLevelExpander.hide(name, value);
    }
    const sharedServers = Object.entries(config.mcpServers)
      .map(([name, entry]) => [name, this.withKnownSettings(entry)] as const)
      .filter(([, entry]) => !entry.disabled && runsWithoutCheckout(entry))
      .map(([name, entry]) => this.server(name, entry));
    const repos = entries.map(([name, entry]) => this.repo(name, entry, sharedServers));
    this.disablePortClashes(repos);
    // A value in the secrets file that is also part of a name or path is not redacted, or errors would be unreadable.
    const publicText = [
      configFile,
      ...[...repos, ...sharedServers].map(({ name }) => name),
      ...repos.map(({ path }) => path),
    ].join("\n");
    return {
      configFile,
      secretsFile: secrets.file,
      tokenOverride,
      signingKeyOverride,
      profiles,
      listen: config.listen,
      auth: config.auth,
      timeouts: config.timeouts,
      tools: config.tools,
      toolSearch: config.toolSearch,
      repos,
      repositoryFolders: config.repositoryFolders.map((folder) => resolveUserPath(folder, dirname(configFile))),
      sharedServers,
      sharedWorkerEnv: { ...this.base, ...this.configuredEnv(topLevelExpander) },
      secretValues: [...this.secretValues].filter((value) => !publicText.includes(value)),
      ordinaryValues: ordinaryValues(secrets.variables, config).filter((value) => this.secretValues.has(value)),
      warnings: [...this.warnings],
    };
  }

  private repo(name: string, entry: RepoEntry, sharedServers: ServerSettings[]): RepoSettings {
    const key = `repositories.${name}`;
    const pathExpander = this.expander({ name, path: "" });
    const expandedPath = pathExpander.text(`${key}.path`, entry.path);
    const path = pathExpander.problem ? entry.path : resolveUserPath(expandedPath, dirname(this.configFile));
    const repo = { name, path, entry };
    const expander = this.expander(repo);
    const env = { ...this.base, ...this.forWorkers, ...this.configuredEnv(expander, repo) };
    const servers = Object.entries({ ...this.config.mcpServers, ...entry.mcpServers })
      .filter(([, server]) => !server.disabled)
      .map(([serverName, written]) => {
        const server = this.withKnownSettings(written, entry);
        const isShared = !Object.hasOwn(entry.mcpServers, serverName) && isGlobal(server);
        const shared = isShared && sharedServers.find((candidate) => candidate.name === serverName);
        return shared || this.server(serverName, server, repo);
      });
    return {
      name,
      path,
      description: entry.description && expand(entry.description, this.secrets.variables, repo).text,
      port: entry.port,
      eager: entry.eager,
      readOnly: entry.readOnly,
      tools: entry.tools,
      env,
      github: this.githubSettings(repo),
      servers,
      languageServers: this.languageServers(repo),
      problem: pathExpander.problem ?? expander.problem ?? this.entryProblems.get(key),
    };
  }

  private signingKeyOverride(): string | undefined {
    const key = this.secrets.variables.get("REPOMUX_SIGNING_KEY")?.trim();
    if (!key) return undefined;
    if (key.length < MIN_SIGNING_KEY_LENGTH) {
      throw new UsageFailure(
        `REPOMUX_SIGNING_KEY needs at least ${MIN_SIGNING_KEY_LENGTH} characters. "openssl rand -hex 32" makes one.`,
      );
    }
    this.secretValues.add(key);
    return key;
  }

  private profiles(mainToken: string | undefined): Map<string, ProfileSettings> {
    const profiles = resolveProfiles(this.config.profiles, mainToken, () => this.expander());
    for (const { name, problem } of profiles.values())
      if (problem) this.warnings.add(`Profile "${name}" is disabled: ${problem}`);
    if (profiles.size > 0 && this.config.auth === "none")
      this.warnings.add('With "auth": "none", a client can leave out its profile\'s token and reach everything.');
    return profiles;
  }

  private languageServers(repo: RepoContext): ServerSettings[] {
    return Object.entries({ ...this.config.languageServers, ...repo.entry.languageServers })
      .filter(([, entry]) => !entry.disabled)
      .map(([name, entry]) => this.server(name, asServerEntry(entry), repo, "languageServers"));
  }

  private githubSettings(repo: RepoContext): GitHubSettings {
    const expander = this.expander(repo);
    const { repo: slug, apiUrl, token } = repo.entry.github;
    const text = (key: string, value?: string) =>
      value && expander.text(`repositories.${repo.name}.github.${key}`, value);
    const settings = { repo: text("repo", slug), apiUrl: text("apiUrl", apiUrl), token: text("token", token) };
    if (settings.token) expander.hide("token", settings.token);
    if (!expander.problem) return settings;
    this.warnings.add(expander.problem);
    return { problem: expander.problem };
  }

  private server(
    name: string,
    written: ServerEntry,
    repo?: RepoContext,
    section: "mcpServers" | "languageServers" = "mcpServers",
  ): ServerSettings {
    const isShared = isGlobal(written);
    const isOwn = repo !== undefined && Object.hasOwn(repo.entry[section], name);
    const expander = this.expander(repo && { name: repo.name, path: isShared ? repo.path : CHECKOUT_PLACEHOLDER });
    const key = `${isOwn ? `repositories.${repo.name}.` : ""}${section}.${name}`;
    expander.problem = this.entryProblems.get(key);
    const { entry, passedEnv, warnings } = this.adapt(written, {
      hasCheckout: repo !== undefined,
      folders: [repo && !isShared ? repo.path : dirname(this.configFile)],
      inheritedNames: Object.keys({ ...this.config.env, ...repo?.entry.env }),
    });
    for (const warning of warnings) this.warnings.add(`${key}: ${warning}.`);
    for (const [variable, value] of Object.entries(passedEnv)) {
      if (looksSecret(variable, value)) expander.hide(variable, value);
    }
    return resolveServer(entry, {
      id: repo && isShared ? `${repo.name}/${name}` : name,
      name,
      key,
      expander,
      inheritedEnv: () => ({ ...this.base, ...passedEnv, ...this.configuredEnv(expander, repo) }),
      folder: isShared || !repo ? dirname(this.configFile) : CHECKOUT_PLACEHOLDER,
      privateFiles: this.privateFiles,
      timeouts: this.config.timeouts,
      warn: (message) => this.warnings.add(message),
    });
  }

  private withKnownSettings(entry: ServerEntry, repo?: RepoEntry): ServerEntry {
    const byCheckout = Object.entries(this.config.env).filter(([, template]) => usesRepoVariables(template));
    const localNames = [...byCheckout.map(([name]) => name), ...Object.keys(repo?.env ?? {})];
    return withKnownSettings(entry, Object.keys(this.config.env), localNames);
  }

  /** The top-level `env`, then the repository's. A variable that is overridden need not be set. */
  private configuredEnv(expander: EntryExpander, repo?: RepoContext): Record<string, string> {
    const inherited = Object.entries(this.config.env).filter(([name, template]) =>
      repo ? !Object.hasOwn(repo.entry.env, name) : !usesRepoVariables(template),
    );
    return {
      ...expander.record("env", Object.fromEntries(inherited)),
      ...(repo && expander.record(`repositories.${repo.name}.env`, repo.entry.env)),
    };
  }

  private disablePortClashes(repos: RepoSettings[]): void {
    const owners = new Map([[this.config.listen.port, "the gateway"]]);
    for (const repo of repos) {
      if (repo.port === undefined) continue;
      const owner = owners.get(repo.port);
      if (owner) repo.problem ??= `its pinned port ${repo.port} belongs to ${owner}. Change or remove its "port".`;
      // The owner is not named, since agents read this problem, and their profile may not reach that repository.
      else owners.set(repo.port, "another repository");
    }
  }

  private expander(repo?: RepoVariables): EntryExpander {
    return new EntryExpander(this.secrets, this.secretValues, repo, dirname(this.configFile));
  }
}

interface RepoContext extends RepoVariables {
  entry: RepoEntry;
}
