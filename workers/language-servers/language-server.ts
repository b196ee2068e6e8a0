import type { ServerSpec } from "../../src/protocol/server-spec.js";
import type { Cancellation } from "../../src/util/cancellation.js";
import { withDeadline } from "../../src/util/deadline.js";
import { Failure, messageOf } from "../../src/util/failure.js";
import { Limiter } from "../../src/util/limiter.js";
import type { Preparation } from "../runtime/launch.js";
import { log } from "../runtime/master-link.js";
import { type InstanceHost, SupervisedInstance } from "../runtime/supervised-instance.js";
import { LanguageServerConnection } from "./connection.js";
import { syncFiles } from "./file-sync.js";
import { describePackages } from "./packages.js";
import type { FileVersion, Query, QueryResult } from "./query.js";
import { Requests } from "./requests.js";

/** A query only reads, so one that a crash cut off is put to the restarted server. */
const MAX_ATTEMPTS = 2;
/** A server that sends nothing at all during this many queries in a row is taken to be hung. */
const MAX_SILENT_QUERIES = 3;

/** One language server in one checkout, through all of its runs. */
export class LanguageServer extends SupervisedInstance<LanguageServerConnection> {
  /** Queries take turns, since each decides which documents are open. */
  private readonly turns = new Limiter(1);
  /** The files as of the last query. Any later run has read them since, so this outlasts a restart. */
  private syncedVersions?: Map<string, FileVersion>;
  private packages?: string;

  constructor(
    spec: ServerSpec,
    override readonly checkout: string,
    host: InstanceHost,
  ) {
    super(spec, checkout, `The ${spec.name} language server in ${checkout}`, host);
  }

  get name(): string {
    return this.spec.name;
  }

  /** Starts the server if need be. A `Failure` says why there is no answer by the query's deadline. */
  async ask(query: Query): Promise<QueryResult> {
    const askInTurn = async (cancellation: Cancellation) => {
      await this.turns.enter(cancellation);
      return this.askWithRetry(query, cancellation).finally(() => this.turns.leave());
    };
    const result = await withDeadline(query.cancellation, query.deadline, () => this.onDeadline(), askInTurn);
    if (result.positions.length > 0) return result;
    throw new Failure(`${this.label} does not know the symbol at ${query.position.path}:${query.position.line}.`);
  }

  private async askWithRetry(query: Query, cancellation: Cancellation): Promise<QueryResult> {
    const packages = describePackages(this.name, this.checkout, query.ignored);
    if (packages !== (this.packages ?? packages)) this.renew("was stopped, since its packages have changed");
    this.packages = packages;
    this.syncedVersions ??= query.versions;
    for (let attempt = 1; ; attempt++) {
      const { child: connection, release } = await this.acquire(cancellation);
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

  protected launch(preparation: Preparation): LanguageServerConnection {
    return new LanguageServerConnection(this.name, this.checkout, preparation, {
      label: this.label,
      stallSeconds: this.host.timeouts.stalledWrite,
      log: (line) => log("debug", line, this.name),
    });
  }
}
