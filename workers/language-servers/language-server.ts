import type { ServerSpec } from "../../src/protocol/server-spec.js";
import type { ServerStatus, WorkerSettings } from "../../src/protocol/worker-link.js";
import { Supervisor } from "../../src/supervision/supervisor.js";
import { Cancellation } from "../../src/util/cancellation.js";
import { awakeClock } from "../../src/util/clock.js";
import { Failure, messageOf } from "../../src/util/failure.js";
import { Limiter } from "../../src/util/limiter.js";
import { inodeOf } from "../runtime/inodes.js";
import { Preparation, retireIfOutdated } from "../runtime/launch.js";
import { log } from "../runtime/master-link.js";
import { LanguageServerConnection } from "./connection.js";
import { syncFiles } from "./file-sync.js";
import type { FileVersion, Query, QueryResult } from "./query.js";
import { Requests } from "./requests.js";

export interface LanguageServerHost {
  timeouts(): WorkerSettings["timeouts"];
  onChange(): void;
}

/** A query only reads, so one that a crash cut off is put to the restarted server. */
const MAX_ATTEMPTS = 2;
/** A server that sends nothing at all during this many queries in a row is taken to be hung. */
const MAX_SILENT_QUERIES = 3;

/** One language server in one checkout, through all of its runs. */
export class LanguageServer {
  readonly supervisor: Supervisor<LanguageServerConnection>;
  private readonly label: string;
  private readonly checkoutInode: number | undefined;
  /** Queries take turns, since each decides which documents are open. */
  private readonly turns = new Limiter(1);
  /** The files as of the last query. Any later run has read them since, so this outlasts a restart. */
  private syncedVersions?: Map<string, FileVersion>;
  private reviewing?: Promise<void>;

  constructor(
    private spec: ServerSpec,
    readonly checkout: string,
    private readonly host: LanguageServerHost,
  ) {
    this.label = `The ${spec.name} language server in ${checkout}`;
    this.checkoutInode = inodeOf(checkout);
    this.supervisor = new Supervisor({
      label: this.label,
      clock: awakeClock,
      launch: () => this.launch(),
      timeouts: () => ({ ...this.spec.timeouts, drain: host.timeouts().drain }),
      isWanted: () => false,
      log: (level, message) => log(level, message, this.name),
      onChange: host.onChange,
    });
  }

  get name(): string {
    return this.spec.name;
  }

  /** Also true when another checkout has since been made at the same path. */
  get hasLostCheckout(): boolean {
    return inodeOf(this.checkout) !== this.checkoutInode;
  }

  /** Only a change to what is started stops the running server. */
  update(spec: ServerSpec): void {
    this.spec = spec;
    this.reviewing = retireIfOutdated(this.supervisor, spec);
    this.supervisor.clearCooldown().catch(() => {});
    this.supervisor.review();
  }

  /** Starts the server if need be. A `Failure` says why there is no answer by the query's deadline. */
  async ask(query: Query): Promise<QueryResult> {
    const cancellation = new Cancellation();
    const cleanups = [
      query.cancellation.onCancel((reason) => cancellation.cancel(reason)),
      awakeClock.after(Math.max(0, query.deadline - awakeClock.now()), () => cancellation.cancel(this.onDeadline())),
    ];
    try {
      await this.turns.enter(cancellation);
      cleanups.push(() => this.turns.leave());
      const result = await this.askWithRetry(query, cancellation);
      if (result.positions.length > 0) return result;
      const { path, line } = query.position;
      throw new Failure(`${this.label} does not know the symbol at ${path}:${line}.`);
    } finally {
      for (const cleanup of cleanups) cleanup();
    }
  }

  status(): ServerStatus {
    const { state, current, restarts, backoff } = this.supervisor;
    const { error, lastError, retryAt } = backoff;
    const { id, name } = this.spec;
    return { id, name, cwd: this.checkout, state, pid: current?.pid ?? null, restarts, error, lastError, retryAt };
  }

  private async askWithRetry(query: Query, cancellation: Cancellation): Promise<QueryResult> {
    this.syncedVersions ??= query.versions;
    if (this.reviewing) await cancellation.race(this.reviewing);
    for (let attempt = 1; ; attempt++) {
      const { child: connection, release } = await this.supervisor.acquire(cancellation);
      try {
        await syncFiles(connection, this, this.syncedVersions, query);
        this.syncedVersions = query.versions;
        const result = await new Requests(connection, this.checkout, cancellation).answer(query);
        this.supervisor.backoff.succeeded();
        return result;
      } catch (error) {
        cancellation.throwIfCancelled();
        if (!connection.isEnding) throw new Failure(`${this.label} failed: ${messageOf(error)}`);
        if (attempt === MAX_ATTEMPTS) throw new Failure(`${this.label} ${await cancellation.race(connection.exited)}.`);
      } finally {
        release();
      }
    }
  }

  /** Says what the server is doing, and stops one that is hung. */
  private onDeadline(): Failure {
    const { state, current } = this.supervisor;
    if (state !== "ready" || !current) return new Failure(`${this.label} is still starting. Call again shortly.`);
    // Queries that wait for their turn run out of time together, and count as one.
    const isLastQuery = this.turns.waiting === 0;
    if (isLastQuery && ++current.silentQueries >= MAX_SILENT_QUERIES)
      current.stop(`sent nothing during ${MAX_SILENT_QUERIES} queries in a row, and was stopped`);
    const activity = current.loading.isLoading ? "is still loading the project" : "did not answer in time";
    return new Failure(`${this.label} ${activity}. Call again shortly.`);
  }

  private launch(): LanguageServerConnection {
    const { spec, checkout, label, supervisor } = this;
    const preparation = new Preparation(spec, checkout, label, supervisor.backoff);
    return new LanguageServerConnection(this.name, checkout, preparation, {
      label: this.label,
      stallSeconds: this.host.timeouts().stalledWrite,
      log: (line) => log("debug", line, this.name),
    });
  }
}
