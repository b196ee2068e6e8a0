import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Notification, RequestId } from "../../protocol/messages.js";
import { Cancellation } from "../../util/cancellation.js";
import { parseExact, stringifyExact } from "../../util/exact-json.js";
import type { Body, Responder } from "./responder.js";

/** How long after its end a primed call can be resumed: several times the retry interval that we ask for. */
const RESUMABLE_MS = 60_000;
const MAX_KEPT_BYTES = 1024 * 1024;
const MAX_BYTES_OF_KEPT_ANSWERS = 32 * 1024 * 1024;
/** Roughly what a finished call holds besides its answer. */
const BYTES_PER_KEPT_CALL = 4096;
const ANSWERED = ".answered";

/** Running calls whose stream began with an event id, by that id. */
const resumable = new Map<string, LegacyCall>();
/** Those that have ended while their client was away. */
const undelivered = new LRUCache<string, LegacyCall>({
  maxSize: MAX_BYTES_OF_KEPT_ANSWERS,
  ttl: RESUMABLE_MS,
  ttlAutopurge: true,
});

/**
 * SDK 1.x resumes a stream even after an error response, and keeps whatever stream it then gets open for ever.
 * An answer's event id shows that the client has it, and that there is nothing to resume.
 */
export function answeredEventId(): string {
  return `${randomUUID()}${ANSWERED}`;
}

export function wasAnswered(eventId: string): boolean {
  return eventId.endsWith(ANSWERED);
}

export function findResumableCall(eventId: string, sessionNonce: string): LegacyCall | undefined {
  const call = resumable.get(eventId) ?? undelivered.get(eventId);
  return call?.sessionNonce === sessionNonce ? call : undefined;
}

/** An event id carries its request's id, so that even a restarted gateway can answer that request. */
export function requestIdIn(eventId: string): RequestId | undefined {
  try {
    const id = parseExact(Buffer.from(eventId.split(":")[1] ?? "", "base64url").toString());
    return typeof id === "string" || typeof id === "number" ? id : undefined;
  } catch {
    return undefined;
  }
}

/** One request of an older client. Losing the connection does not cancel it, and the client may come back for it. */
export class LegacyCall {
  readonly cancellation = new Cancellation();
  private eventId?: string;
  /** Questions that came while the client was away. */
  private unsent: string[] = [];
  private outcome?: { body: Body | undefined };

  constructor(
    readonly id: RequestId,
    readonly sessionNonce: string,
    private responder: Responder,
  ) {}

  get isCut(): boolean {
    return !this.responder.isOpen;
  }

  /** From 2025-11-25, a stream that starts with an event id is resumed by its client if it is cut. */
  primeStream(): void {
    this.responder.prelude = () => {
      this.eventId = `${randomUUID()}:${Buffer.from(stringifyExact(this.id)).toString("base64url")}`;
      resumable.set(this.eventId, this);
      this.responder.answerEventId = answeredEventId();
      return `id: ${this.eventId}\ndata: \n\n`;
    };
  }

  notify(notification: Notification): void {
    this.responder.notify(notification);
  }

  /** Returns whether the message will reach the client. */
  send(message: string): boolean {
    if (this.responder.send(message)) return true;
    if (this.eventId) this.unsent.push(message);
    return this.eventId !== undefined;
  }

  /** `body` is undefined for a call that the client cancelled. */
  finish(body: Body | undefined, status?: number): void {
    if (body === undefined) this.responder.end();
    else this.responder.finish(body, status);
    const { eventId } = this;
    if (!eventId) return;
    const wasDelivered = body !== undefined && !this.responder.wasLost;
    const bytes = [body ?? ""].flat().reduce((size, piece) => size + piece.length, 0);
    this.outcome = { body };
    resumable.delete(eventId);
    if (!wasDelivered && bytes <= MAX_KEPT_BYTES) undelivered.set(eventId, this, { size: bytes + BYTES_PER_KEPT_CALL });
  }

  resume(responder: Responder): void {
    if (this.outcome) {
      const { body } = this.outcome;
      if (body !== undefined) responder.send(body, answeredEventId());
      responder.end(204);
      return;
    }
    this.responder.end();
    this.responder = responder;
    responder.prelude = () => `id: ${this.eventId}\ndata: \n\n`;
    responder.answerEventId = answeredEventId();
    responder.openStream();
    for (const message of this.unsent.splice(0)) responder.send(message);
  }
}
