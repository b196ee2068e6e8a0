// The worker's end of the link: reads the master's calls, runs them, and writes their answers.

import type { Socket } from "node:net";
import { GatewayError, ServerError, tagOf } from "../../src/protocol/errors.js";
import { MAX_NOTIFICATION_BACKLOG } from "../../src/protocol/limits.js";
import { linksIn } from "../../src/protocol/links.js";
import { asksForInput, isFields, type Notification, type Reply } from "../../src/protocol/messages.js";
import { type MasterFrame, toLine, type WorkerFrame, type WorkerOrder } from "../../src/protocol/worker-link.js";
import type { WorkerRequest } from "../../src/protocol/worker-request.js";
import { Cancellation } from "../../src/util/cancellation.js";
import { parseExact, stringifyExact } from "../../src/util/exact-json.js";
import { Failure, messageOf } from "../../src/util/failure.js";
import { LineSplitter } from "../../src/util/lines.js";
import { RateLimit } from "../../src/util/rate-limit.js";
import { batchWrites } from "./batch-writes.js";
import { log, sendEventsOn, warnAbout } from "./master-link.js";

/** One request from the master, for as long as it waits for the answer. */
export interface Exchange {
  cancellation: Cancellation;
  notify(notification: Notification): void;
  announceRun(run: string): void;
}

export type Answer = (request: WorkerRequest | WorkerOrder, exchange: Exchange) => Promise<Reply>;

/** For one call's progress and log messages, each of which the master has to pass on. */
const BURST_NOTIFICATIONS = 1000;
const NOTIFICATIONS_PER_SECOND = 100;
const METHODS_WITH_BULK = new Set(["tools/call", "prompts/get", "resources/read"]);

export function serveCalls(requests: Socket, answers: Socket, answer: Answer): void {
  sendEventsOn(answers);
  const running = new Map<number, RunningCall>();
  const arrived: RunningCall[] = [];
  const receive = (line: string) => {
    const frame = parseExact(line) as MasterFrame;
    if ("cancel" in frame) return running.get(frame.cancel)?.cancel();
    const call = new RunningCall(frame.id, frame.request, answers, () => running.delete(frame.id));
    running.set(frame.id, call);
    arrived.push(call);
  };
  const lines = new LineSplitter(Number.POSITIVE_INFINITY, receive, () => {});
  requests.resume().on("data", (chunk: Buffer) => {
    lines.push(chunk);
    const calls = arrived.splice(0);
    const newest = calls.at(-1);
    if (!newest) return;
    // The master sends a call without a receipt to the next worker, so none may start before its receipt is out.
    answers.write(toLine({ received: newest.id }), (error) => {
      if (!error) for (const call of calls) void call.run(answer);
    });
  });
}

class RunningCall implements Exchange {
  readonly cancellation = new Cancellation();
  private hasEnded = false;
  private notificationRate?: RateLimit;
  private notificationBacklog = 0;
  private droppedNotifications = 0;

  constructor(
    readonly id: number,
    private readonly request: WorkerRequest | WorkerOrder,
    private readonly answers: Socket,
    private readonly onEnd: () => void,
  ) {}

  async run(answer: Answer): Promise<void> {
    const { id, request, cancellation } = this;
    try {
      cancellation.throwIfCancelled();
      const reply = await answer(request, this);
      if (this.droppedNotifications > 0 && request.type === "hosted")
        warnAbout(
          request.server,
          `Dropped ${this.droppedNotifications} progress and log messages of one call: too many`,
        );
      const hasBulk = request.type === "hosted" && METHODS_WITH_BULK.has(request.method);
      this.end(hasBulk ? withBulk(id, reply) : toLine({ id, ...reply }));
    } catch (error) {
      if (!cancellation.reason) this.end(toLine(frameFor(id, error)));
    }
  }

  notify(notification: Notification): void {
    if (this.hasEnded) return;
    this.notificationRate ??= new RateLimit(BURST_NOTIFICATIONS, NOTIFICATIONS_PER_SECOND);
    if (this.notificationBacklog > MAX_NOTIFICATION_BACKLOG || !this.notificationRate.admit()) {
      this.droppedNotifications++;
      return;
    }
    const line = toLine({ id: this.id, notification });
    const { length } = line;
    this.notificationBacklog += length;
    batchWrites(this.answers).write(line, () => {
      this.notificationBacklog -= length;
    });
  }

  announceRun(run: string): void {
    batchWrites(this.answers).write(toLine({ id: this.id, run }));
  }

  cancel(): void {
    this.end();
    this.cancellation.cancel(new GatewayError({ code: "cancelled", ran: "unknown" }, "The call was cancelled."));
  }

  private end(lastFrame?: string): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.onEnd();
    if (lastFrame) batchWrites(this.answers).write(lastFrame);
  }
}

/** Leaves in the frame only what the master has to read or translate. */
function withBulk(id: number, reply: Reply): string {
  if (reply.error) return toLine({ id, error: reply.error });
  if (asksForInput(reply)) return toLine({ id, result: reply.result });
  const { resultType, isError, ttlMs, cacheScope, _meta, ...bulk } = reply.result;
  const structuredContent = isFields(bulk.structuredContent) ? undefined : bulk.structuredContent;
  if (structuredContent !== undefined) bulk.structuredContent = undefined;
  const result = { resultType, isError, ttlMs, cacheScope, _meta, structuredContent };
  const frame = toLine({ id, result, hasBulk: true, links: linksIn(reply.result) });
  return `${frame}${stringifyExact(bulk).slice(1, -1)}\n`;
}

function frameFor(id: number, error: unknown): WorkerFrame {
  if (error instanceof ServerError) return { id, error: error.error };
  if (error instanceof Failure) return { id, failure: messageOf(error), tag: tagOf(error) };
  log("error", `A call failed unexpectedly: ${error instanceof Error ? error.stack : error}`);
  const failure = `repomux failed unexpectedly: ${messageOf(error)}. "repomux logs" has the details.`;
  return { id, failure, tag: tagOf(error) };
}
