import { NotDelivered } from "../../../src/protocol/errors.js";
import { MAX_SERVER_MESSAGE_BYTES } from "../../../src/protocol/limits.js";
import type { Message } from "../../../src/protocol/messages.js";
import type { StdioLaunch } from "../../../src/protocol/server-spec.js";
import { idInEnds } from "../../../src/protocol/unparsed-message.js";
import { Failure } from "../../../src/util/failure.js";
import { LineSplitter } from "../../../src/util/lines.js";
import { ServerProcess } from "../../runtime/server-process.js";
import { IndentedResponses } from "./damaged-message.js";
import { readStdoutLine } from "./stdout-line.js";
import { TOO_LARGE, type Transport, type TransportEvents } from "./transport.js";

/** A local server, which reads and writes one message a line. */
export class StdioTransport implements Transport {
  readonly pid?: number;
  readonly closed: Promise<string>;
  private readonly process: ServerProcess;
  private readonly indented = new IndentedResponses();
  private writesVersion = false;

  constructor(
    launch: StdioLaunch,
    label: string,
    stallSeconds: number,
    private readonly events: TransportEvents,
  ) {
    this.process = new ServerProcess({
      launch,
      label,
      stallSeconds,
      log: (line) => events.log("debug", line),
      onEnding: () => events.onEnding(),
    });
    this.pid = this.process.pid;
    this.closed = this.process.closed;
    const lines = new LineSplitter(
      MAX_SERVER_MESSAGE_BYTES,
      (line) => this.receive(line),
      (line) => events.onUnanswered(idInEnds(line), new Failure(TOO_LARGE)),
    );
    this.process.stdout?.on("data", (chunk: Buffer) => lines.push(chunk)).on("end", () => lines.end());
  }

  send(message: Message): void {
    if (!this.process.isEnding) this.process.write(toLine(message));
    else if (message.method && message.id !== undefined)
      this.events.onUnanswered(message.id, new NotDelivered("has stopped"));
  }

  recentOutput(): string {
    return this.process.output.recentOutput();
  }

  close(cause: string): void {
    this.process.close(cause);
  }

  private receive(line: string): void {
    const { messages, damaged, noise } = readStdoutLine(line, this.writesVersion);
    this.writesVersion ||= messages.length > 0 && line.includes('"jsonrpc"');
    const unreadable = this.indented.read(line) ?? damaged;
    // Results are never logged.
    const isPartOfResult = this.indented.isInResult && /^\s/.test(line);
    if (noise.trim() && !isPartOfResult)
      this.process.output.add(`Skipped on stdout, not JSON-RPC: ${noise.slice(0, 4000)}`);
    this.process.hasAnswered ||= messages.length > 0;
    if (unreadable) this.events.onDamaged(unreadable);
    for (const message of messages) this.events.onMessage(message);
  }
}

/** Some line readers, Node 24's among them, also end a line at these two characters, which JSON leaves unescaped. */
function toLine(message: Message): string {
  return `${JSON.stringify(message).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029")}\n`;
}
