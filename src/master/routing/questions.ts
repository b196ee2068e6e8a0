import { randomUUID } from "node:crypto";
import { createRequestStateCodec } from "@modelcontextprotocol/server";
import { ErrorCode, invalidParams } from "../../protocol/errors.js";
import {
  canAnswer,
  type Fields,
  fieldsOf,
  type Message,
  type Notification,
  type Reply,
  type RpcError,
} from "../../protocol/messages.js";
import { Cancellation } from "../../util/cancellation.js";
import { awakeClock } from "../../util/clock.js";
import { digest } from "../../util/crypto.js";
import { stringifyExact } from "../../util/exact-json.js";
import { Failure } from "../../util/failure.js";
import type { WorkerLease } from "../fleet/worker-lease.js";
import type { Call, QuestionState, SessionChannel } from "./call.js";
import type { CallTracker } from "./call-tracker.js";

/** A client's answers, by each question's key. */
export interface Answers {
  responses: Fields;
  refusals: Record<string, RpcError>;
}

/** A question that a 2026 client got as the result of its request, and answers by sending that again. */
export interface HeldQuestion {
  /** Names the call and where it ran. Only a call with the same subject takes the answer. */
  subject: string;
  state: string;
  /** Keeps the worker that asked, even through a restart or drain. */
  lease: WorkerLease;
  timeoutMs: number;
}

/** A request on an older client's stream. */
interface SentQuestion {
  sessionNonce: string;
  /** By `awakeClock`. A later answer is still taken, but nothing waits for it. */
  awaitedUntil: number;
  resolve(reply: Reply): void;
}

const MAX_HELD_QUESTIONS = 1024;
const REQUEST_STATE_SECONDS = 24 * 3600;

/** Every question that a client has yet to answer, whether a server asks it or the gateway does. */
export class Questions {
  private readonly codec;
  private readonly sent = new Map<unknown, SentQuestion>();
  /** By the cancellation of their call. */
  private readonly answers = new WeakMap<Cancellation, unknown[]>();
  private readonly held = new Map<string, { subject: string; expiry: Cancellation; take(): WorkerLease }>();

  constructor(
    signingKey: string,
    private readonly tracker: CallTracker,
  ) {
    this.codec = createRequestStateCodec<QuestionState>({
      key: `request-state:${signingKey}`,
      ttlSeconds: REQUEST_STATE_SECONDS,
    });
  }

  /** An answer may need a new connection, so a planned restart does not hand over while one is awaited. */
  get areOpen(): boolean {
    return this.held.size > 0 || [...this.sent.values()].some(({ awaitedUntil }) => awakeClock.now() < awaitedUntil);
  }

  /** By the id of an older client's response, or the one in a request state. */
  awaits(id: unknown): boolean {
    return this.sent.has(id) || this.held.has(String(id));
  }

  /** Puts questions to an older client during its call. Those still open at `until` are withdrawn. */
  async ask(
    { context, channel }: Call,
    session: SessionChannel,
    requests: Fields,
    until: Cancellation,
  ): Promise<Answers> {
    const answers: Answers = { responses: {}, refusals: {} };
    const withdraw = (requestId: string) =>
      channel.notify({ method: "notifications/cancelled", params: { requestId, reason: "No longer needed." } });
    const asked = Object.entries(requests).map(async ([key, request]) => {
      const question = fieldsOf(request) as unknown as Notification;
      const isSupported = typeof question.method === "string" && canAnswer(context.capabilities, question);
      const reply = isSupported && (await this.send(session, question, until, { withdraw }));
      const message = isSupported
        ? "It has no stream open to be asked on."
        : `It does not support this ${question.method}.`;
      const { result, error } = reply || { error: { code: ErrorCode.methodNotFound, message } };
      if (error) answers.refusals[key] = error;
      else answers.responses[key] = result;
    });
    await Promise.all(asked);
    const earlier = this.answers.get(channel.cancellation) ?? [];
    this.answers.set(channel.cancellation, [...earlier, ...Object.values(answers.responses)]);
    return answers;
  }

