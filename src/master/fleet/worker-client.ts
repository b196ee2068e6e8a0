import { once } from "node:events";
import { Socket } from "node:net";
import { GatewayError, NotDelivered } from "../../protocol/errors.js";
import type { Notification, Reply } from "../../protocol/messages.js";
import {
  greeting,
  type LinkDirection,
  toLine,
  type WorkerEvent,
  type WorkerFrame,
  type WorkerOrder,
} from "../../protocol/worker-link.js";
import type { WorkerRequest } from "../../protocol/worker-request.js";
import { LOOPBACK } from "../../supervision/ports.js";
import { Cancellation } from "../../util/cancellation.js";
import { parseExact } from "../../util/exact-json.js";
import { Failure } from "../../util/failure.js";
import { LineSplitter } from "../../util/lines.js";

export interface CallChannel {
  cancellation: Cancellation;
  notify(notification: Notification): void;
  onRun?(run: string): void;
}

/** The link broke after the worker may have started on the request. */
export class LinkLost extends Failure {}

interface PendingCall {
  channel: CallChannel;
  resolve(reply: Reply): void;
  reject(error: Error): void;
  stopListening(): void;
}

/** The master's end of the link to one worker. All calls share it, and those of one turn of the event loop share a write. */
export class WorkerClient {
  private readonly requests = new Socket();
  private readonly answers = new Socket();
  private readonly pending = new Map<number, PendingCall>();
  /** By call id. A call stays here while the worker does not read, so that cancelling it frees its memory. */
  private readonly unsent = new Map<number, string>();
  private lastId = 0;
  private lastReceivedId = 0;
  private isFlushDue = false;
  private hasHeard = false;
  isConnected = false;

  /** `onBroken` runs when either connection closes, which a healthy worker never causes. */
  constructor(
    private readonly onEvent: (event: WorkerEvent) => void,
    onBroken: (error: Error | null) => void,
  ) {
    const { requests, answers } = this;
    const readFrame = (line: string) => {
      const frame = parseExact(line) as WorkerFrame;
      if ("hasBulk" in frame) lines.takeNextRaw((bulk) => this.receive(frame, bulk));
      else this.receive(frame);
    };
    const lines = new LineSplitter(Number.POSITIVE_INFINITY, readFrame, () => {});
    for (const socket of [requests, answers]) socket.on("error", () => {}).on("close", () => onBroken(socket.errored));
    requests.on("drain", () => this.flush());
    answers.on("data", (chunk: Buffer) => {
      this.hasHeard = true;
      try {
        lines.push(chunk);
      } catch (error) {
        // Whatever comes from one worker's port may end that link, but never the master.
        answers.destroy(error as Error);
      }
    });
    answers.on("close", (hadError) => this.failPending(hadError));
  }

  /** What was sent before this goes out first. */
  async connect(port: number, secret: string): Promise<void> {
    const open = async (direction: LinkDirection) => {
      const socket = this[direction].setNoDelay().connect(port, LOOPBACK);
      await once(socket, "connect");
      socket.write(greeting(secret, direction));
    };
    await Promise.all([open("requests"), open("answers")]);
    this.isConnected = true;
    this.flush();
  }

  /** For a worker that has exited. A link that is connected ends by itself, once its last answers have been read. */
  closeUnlessConnected(): void {
    if (!this.isConnected) this.answers.destroy();
  }

  /** Whether a call is under way, or the worker has sent anything since this was last asked. */
  wasUsed(): boolean {
    const wasUsed = this.hasHeard || this.pending.size > 0;
    this.hasHeard = false;
    return wasUsed;
  }

  /** Resolves when the worker has taken the order on, or with undefined when the link is lost. */
  order(order: WorkerOrder): Promise<Reply | undefined> {
    return this.call(order, { cancellation: new Cancellation(), notify() {} }).catch(() => undefined);
  }

  /** A failure that the worker reports is thrown as a `GatewayError`. */
  call(request: WorkerRequest | WorkerOrder, channel: CallChannel): Promise<Reply> {
    return new Promise((resolve, reject) => {
      channel.cancellation.throwIfCancelled();
      if (this.answers.destroyed) throw new NotDelivered("lost its connection");
      const id = ++this.lastId;
      this.unsent.set(id, toLine({ id, request }));
      const stopListening = channel.cancellation.onCancel((reason) => this.cancel(id, reason));
      this.pending.set(id, { channel, resolve, reject, stopListening });
      if (!this.isFlushDue) setImmediate(() => this.flush());
      this.isFlushDue = true;
    });
  }

  private flush(): void {
    this.isFlushDue = false;
    if (!this.isConnected || this.unsent.size === 0 || this.requests.writableNeedDrain) return;
    this.requests.cork();
    for (const [id, line] of this.unsent) {
      this.unsent.delete(id);
      if (!this.requests.write(line)) break;
    }
    this.requests.uncork();
  }

  private cancel(id: number, reason: Error): void {
    this.take(id)?.reject(reason);
    if (!this.unsent.delete(id)) this.requests.write(toLine({ cancel: id }));
  }

  private receive(frame: WorkerFrame, bulk?: Buffer[]): void {
    if ("received" in frame) this.lastReceivedId = frame.received;
    else if ("event" in frame) this.onEvent(frame.event);
    else if ("notification" in frame) this.pending.get(frame.id)?.channel.notify(frame.notification);
    else if ("run" in frame) this.pending.get(frame.id)?.channel.onRun?.(frame.run);
    else if ("failure" in frame) this.take(frame.id)?.reject(new GatewayError(frame.tag, frame.failure));
    else if ("error" in frame) this.take(frame.id)?.resolve({ error: frame.error });
    else this.take(frame.id)?.resolve({ result: frame.result, bulk, links: frame.links });
  }

  /** Only a connection that ended in order is sure to have delivered every receipt. */
  private failPending(mayHaveLostReceipts: boolean): void {
    this.requests.destroy();
    for (const id of this.pending.keys()) {
      const mayHaveRun = id <= this.lastReceivedId || (mayHaveLostReceipts && !this.unsent.has(id));
      this.take(id)?.reject(new (mayHaveRun ? LinkLost : NotDelivered)("lost its connection"));
    }
    this.unsent.clear();
  }

  private take(id: number): PendingCall | undefined {
    const call = this.pending.get(id);
    this.pending.delete(id);
    call?.stopListening();
    return call;
  }
}
