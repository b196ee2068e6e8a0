import { basename } from "node:path";
import { Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import {
  CancellationTokenSource,
  createMessageConnection,
  type InitializeParams,
  type MessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-languageserver-protocol/node";
import type { StdioLaunch } from "../../src/protocol/server-spec.js";
import type { Child } from "../../src/supervision/supervised.js";
import { Cancellation } from "../../src/util/cancellation.js";
import { Failure, messageOf } from "../../src/util/failure.js";
import { deferred } from "../../src/util/waiting.js";
import type { Preparation } from "../runtime/launch.js";
import { ServerProcess, type ServerProcessOptions } from "../runtime/server-process.js";
import { LoadingState } from "./loading-state.js";
import { settingsFor } from "./settings.js";

const CAPABILITIES: InitializeParams["capabilities"] = {
  workspace: {
    workspaceFolders: true,
    configuration: true,
    didChangeWatchedFiles: { dynamicRegistration: true },
  },
  textDocument: {
    hover: { contentFormat: ["markdown", "plaintext"] },
    // A client that can ask for diagnostics is not sent them, and the server saves the work of finding them.
    diagnostic: { dynamicRegistration: true },
  },
  experimental: { serverStatusNotification: true },
};

/** Requests from the server that need no more than an acknowledgement. */
const ACKNOWLEDGED = [
  "client/registerCapability",
  "client/unregisterCapability",
  "window/workDoneProgress/create",
  "window/showMessageRequest",
  "workspace/diagnostic/refresh",
];

/** One run of a language server: its process, and the protocol's connection to it. */
export class LanguageServerConnection implements Child {
  private readonly started = deferred();
  readonly ready = this.started.promise;
  readonly exited: Promise<string>;
  readonly loading = new LoadingState();
  /** The text of each document that the server has been told is open, by path. */
  readonly openDocuments = new Map<string, string>();
  /** Queries in a row that ran out of time without one message from the server. */
  silentQueries = 0;
  startBlocker?: Failure;
  private process?: ServerProcess;
  private rpc?: MessageConnection;
  private settings?: object;
  private stopCause?: string;

  constructor(
    private readonly language: string,
    private readonly checkout: string,
    readonly preparation: Preparation,
    options: Omit<ServerProcessOptions, "launch">,
  ) {
    this.exited = preparation.ready.then(
      ({ launch }) => this.stopCause ?? this.run({ ...options, launch: launch as StdioLaunch }),
      (error: Failure) => {
        this.startBlocker = error;
        this.stopCause ??= "could not be started";
        return this.stopCause;
      },
    );
  }

  get pid(): number | undefined {
    return this.process?.pid;
  }

  get isEnding(): boolean {
    return this.process?.isEnding ?? this.stopCause !== undefined;
  }

  recentOutput(): string {
    return this.process?.output.recentOutput() ?? "";
  }

  stop(cause: string): void {
    this.stopCause ??= cause;
    this.preparation.cancel();
    this.process?.close(cause);
  }

  /** Rejects when it is cancelled, which the server is told, or when the process has exited. */
  async request<Result>(method: string, params: object, cancellation = new Cancellation()): Promise<Result> {
    if (!this.rpc) throw new Failure(await this.exited);
    const source = new CancellationTokenSource();
    const stopListening = cancellation.onCancel(() => source.cancel());
    try {
      return await cancellation.race(this.rpc.sendRequest<Result>(method, params, source.token));
    } finally {
      stopListening();
    }
  }

  async notify(method: string, params: object): Promise<void> {
    await this.rpc?.sendNotification(method, params);
  }

  /** Resolves with the cause of the exit. */
  private run(options: ServerProcessOptions): Promise<string> {
    this.settings = settingsFor(this.language, this.checkout, options.launch.env);
    const serverProcess = new ServerProcess(options);
    this.process = serverProcess;
    const { stdout, closed } = serverProcess;
    if (!stdout) return closed;

    const reader = new StreamMessageReader(stdout);
    reader.partialMessageTimeout = 0;
    // Writes to this stream never fail. A lost pipe ends the process, which is where it is reported.
    const input = new Writable({
      write: (chunk: Buffer, _encoding, done) => {
        serverProcess.write(chunk);
        done();
      },
    });
    this.rpc = createMessageConnection(reader, new StreamMessageWriter(input));
    this.listen(this.rpc);
    stdout.on("data", () => {
      this.silentQueries = 0;
    });
    void this.exited.then(() => this.rpc?.dispose());
    this.initialize(serverProcess).then(this.started.resolve, (error) =>
      this.stop(`refused to start: ${messageOf(error)}`),
    );
    return closed;
  }

  private listen(rpc: MessageConnection): void {
    for (const method of ACKNOWLEDGED) rpc.onRequest(method, () => null);
    rpc.onRequest("workspace/configuration", ({ items }: { items: unknown[] }) =>
      items.map(() => this.settings ?? null),
    );
    rpc.onRequest("workspace/workspaceFolders", () => [folderOf(this.checkout)]);
    rpc.onNotification("experimental/serverStatus", (status) => this.loading.onStatus(status));
    rpc.onError(() => this.stop('wrote something that is not the language server protocol. Check its "args"'));
    rpc.listen();
  }

  private async initialize(serverProcess: ServerProcess): Promise<void> {
    const folder = folderOf(this.checkout);
    const params: InitializeParams = {
      processId: process.pid,
      clientInfo: { name: "repomux" },
      rootUri: folder.uri,
      workspaceFolders: [folder],
      initializationOptions: this.settings,
      capabilities: CAPABILITIES,
    };
    await this.request("initialize", params);
    serverProcess.hasAnswered = true;
    await this.notify("initialized", {});
  }
}

function folderOf(checkout: string): { uri: string; name: string } {
  return { uri: pathToFileURL(checkout).href, name: basename(checkout) };
}
