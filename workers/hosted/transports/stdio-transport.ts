// Stdout is for messages alone, one on each line, but many servers log there too.
// https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/stdio
import { NotDelivered } from "../../../src/protocol/errors.js";
import { readServerMessages } from "../../../src/protocol/leniency.js";
import { MAX_SERVER_MESSAGE_BYTES } from "../../../src/protocol/limits.js";
import { fieldsOf, isFields, type Message, parseJson } from "../../../src/protocol/messages.js";
import { idInEnds } from "../../../src/protocol/unparsed-message.js";
import { parseRelayed, stringifyExact } from "../../../src/util/exact-json.js";
import { Failure } from "../../../src/util/failure.js";
import { LineSplitter } from "../../../src/util/lines.js";
import { ServerProcess, type ServerProcessOptions } from "../../runtime/server-process.js";
import { MESSAGE_START, readDamagedMessage } from "./damaged-message.js";
import { TOO_LARGE, type Transport, type TransportEvents } from "./transport.js";

/** The TypeScript SDK writes "jsonrpc" last, so a result that is cut short lacks it. Some servers never write it. */
const PART_OF_MESSAGE =
  /["']jsonrpc["']|^\{\s*"result":\s*\{\s*"content":|^\{\s*"id"\s*:\s*"?\d+"?\s*,\s*"(result|error)"\s*:\s*\{/;
/** Two threads may each write a message before either has written its newline. */
const BETWEEN_MESSAGES = new RegExp(String.raw`(?<=\})(?=${MESSAGE_START.source})`);
const INDENTED = "spread a response over several lines. On stdio, each message must be one line";
const MAX_INDENTED_LINES = 100;
const MAX_LOGGED_LENGTH = 4000;

/** A local server. Nothing it prints is repaired: what is no message is logged, or fails the request that waits for it. */
export class StdioTransport extends ServerProcess implements Transport {
  private writesVersion = false;
  /** The first and last lines of the indented JSON that is being printed. */
  private readonly indented: string[] = [];

  constructor(
    options: Omit<ServerProcessOptions, "log">,
    private readonly events: TransportEvents,
  ) {
    super({ ...options, log: (line) => events.log("debug", line), onEnding: events.onEnding });
    const lines = new LineSplitter(
      MAX_SERVER_MESSAGE_BYTES,
      (line) => this.read(line),
      (ends) => events.onDamaged({ kind: "response", id: idInEnds(ends), failure: new Failure(TOO_LARGE) }),
    );
    this.stdout?.on("data", (chunk: Buffer) => lines.push(chunk));
    this.stdout?.on("end", () => {
      lines.end();
      this.endIndented();
    });
  }

  send(message: Message): void {
    if (!this.isEnding) this.write(toLine(message));
    else if (message.method && message.id !== undefined)
      this.events.onUnanswered(message.id, new NotDelivered("has stopped"));
  }

  private read(line: string): void {
    if (this.deliver(line)) return;
    // A server that prints "Working..." without a newline puts its next message on the same line.
    const start = line.search(MESSAGE_START);
    if (start > 0 && PART_OF_MESSAGE.test(line) && this.deliver(line.slice(start))) this.readText(line.slice(0, start));
    else this.readText(line);
  }

  /** For a line that is not one whole message. */
  private readText(line: string): void {
    if (!/^[\s}]/.test(line)) this.endIndented();
    if (this.indented.length > 0 || line.trimEnd() === "{") {
      this.indented.push(line.slice(0, MAX_LOGGED_LENGTH));
      if (this.indented.length > MAX_INDENTED_LINES) this.indented.splice(MAX_INDENTED_LINES / 2, 1);
      if (line.startsWith("}")) this.endIndented();
    } else if (PART_OF_MESSAGE.test(line)) {
      for (const part of line.split(BETWEEN_MESSAGES)) if (!this.deliver(part)) this.skipDamaged(part);
    } else this.logSkipped(line);
  }

  /** Returns false for text that is no message. */
  private deliver(text: string): boolean {
    // Throwing is slow, and a server may print a great deal of text.
    const value = /^\s*(\{|\[\s*\{)/.test(text) ? parseJson(text.trimStart(), parseRelayed) : undefined;
    const { jsonrpc, result, error } = fieldsOf(value);
    // As in `{"id":5,"error":"retrying"}`.
    const isLogRecord = isFields(value) && jsonrpc === undefined && !isFields(result) && !isFields(error);
    const messages = this.writesVersion && isLogRecord ? undefined : readServerMessages(value);
    if (!messages) return false;
    this.hasAnswered = true;
    this.writesVersion ||= text.includes('"jsonrpc"');
    for (const message of messages) this.events.onMessage(message);
    return true;
  }

  /** Servers log other JSON in this form too, so only a whole envelope fails a request. */
  private endIndented(): void {
    if (this.indented.length === 0) return;
    const lines = this.indented.splice(0);
    const text = lines.join("");
    const isEnvelope = text.includes('"jsonrpc"') && idInEnds({ head: text, tail: text }) !== undefined;
    if (isEnvelope) this.skipDamaged(text, INDENTED);
    else for (const line of PART_OF_MESSAGE.test(text) ? ["(an indented message)"] : lines) this.logSkipped(line);
  }

  /** Only the text before the message is logged, since a result may be confidential. */
  private skipDamaged(text: string, problem?: string): void {
    const damaged = readDamagedMessage(text, problem);
    if (damaged) this.events.onDamaged(damaged);
    this.logSkipped(`${text.slice(0, Math.max(text.search(MESSAGE_START), 0))}(a damaged message)`);
  }

  private logSkipped(text: string): void {
    if (text.trim()) this.output.add(`Skipped on stdout, not JSON-RPC: ${text.slice(0, MAX_LOGGED_LENGTH)}`);
  }
}

/**
 * Some line readers, Node 24's among them, also end a line at these two characters, which JSON leaves unescaped.
 * https://github.com/nodejs/node/pull/57591
 */
function toLine(message: Message): string {
  return `${stringifyExact(message).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029")}\n`;
}
