import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { saveFolderNames } from "../config/folder-names.js";
import { loadSettingsAndFolders, type Overrides } from "../config/load.js";
import type { Settings } from "../config/settings.js";
import type { SettingsStore } from "../config/settings-store.js";
import type { SecretCommands } from "../config/variables/secret-commands.js";
import { checkRepo } from "../git/repo-check.js";
import type { Logger } from "../logging/log.js";
import type { Redactor } from "../logging/redactor.js";
import { needsRestartNotice } from "../protocol/status.js";
import { Cancellation } from "../util/cancellation.js";
import { messageOf, UsageFailure } from "../util/failure.js";
import { Limiter } from "../util/limiter.js";
import type { Catalog } from "./catalog/catalog.js";
import type { EarlierFailures } from "./fleet/earlier-failures.js";
import type { Applied, Fleet } from "./fleet/fleet.js";
import { retryFailed } from "./fleet/retry.js";
import type { TokenCheck } from "./http/token-check.js";
import type { Serving } from "./serving.js";
import { Watcher } from "./watcher.js";

interface ReloadServices extends Pick<Serving, "router" | "subscriptions" | "history"> {
  settings: SettingsStore;
  overrides: Overrides;
  fleet: Fleet;
  earlierFailures: EarlierFailures;
  catalog: Catalog;
  tokenCheck: TokenCheck;
  secrets: SecretCommands;
  redactor: Redactor;
  log: Logger;
  saveLastValid?(settings: Settings): void;
}

export interface Reloaded extends Applied {
  /** Resolves when everything that had failed has been tried again, and remote servers have been listed again. */
  refreshed: Promise<unknown>;
}

/** The settings that only a full restart changes, with the names that the user knows them by. */
const FIXED_AT_START = [
  ["listen", "listen"],
  ["auth", "auth"],
  ["signingKeyOverride", "REPOMUX_SIGNING_KEY"],
] as const;

/** Puts the config and secrets files in force. A bad file changes nothing. */
export class Reloader {
  /** Why the files on disk are not the ones in force. */
  error: string | null = null;
  needsRestart: string[] = [];
  private readonly watcher: Watcher;
  private readonly turn = new Limiter(1);
  private hadConfigFile: boolean;

  constructor(private readonly services: ReloadServices) {
    this.watcher = new Watcher(services, (reason, options) => this.reload(reason, options).catch(() => {}));
    this.hadConfigFile = existsSync(services.settings.current.configFile);
  }

  /**
   * The one way to reload, for a saved file, SIGHUP and `repomux reload` alike. Rejects with a `UsageFailure` for a bad
   * file. A reload that the user has not asked for does nothing that could make a password manager prompt.
   */
  async reload(reason: string, { isRequested = true } = {}): Promise<Reloaded> {
    const { settings, fleet, earlierFailures, catalog, secrets, redactor, log } = this.services;
    await this.turn.enter(new Cancellation());
    try {
      const before = settings.current;
      await this.watcher.rememberFiles();
      // Reading looks for commands in each repository, and leaves out only those that are known to hang.
      await Promise.all(before.repos.map(({ path }) => checkRepo(path)));
      const onDisk = await this.read().catch((error) => this.refuse(error));

      if (isRequested) secrets.forget();
      redactor.learn(onDisk.secretValues);
      redactor.spare(onDisk.ordinaryValues);
      const next = {
        ...onDisk,
        listen: before.listen,
        auth: before.auth,
        signingKeyOverride: before.signingKeyOverride,
      };
      // Equal settings keep their identity, so that nothing which is derived from them is built or compared again.
      const { changes, settled } = await this.putInForce(isDeepStrictEqual(next, before) ? before : next);
      this.error = null;
      this.needsRestart = FIXED_AT_START.flatMap(([key, name]) =>
        isDeepStrictEqual(onDisk[key], next[key]) ? [] : name,
      );
      if (next.secretsFile !== before.secretsFile) await this.watcher.rememberFiles();

      changes.push(...changesBesideRepos(before, next));
      log.info(`Reloaded after ${reason}${changes.length > 0 ? `: ${changes.join("; ")}` : ""}`);
      for (const warning of next.warnings) if (!before.warnings.includes(warning)) log.warn(warning);
      for (const name of this.needsRestart) log.warn(needsRestartNotice(name));

      const refreshed = settled.then(async () => {
        const failedEarlier = isRequested ? await earlierFailures.take() : [];
        await Promise.all([
          retryFailed(fleet.slots, failedEarlier),
          isRequested && catalog.discovery.refreshRemoteOffers(),
        ]);
      });
      return { changes, settled, refreshed };
    } finally {
      this.turn.leave();
    }
  }

  /** Also starts the gateway off. Nothing waits once the store has changed, so no request sees two parts disagree. */
  async putInForce(next: Settings): Promise<Applied> {
    const { settings, fleet, router, catalog, subscriptions, tokenCheck, history, saveLastValid, log } = this.services;
    const plans = await fleet.planFor(next);
    if (fleet.isDraining) return { changes: [], settled: Promise.resolve() };

    settings.replace(next);
    const applied = fleet.adopt(plans);
    router.forgetReachableSlots();
    catalog.followSettings();
    subscriptions.resubscribe();
    void tokenCheck.followSettings();
    this.watcher.followSettings();

    history.prune();
    saveFolderNames(next, log);
    saveLastValid?.(next);
    for (const problem of disabledServers(next)) log.warn(problem);
    return applied;
  }

  /** For a gateway that was started on the last valid config, since the files on disk have this error. */
  startedDespite(error: string): void {
    this.error = this.services.redactor.redact(error);
    this.hadConfigFile = true;
  }

  watch(): Promise<void> {
    return this.watcher.start(async () =>
      isDeepStrictEqual(await this.read().catch(() => undefined), this.services.settings.current),
    );
  }

  stop(): void {
    this.watcher.stop();
  }

  private async read(): Promise<Settings> {
    const { configFile } = this.services.settings.current;
    const exists = existsSync(configFile);
    if (this.hadConfigFile && !exists) throw new UsageFailure(`${configFile} no longer exists. Restore it.`);
    this.hadConfigFile = exists;
    return loadSettingsAndFolders(configFile, this.services.overrides);
  }

  private refuse(error: unknown): never {
    this.error = this.services.redactor.redact(messageOf(error));
    this.services.log.error(`The config was not reloaded, and the previous one stays in force: ${this.error}`);
    throw new UsageFailure(this.error);
  }
}

function changesBesideRepos(before: Settings, after: Settings): string[] {
  const changes: string[] = [];
  if (!isDeepStrictEqual(after.sharedServers, before.sharedServers)) changes.push("Updated the shared servers");
  if (!isDeepStrictEqual(after.profiles, before.profiles)) changes.push("Updated the profiles");
  if (after.tokenOverride !== before.tokenOverride) changes.push("Replaced the access token");
  return changes;
}

function disabledServers({ repos, sharedServers }: Settings): Set<string> {
  const servers = [...sharedServers, ...repos.flatMap((repo) => repo.servers)];
  const problems = servers.flatMap(({ name, launch, variables }) => {
    const problem = launch.type === "invalid" ? launch.problem : variables.expectedProblem;
    return problem ? `Server "${name}" is disabled: ${problem}` : [];
  });
  return new Set(problems);
}
