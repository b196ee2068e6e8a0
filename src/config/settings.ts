import { dirname } from "node:path";
import type { FolderScan } from "../git/repository-folders.js";
import { type CheckoutEnv, lateNamesIn, lateReference } from "../protocol/launch-variables.js";
import type { ForgeConfig } from "../protocol/worker-link.js";
import { expandHome, resolveUserPath } from "../state/locations.js";
import { authorityProblems, isNetworkVariable } from "../util/authorities.js";
import { UsageFailure } from "../util/failure.js";
import { EntryExpander, type Timing } from "./entry/entry-expander.js";
import type { Config, RepoEntry, ToolFilter } from "./file/schema.js";
import { resolveForges, resolveGitHub } from "./forges/resolve.js";
import { type ProfileSettings, resolveProfiles } from "./profiles.js";
import type { RepositoryFiles } from "./servers/repository-files.js";
import { problemOfFile } from "./servers/server-files.js";
import { configuredEnv, type RepoContext, ServerResolver } from "./servers/server-resolver.js";
import type { ServerSettings } from "./servers/servers.js";
import { baseEnvironment, FORGE_VARIABLES, looksSecret, workerEnvironment } from "./variables/environment.js";
import { ordinaryValues } from "./variables/ordinary-values.js";
import type { SecretCommandSettings } from "./variables/secret-commands.js";
import type { Secrets } from "./variables/secrets-file.js";
import { expand, type RepoVariables } from "./variables/variables.js";

/** The config with its variables expanded and its defaults and overrides applied. */
export interface Settings extends Pick<Config, "listen" | "auth" | "timeouts" | "tools" | "toolSearch" | "history"> {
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
  /** What `loadSettingsAndFolders` read from the repositories' disks, by which a later change there is told. */
  findings?: { folderScans: FolderScan[]; repositoryFiles: ReadonlyMap<string, RepositoryFiles> };
  /** The top-level servers that need no repository: global ones, and `session` ones for agents outside every repository. */
  sharedServers: ServerSettings[];
  sharedWorkerEnv: Record<string, string>;
  secretCommands: SecretCommandSettings;
  /** Values that no log or status answer may hold. */
  secretValues: string[];
  /** Those of `secretValues` that are only settings, which an agent may read and write. */
  ordinaryValues: string[];
  warnings: string[];
}

export interface RepoSettings
  extends ForgeConfig,
    Pick<RepoEntry, "description" | "port" | "eager" | "readOnly" | "serverFiles"> {
  name: string;
  path: string;
  /** It was found in one of `repositoryFolders`, and has no entry. */
  isDiscovered?: boolean;
  tools: ToolFilter;
  /** The whole environment of the repository's worker. */
  env: Record<string, string>;
  /** Every server that the repository offers, shared ones included. */
  servers: ServerSettings[];
  languageServers: ServerSettings[];
  checkoutEnv: CheckoutEnv;
  /** The variables that its env files mention. Absent if nothing about its servers depends on them. */
  variableNames?: string[];
  /** Why the repository is disabled. */
  problem?: string;
}

const MIN_SIGNING_KEY_LENGTH = 32;

export class SettingsResolver {
  private readonly secretValues = new Set<string>();
  private readonly warnings = new Set<string>();
  /** Most repositories have the same, and each check reads files. */
  private readonly checkedNetworks = new Set<string>();
  private readonly base: Record<string, string>;
  private readonly forWorkers: Record<string, string>;
  /** With a late reference for each secret command. */
  private readonly secrets: Secrets;
  private readonly servers: ServerResolver;
  private readonly forges: ForgeConfig["forges"];

  constructor(
    private readonly configFile: string,
    private readonly config: Config,
    private readonly entryProblems: Map<string, string>,
    private readonly plainSecrets: Secrets,
  ) {
    const ofCommands = Object.keys(config.secretCommands).map((name) => [name, lateReference(name)] as const);
    this.secrets = { ...plainSecrets, variables: new Map([...plainSecrets.variables, ...ofCommands]) };
    this.base = baseEnvironment(plainSecrets.variables);
    this.forWorkers = workerEnvironment(this.secrets.variables);
    const { secrets, base, warnings } = this;
    const expander = this.expander.bind(this);
    this.servers = new ServerResolver({ configFile, config, entryProblems, secrets, base, warnings, expander });
    this.forges = resolveForges(config.forges, expander, warnings);
  }

