import type { FastifyInstance } from "fastify";
import type { Overrides } from "../config/load.js";
import type { Settings } from "../config/settings.js";
import { SettingsStore } from "../config/settings-store.js";
import { type GatewayLog, openLog } from "../logging/log.js";
import { Redactor } from "../logging/redactor.js";
import { type Credentials, commandTokenOf, loadCredentials } from "../state/credentials.js";
import { assertNoNewerState, ensureStateDir } from "../state/state-files.js";
import { restoreWhenDeleted } from "../supervision/restore-state.js";
import { RunRecord } from "../supervision/run-record.js";
import { VERSION } from "../util/installation.js";
import { Admin } from "./admin.js";
import { addAdminRoutes } from "./admin-routes.js";
import { Catalog } from "./catalog/catalog.js";
import { AccessPolicy, MAIN_PROFILE } from "./context/access.js";
import { reportFatalErrors } from "./fatal-errors.js";
import { EarlierFailures } from "./fleet/earlier-failures.js";
import { Fleet } from "./fleet/fleet.js";
import { GatewayShutdown } from "./gateway-shutdown.js";
import { DescriptorGuard } from "./http/descriptors.js";
import { Guards } from "./http/guards.js";
import { createHttpApp } from "./http/http-app.js";
import { type Listener, listen, type ShareSockets } from "./http/listener.js";
import { addMcpRoutes } from "./http/mcp-routes.js";
import { OpenResponses } from "./http/open-responses.js";
import { RequestBudget } from "./http/request-budget.js";
import { TokenCheck } from "./http/token-check.js";
import { Logins } from "./logins.js";
import { Reloader } from "./reload.js";
import { serveSecrets } from "./secrets.js";
import { assembleServing, type Serving } from "./serving.js";
import { installShutdown } from "./shutdown.js";

export interface GatewayOptions {
  settings: Settings;
  overrides: Overrides;
  stateDir: string;
  /** Called whenever settings have been put in force. */
  saveLastValid?(settings: Settings): void;
}

/** The master process, assembled. */
export class Gateway {
  readonly redactor = new Redactor();
  readonly admin = new Admin(this);
  readonly settings: SettingsStore;
  readonly log: GatewayLog;
  readonly fleet: Fleet;
  readonly reloader: Reloader;
  readonly catalog: Catalog;
  readonly logins: Logins;
  readonly tokenCheck: TokenCheck;
  readonly descriptors: DescriptorGuard;
  readonly app: FastifyInstance;
  readonly earlierFailures: EarlierFailures;
  readonly serving: Serving;
  readonly shutdown: GatewayShutdown;
  /** Set once the gateway listens. */
  listener?: Listener;
  /** What `status` says about an upgrade that has not finished. */
  upgradeNotice: () => string | undefined = () => undefined;

  /** Claims the state directory. Routes can be added until `start`. */
  static async create(options: GatewayOptions): Promise<Gateway> {
    const { settings, stateDir } = options;
    ensureStateDir(stateDir);
    assertNoNewerState(stateDir);
    const credentials = await loadCredentials(stateDir);
    const record = await RunRecord.claim(stateDir, settings.configFile, commandTokenOf(credentials));
    return new Gateway(options, record, credentials);
  }

  private constructor(
    { settings: initial, overrides, stateDir, saveLastValid }: GatewayOptions,
    readonly record: RunRecord,
    credentials: Credentials,
  ) {
    const { redactor } = this;
    const signingKey = initial.signingKeyOverride ?? credentials.signingKey;
    redactor.learn(initial.secretValues);
    redactor.spare(initial.ordinaryValues);
    this.log = openLog(stateDir, redactor);
    const log = this.log.logger;
    log.info(
      `repomux ${VERSION} is starting (pid ${process.pid}, Node ${process.versions.node}, config ${initial.configFile})`,
    );
    record.reportTo(log);
    for (const warning of initial.warnings) log.warn(warning);

    const settings = new SettingsStore(initial);
    const fleet = new Fleet(settings, stateDir, record, log);
    const policy = new AccessPolicy(settings);
    const catalog = new Catalog(settings, policy, fleet, stateDir, redactor, log);
    this.settings = settings;
    this.fleet = fleet;
    this.catalog = catalog;
    const secrets = serveSecrets(settings, fleet, record, redactor);
    this.logins = new Logins(stateDir, { settings, fleet, discovery: catalog.discovery, secrets, redactor, log });

    const descriptors = new DescriptorGuard(log);
    this.descriptors = descriptors;
    const serving = assembleServing({
      settings,
      policy,
      fleet,
      catalog,
      descriptors,
      redactor,
      log,
      stateDir,
      signingKey,
    });
    this.serving = serving;

    const tokenCheck = new TokenCheck(settings, stateDir, credentials, redactor, log);
    const openResponses = new OpenResponses();
    tokenCheck.on("revoked", (profile) => {
      openResponses.cutOff(profile);
      serving.legacy.cancelCallsOf(profile);
      // After a rotation the agents come back with the new token, and expect their state.
      const isRemoved = profile !== MAIN_PROFILE && !settings.current.profiles.has(profile);
      if (isRemoved) serving.agentInstances.stopAllOfProfile(profile);
      record.update({ commandToken: commandTokenOf(tokenCheck.credentials) });
    });
    this.tokenCheck = tokenCheck;
    const earlierFailures = new EarlierFailures(stateDir, fleet, log);
    this.earlierFailures = earlierFailures;
    const followers = { ...serving, settings, fleet, earlierFailures, catalog, tokenCheck };
    this.reloader = new Reloader({ ...followers, overrides, secrets, redactor, log, saveLastValid });
    const budget = new RequestBudget(() => settings.current.timeouts.stalledWrite * 1000);
    const guards = new Guards(initial.listen, initial.auth);
    this.app = createHttpApp({ guards, tokenCheck, descriptors, budget, log });
    addMcpRoutes(this.app, { ...serving, settings, policy, openResponses, log });
    addAdminRoutes(this.app, this.admin, this);

    this.shutdown = new GatewayShutdown(this);
    installShutdown(this.shutdown, settings, fleet, record, this.log);
    reportFatalErrors(record, this.log, redactor);
    restoreWhenDeleted(stateDir, async () => {
      await tokenCheck.restoreFiles();
      record.update({});
      this.log.reopen();
      log.warn(`Restored the run record and the tokens, since ${stateDir} was deleted`);
    });
    process.on("SIGHUP", () => void this.reloader.reload("SIGHUP").catch(() => {}));
  }

  get url(): string {
    return this.listener?.url ?? "";
  }

  async start(shareSockets?: ShareSockets): Promise<void> {
    const { settings, reloader, record, log, app } = this;
    try {
      const prepare = () =>
        Promise.all([app.ready(), this.serving.history.open().then(() => reloader.putInForce(settings.current))]);
      this.listener = await listen(app.server, settings.current.listen, prepare, shareSockets);
    } catch (error) {
      // The caller shows the user this error, so it goes only to the log file.
      log.logger.debug(`Could not start: ${error}`);
      record.killGroups();
      await log.close();
      record.release();
      throw error;
    }
    record.update({ url: this.url });
    log.logger.info(`Listening on ${this.url}/mcp`);
    await reloader.watch();
    this.catalog.offers.pruneUnused().catch(() => {});
  }
}
