import { languageIdOf } from "../../src/builtins/language-server-kinds.js";
import type { ServerSpec } from "../../src/protocol/server-spec.js";
import type { WorkerSettings } from "../../src/protocol/worker-link.js";
import { Failure } from "../../src/util/failure.js";
import { tellMaster } from "../runtime/master-link.js";
import type { LanguageServer } from "./language-server.js";

const CHECKOUT_REMOVED = "was stopped, since its checkout was removed";

/** All the language servers of one worker: one for each entry and checkout, made on first use. */
export class LanguageServers {
  private readonly servers = new Set<LanguageServer>();
  /** Servers that are no longer wanted, until their processes have exited. */
  private readonly leaving = new Set<LanguageServer>();
  private isStopped = false;

  constructor(private settings: WorkerSettings) {}

  configure(settings: WorkerSettings): void {
    this.settings = settings;
    for (const server of this.servers) {
      const spec = this.specs.find(({ name }) => name === server.name);
      if (spec && spec.launch.type !== "invalid") server.update(spec);
      else this.remove(server, "was stopped, since its entry was removed or disabled");
    }
  }

  /** Whether a server is configured for this kind of file. */
  covers(path: string): boolean {
    return this.specFor(path) !== undefined;
  }

  /** The server for a file that `covers` accepts. Its process starts with the first query. */
  async serverFor(checkout: string, path: string): Promise<LanguageServer> {
    // The protocol's library is loaded only by a worker that uses it.
    const { LanguageServer } = await import("./language-server.js");
    const spec = this.specFor(path);
    if (!spec || this.isStopped)
      throw new Failure("The language server has just been stopped or removed from the config.");
    if (spec.launch.type === "invalid")
      throw new Failure(`The ${spec.name} language server is disabled: ${spec.launch.problem}`);
    this.dropRemovedCheckouts();
    const known = [...this.servers].find((server) => server.name === spec.name && server.checkout === checkout);
    if (known) return known;
    const server = new LanguageServer(spec, checkout, {
      timeouts: () => this.settings.timeouts,
      onChange: () => this.report(),
    });
    this.servers.add(server);
    return server;
  }

  dropRemovedCheckouts(): void {
    for (const server of this.servers) if (server.hasLostCheckout) this.remove(server, CHECKOUT_REMOVED);
  }

  /** Stops every server now, whatever it is doing. */
  async stop(cause: string): Promise<void> {
    this.isStopped = true;
    const supervisors = [...this.servers, ...this.leaving].map(({ supervisor }) => supervisor);
    const exits = supervisors.map((supervisor) => supervisor.drain(cause));
    for (const supervisor of supervisors) for (const child of supervisor.children) child.stop(cause);
    await Promise.all(exits);
  }

  private get specs(): ServerSpec[] {
    return this.settings.languageServers ?? [];
  }

  private specFor(path: string): ServerSpec | undefined {
    return this.specs.find(({ name }) => languageIdOf(name, path));
  }

  private remove(server: LanguageServer, cause: string): void {
    this.servers.delete(server);
    this.leaving.add(server);
    void server.supervisor.drain(cause).then(() => this.leaving.delete(server));
  }

  private report(): void {
    tellMaster({ type: "language-servers", servers: [...this.servers].map((server) => server.status()) });
  }
}