  resolve(entries: [string, RepoEntry][], files: ReadonlyMap<string, RepositoryFiles>): Settings {
    const { configFile, config, plainSecrets: secrets } = this;
    const tokenOverride = secrets.variables.get("REPOMUX_TOKEN")?.trim() || undefined;
    const signingKeyOverride = this.signingKeyOverride();
    const profiles = this.profiles(tokenOverride);
    const topLevelExpander = this.expander(undefined, "use");
    const known = { ...this.base, ...this.forWorkers, ...secrets.values, REPOMUX_TOKEN: tokenOverride ?? "" };
    for (const [name, value] of Object.entries(known)) {
      if (!(name in this.base) || looksSecret("", value)) topLevelExpander.hide(name, value);
    }
    const repos = entries.map(([name, entry]) => this.repo(name, entry, files.get(name)));
    const sharedServers = this.servers.shared.filter((server) => !isOnlyForCheckouts(server, repos));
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
      history: config.history,
      repos,
      repositoryFolders: config.repositoryFolders.map((folder) => resolveUserPath(folder, dirname(configFile))),
      sharedServers,
      sharedWorkerEnv: this.workerEnv(topLevelExpander).env,
      secretCommands: this.secretCommands(),
      secretValues: [...this.secretValues].filter((value) => !publicText.includes(value)),
      ordinaryValues: ordinaryValues(secrets, config).filter((value) => this.secretValues.has(value)),
      warnings: [...this.warnings],
    };
  }

  private repo(name: string, entry: RepoEntry, files?: RepositoryFiles): RepoSettings {
    const key = `repositories.${name}`;
    const pathExpander = this.expander({ name, path: "" });
    const expandedPath = pathExpander.text(`${key}.path`, entry.path);
    const path = pathExpander.problem ? entry.path : resolveUserPath(expandedPath, dirname(this.configFile));
    const repo: RepoContext = { name, path, entry, files };
    const expander = this.expander(repo, "use");
    const { env, lateEnv } = this.workerEnv(expander, repo);
    const servers = this.servers.serversOf(repo);
    for (const warning of (files?.serverFiles ?? []).flatMap(problemOfFile)) this.warnings.add(warning);
    return {
      name,
      path,
      description: entry.description && expand(entry.description, this.plainSecrets.variables, repo).text,
      port: entry.port,
      eager: entry.eager,
      readOnly: entry.readOnly,
      tools: entry.tools,
      env,
      github: { ...resolveGitHub(name, entry.github, this.expander(repo), this.warnings), lateEnv },
      forges: this.forges,
      servers,
      languageServers: this.servers.languageServersOf(repo),
      checkoutEnv: this.servers.checkoutEnvOf(repo),
      serverFiles: entry.serverFiles,
      variableNames: repo.needsVariableNames ? (files?.variableNames ?? []) : undefined,
      problem: pathExpander.problem ?? expander.problem ?? this.entryProblems.get(key),
    };
  }

  private signingKeyOverride(): string | undefined {
    const key = this.plainSecrets.variables.get("REPOMUX_SIGNING_KEY")?.trim();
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

  /** A worker's environment. What comes from a secret command is set apart, so that git works without it. */
  private workerEnv(expander: EntryExpander, repo?: RepoContext) {
    const env = { ...this.base, ...(repo && this.forWorkers) };
    for (const [key, templates] of configuredEnv(this.config, repo))
      Object.assign(env, expander.record(key, templates));
    const lateEnv: Record<string, string> = {};
    for (const [name, text] of Object.entries(env)) {
      if (lateNamesIn(text).length === 0) continue;
      delete env[name];
      if (FORGE_VARIABLES.includes(name)) lateEnv[name] = text;
      if (isNetworkVariable(name))
        this.warnings.add(
          `${name} from a secret command has no effect on forges and remote servers. Put it in the secrets file, or in a server's own "env".`,
        );
    }
    const network = JSON.stringify(Object.entries(env).filter(([name]) => isNetworkVariable(name)));
    if (!this.checkedNetworks.has(network)) for (const problem of authorityProblems(env)) this.warnings.add(problem);
    this.checkedNetworks.add(network);
    return { env, lateEnv };
  }

  private secretCommands(): SecretCommandSettings {
    const { config, configFile, plainSecrets } = this;
    const expander = new EntryExpander(plainSecrets, this.secretValues, undefined, dirname(configFile), "load");
    const commands = Object.entries(config.secretCommands).map(([name, argv]) => {
      expander.problem = undefined;
      const words = argv.map((word) => expandHome(expander.text(`secretCommands.${name}`, word)));
      if (expander.problem) this.warnings.add(expander.problem);
      return [name, { words, problem: expander.problem }];
    });
    const env = commands.length > 0 ? Object.fromEntries(plainSecrets.variables) : {};
    return { commands: Object.fromEntries(commands), env, cwd: dirname(configFile), seconds: config.timeouts.start };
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

  private expander(repo?: RepoVariables, timing: Timing = "load"): EntryExpander {
    return new EntryExpander(this.secrets, this.secretValues, repo, dirname(this.configFile), timing);
  }
}

/** A top-level server that lacks a variable outside every repository is not broken if it runs in their checkouts. */
function isOnlyForCheckouts(shared: ServerSettings, repos: RepoSettings[]): boolean {
  if (shared.launch.type !== "invalid") return false;
  const namesakes = repos.flatMap(({ servers }) => servers.filter(({ name }) => name === shared.name));
  return !namesakes.includes(shared) && namesakes.some(({ launch }) => launch.type !== "invalid");
}