  /** Undefined if the question cannot reach the client. After `until`, the promise never settles. */
  send(
    session: Pick<SessionChannel, "nonce" | "send">,
    { method, params }: Notification,
    until: Cancellation,
    { awaitedMs = Number.POSITIVE_INFINITY, withdraw = (_id: string) => {} },
  ): Promise<Reply> | undefined {
    const id = `repomux-${randomUUID()}`;
    // 2026-07-28 dropped the id that 2025-11-25 requires of a URL elicitation.
    const ownParams = params?.mode === "url" ? { elicitationId: id, ...params } : params;
    if (!session.send(stringifyExact({ jsonrpc: "2.0", id, method, params: ownParams }))) return undefined;
    return new Promise((resolve) => {
      this.sent.set(id, { sessionNonce: session.nonce, awaitedUntil: awakeClock.now() + awaitedMs, resolve });
      until.onCancel(() => this.sent.delete(id) && withdraw(id));
    });
  }

  /** An older client's response. */
  receive(sessionNonce: string, { id, result, error }: Message): void {
    const question = this.sent.get(id);
    if (question?.sessionNonce !== sessionNonce) return;
    this.sent.delete(id);
    question.resolve(error ? { error } : { result: fieldsOf(result) });
  }

  /** Takes over the lease, and returns the request state for the client. */
  hold(call: Call, { subject, state, lease, timeoutMs }: HeldQuestion): Promise<string> {
    const id = randomUUID();
    const expiry = new Cancellation();
    const expire = (cancellation?: Cancellation) => cancellation?.cancel(new Failure("The question was not answered."));
    const cancelTimer = awakeClock.after(timeoutMs, () => expire(expiry));
    const take = () => {
      cancelTimer();
      this.held.delete(id);
      this.tracker.running.delete(expiry);
      return lease;
    };
    expiry.onCancel(() => take().release());
    this.tracker.running.add(expiry);
    this.held.set(id, { subject, expiry, take });
    if (this.held.size > MAX_HELD_QUESTIONS) expire(this.oldestOfMostAsked());
    return this.requestStateFor(call, subject, state, id);
  }

  /** For a question whose asker remembers it, and so needs nothing held. */
  requestStateFor({ context: { directory } }: Call, subject: string, state: string, id = ""): Promise<string> {
    const directories = directory.source === "client" ? directory.paths : undefined;
    return this.codec.mint({ id, subject: digest(subject), state, directories }, undefined as never);
  }

  /** What the client has answered in the course of this call. */
  answersDuring({ params, channel }: Call): unknown[] {
    return [...Object.values(fieldsOf(params.inputResponses)), ...(this.answers.get(channel.cancellation) ?? [])];
  }

  async verify(requestState: unknown): Promise<QuestionState> {
    try {
      return await this.codec.verify(requestState as string, undefined as never);
    } catch {
      throw invalidParams(
        "The requestState was changed, has expired or is not from this gateway. Start the call again.",
        "invalid_request_state",
      );
    }
  }

  /** Gives back the lease, if it is still held. A 2026 server can take its answer without it, being stateless. */
  resume(question: QuestionState, subject: string): WorkerLease | undefined {
    if (question.subject !== digest(subject))
      throw invalidParams("The requestState belongs to another call. Start this one again.", "invalid_request_state");
    return this.held.get(question.id)?.take();
  }

  /** A tool whose questions pile up loses its own, and not another's. */
  private oldestOfMostAsked(): Cancellation | undefined {
    const counts = new Map<string, number>();
    for (const { subject } of this.held.values()) counts.set(subject, (counts.get(subject) ?? 0) + 1);
    const most = Math.max(...counts.values());
    return [...this.held.values()].find(({ subject }) => counts.get(subject) === most)?.expiry;
  }
}
