import type { FastifyInstance } from "fastify";
import type { Overrides } from "../config/load.js";
import type { Settings } from "../config/settings.js";
import { outcomeUnknown } from "../protocol/errors.js";
import { wantsLog } from "../protocol/messages.js";
import { Fleet } from "../supervisor/fleet.js";
import { Reloader } from "../supervisor/reloader.js";
import { type Address, type Front, installShutdown } from "../supervisor/shutdown.js";
import { loadCredentials } from "../system/credentials.js";
import { VERSION } from "../system/installation.js";
import { type GatewayLog, openLog } from "../system/log.js";
import { hasUnsentOutput } from "../system/outlet.js";
import { Redactor } from "../system/redactor.js";
import { RunRecord } from "../system/run-record.js";
import { ensureStateDir } from "../system/state-files.js";
import { pollUntil } from "../system/waiting.js";
import { addAdminRoutes } from "./admin-routes.js";
import { CallTracker } from "./calls/call-tracker.js";
import { Dispatcher } from "./calls/dispatcher.js";
import { Subscriptions } from "./calls/subscriptions.js";
import { Catalog } from "./catalog/catalog.js";
import { Guards } from "./edge/guards.js";
import { createHttpApp } from "./edge/http-app.js";
import { Invitations } from "./edge/invitations.js";
import { LegacyEdge } from "./edge/legacy-edge.js";
import { ListChanges } from "./edge/list-changes.js";
import { type Listener, listen } from "./edge/listener.js";
import { addMcpRoutes } from "./edge/mcp-routes.js";
import { ModernEdge } from "./edge/modern-edge.js";
import { openStreams } from "./edge/responder.js";
import { reportFatalErrors } from "./fatal-errors.js";

export interface GatewayOptions {
  settings: Settings;
  overrides: Overrides;
  stateDir: string;
}

const FLUSH_STREAMS_MS = 250;
const SHORT_CALL_MS = 2000;

/** The master process, assembled. */
export class Gateway implements Front {
  readonly redactor = new Redactor();
  readonly tracker = new CallTracker();
  readonly log: GatewayLog;
  readonly fleet: Fleet;
  readonly reloader: Reloader;
  readonly catalog: Catalog;
  readonly modern: ModernEdge;
  readonly legacy: LegacyEdge;
  readonly app: FastifyInstance;
  private readonly invitations: Invitations;
  private listener?: Listener;

  /** Claims the state directory. Routes can be added until `start`. */
  static async create(options: GatewayOptions): Promise<Gateway> {
    const { settings, stateDir } = options;
    ensureStateDir(stateDir);
    const { token, signingKey } = await loadCredentials(stateDir);
    const record = await RunRecord.claim(stateDir, settings.configFile);
    return new Gateway(options, record, settings.tokenOverride ?? token, signingKey);
  }

  private constructor(
    { settings, overrides, stateDir }: GatewayOptions,
    readonly record: RunRecord,
    readonly token: string,
    signingKey: string,
  ) {
    const { redactor, tracker } = this;
    redactor.learn([token, ...settings.secretValues]);
    this.log = openLog(stateDir, redactor);
    const log = this.log.logger;
    log.info(
      `repomux ${VERSION} is starting (pid ${process.pid}, Node ${process.versions.node}, config ${settings.configFile})`,
    );
    record.reportTo(log);
    for (const warning of settings.warnings) log.warn(warning);

    const fleet = new Fleet(settings, stateDir, record, log);
    const catalog = new Catalog(fleet, stateDir, log);
    const dispatcher = new Dispatcher(fleet, catalog, tracker, signingKey, redactor, log);
    const subscriptions = new Subscriptions(fleet, catalog, dispatcher.resources);
    const services = {
      catalog,
      dispatcher,
      subscriptions,
      listChanges: new ListChanges(fleet, catalog, dispatcher.resources),
    };
    this.fleet = fleet;
    this.catalog = catalog;
    this.reloader = new Reloader(fleet, overrides, redactor, log);
    this.modern = new ModernEdge(services);
    this.legacy = new LegacyEdge(services, signingKey);
    this.app = createHttpApp(new Guards(settings.listen, settings.auth === "none" ? undefined : token), log);
    this.invitations = new Invitations(this.app.server);
    addMcpRoutes(this.app, { fleet, dispatcher, modern: this.modern, legacy: this.legacy, log });
    addAdminRoutes(this.app, this);

    installShutdown(this, fleet, record, this.log);
    reportFatalErrors(record, this.log, redactor);
    process.on("SIGHUP", () => void this.reloader.reload("SIGHUP").catch(() => {}));
  }

  get url(): string {
    return this.listener?.url ?? "";
  }

  async start(): Promise<void> {
    const { fleet, record, log, app } = this;
    try {
      const prepare = () => Promise.all([app.ready(), fleet.apply(fleet.settings)]);
      this.listener = await listen(app.server, fleet.settings.listen, prepare);
    } catch (error) {
      // The caller shows the user this error, so it goes to the file alone.
      log.logger.debug(`Could not start: ${error}`);
      record.killGroups();
      await log.close();
      record.release();
      throw error;
    }
    record.update({ url: this.url });
    log.logger.info(`Listening on ${this.url}/mcp`);
    await this.reloader.watch();
    this.catalog.offers.pruneUnused().catch(() => {});
  }

  async handOver(): Promise<void> {
    if (!this.listener?.handOver) return;
    // A long call may need its client's answer or cancellation, and a handshake cannot wait for it to end.
    const { running } = this.tracker;
    const earlier = [...running];
    if (await pollUntil(() => !earlier.some((call) => running.has(call)), SHORT_CALL_MS))
      await this.listener.handOver();
  }

  announce(): void {
    this.reloader.stop();
    const data = "The gateway is stopping. Running calls will finish; new ones are refused until it is back.";
    for (const stream of openStreams) {
      if (wantsLog(stream.logLevel(), "warning"))
        stream.notify({ method: "notifications/message", params: { level: "warning", logger: "repomux", data } });
    }
  }

  async whenIdle(): Promise<void> {
    await pollUntil(() => this.tracker.running.size === 0 && !hasUnsentOutput(), Number.POSITIVE_INFINITY);
  }

  failCalls(): number {
    return this.tracker.cancelAll(outcomeUnknown("The gateway stopped before this call had finished."));
  }

  async endStreams(): Promise<void> {
    this.invitations.close();
    this.modern.endStreams();
    this.legacy.endStreams();
    await pollUntil(() => this.invitations.areSettled && !hasUnsentOutput(), FLUSH_STREAMS_MS);
  }

  stopListening(): Address[] {
    return this.listener?.close() ?? [];
  }
}
