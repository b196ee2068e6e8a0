import type { IncomingMessage, ServerResponse } from "node:http";
import { refusal } from "../../protocol/errors.js";
import { MAX_NOTIFICATION_BACKLOG, SHARED_NOTIFICATION_BACKLOG } from "../../protocol/limits.js";
import type { Fields, Notification, Reply, RequestId } from "../../protocol/messages.js";
import { BackpressureWriter, countPeersBehind } from "../../util/backpressure-writer.js";
import { stringifyExact } from "../../util/exact-json.js";

/** JSON text, in pieces where it is large. */
export type Body = string | (string | Buffer)[];

/** Some clients wait only 60 s for a response's headers. */
const STREAM_AFTER_MS = 45_000;
const KEEPALIVE_MS = 15_000;
const MAX_JOINED_BYTES = 64 * 1024;

export const openStreams = new Set<Responder>();

setInterval(() => {
  for (const stream of openStreams) stream.keepAlive();
}, KEEPALIVE_MS).unref();

/**
 * One HTTP response. It is plain JSON until there is something to stream, because a client
 * fails a JSON call at once when the connection is cut, but waits out its timeout on a stream.
 */
export class Responder {
  readonly canStream: boolean;
  readonly mustStream: boolean;
  /** What a stream begins with. */
  prelude?: () => string;
  /** The event id of the answer, if that goes on a stream. */
  answerEventId?: string;
  /** The least severe log message that may be sent on this response unasked, if any. */
  logLevel: () => unknown = () => undefined;
  isStreaming = false;
  isEnded = false;
  /** The client had left before the response ended. */
  wasLost = false;

  private readonly writer: BackpressureWriter;
  private streamTimer?: NodeJS.Timeout;

  constructor(
    request: IncomingMessage,
    private readonly response: ServerResponse,
    stallSeconds: number,
    onStall: () => void,
  ) {
    const { accept } = request.headers;
    const isAny = !accept || accept.includes("*/*");
    this.canStream = isAny || /text\/(event-stream|\*)/i.test(accept);
    this.mustStream = !isAny && !/application\/(json|\*)/i.test(accept);
    if (this.mustStream && !this.canStream)
      throw refusal(406, "Accept must allow application/json or text/event-stream.");
    this.writer = new BackpressureWriter(response, stallSeconds * 1000, () => {
      onStall();
      request.socket.resetAndDestroy();
    });
  }

  get isOpen(): boolean {
    return !this.isEnded && !this.response.destroyed;
  }

  /** Runs once the response has been sent, or the peer has left. */
  onClose(listener: () => void): void {
    if (this.response.destroyed) queueMicrotask(listener);
    else this.response.on("close", listener);
  }

  setHeader(name: string, value: string): void {
    this.response.setHeader(name, value);
  }

  /** Turns the response into a stream if the answer takes long. */
  streamIfSlow(): void {
    if (this.canStream) this.streamTimer ??= setTimeout(() => this.openStream(), STREAM_AFTER_MS);
  }

  openStream(): void {
    if (this.isStreaming || !this.isOpen) return;
    this.isStreaming = true;
    this.response.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-cache",
      "x-accel-buffering": "no",
    });
    this.writer.write(this.prelude?.() ?? ":\n\n");
    openStreams.add(this);
    this.response.on("close", () => openStreams.delete(this));
  }

  /** A notification is dropped for a client that is far behind, or that takes no streams. */
  notify(notification: Notification): void {
    const maxBacklog = Math.min(MAX_NOTIFICATION_BACKLOG, SHARED_NOTIFICATION_BACKLOG / countPeersBehind());
    if (this.writer.backlog < maxBacklog) this.send(stringifyExact({ jsonrpc: "2.0", ...notification }));
  }

  /** Returns whether the message could be put on the stream. */
  send(message: Body, eventId?: string): boolean {
    if (!this.canStream || !this.isOpen) return false;
    this.openStream();
    const start = eventId ? `id: ${eventId}\ndata: ` : "data: ";
    if (typeof message === "string") this.writer.write(`${start}${message}\n\n`);
    else for (const piece of [start, ...message, "\n\n"]) this.writer.write(piece);
    return true;
  }

  /** The status applies only if the response has not become a stream. */
  finish(body: Body, status = 200): void {
    if (this.isStreaming || (this.mustStream && status === 200)) {
      // The prelude may set the event id, so it runs first.
      this.openStream();
      this.send(body, this.answerEventId);
      this.close();
    } else if (this.isOpen) {
      const pieces = typeof body === "string" ? [body] : body;
      const length = pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0);
      if (status === 429) this.setHeader("retry-after", "1");
      this.response.writeHead(status, ["content-type", "application/json", "content-length", String(length)]);
      if (typeof body !== "string") for (const piece of body) this.writer.write(piece);
      this.close(typeof body === "string" ? body : "");
    } else {
      this.close();
    }
  }

  /** Ends the response without a message: as an empty stream, or with a status that says so. */
  end(status?: number): void {
    if (status === undefined && this.canStream) {
      this.prelude = undefined;
      this.openStream();
    }
    if (!this.isStreaming && this.isOpen) this.response.writeHead(status ?? 202);
    this.close();
  }

  keepAlive(): void {
    if (this.writer.backlog === 0) this.writer.write(":\n\n");
  }

  private close(last = ""): void {
    clearTimeout(this.streamTimer);
    openStreams.delete(this);
    if (this.isOpen) this.writer.end(last);
    else if (!this.isEnded) this.wasLost = true;
    this.isEnded = true;
  }
}

/** A JSON-RPC response. `result` stands in for the reply's own, and is joined with its bulk. */
export function responseBody(id: RequestId | null, reply: Reply, result: Fields | undefined = reply.result): Body {
  if (reply.error || !reply.bulk?.length) return stringifyExact({ jsonrpc: "2.0", id, result, error: reply.error });
  const members = stringifyExact(result).slice(1, -1);
  const start = `{"jsonrpc":"2.0","id":${stringifyExact(id)},"result":{${members}${members && ","}`;
  const [only] = reply.bulk;
  const isSmall = reply.bulk.length === 1 && only && only.length < MAX_JOINED_BYTES;
  return isSmall ? `${start}${only}}}` : [start, ...reply.bulk, "}}"];
}
