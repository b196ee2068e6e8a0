import { asText, type Fields, type Notification } from "../../protocol/messages.js";
import type { RequestContext } from "../context/request-context.js";
import type { SessionChannel } from "../routing/call.js";
import { CancelledByClient } from "../routing/call-tracker.js";
import type { ClientClaims, McpServices } from "./handler.js";
import type { LegacyCall } from "./legacy-call.js";
import type { ListDigests } from "./list-changes.js";
import type { Responder } from "./responder.js";
import { SessionDirectory } from "./session-directory.js";
import type { SessionClaims } from "./session-id.js";

export type SessionServices = Pick<McpServices, "subscriptions" | "questions" | "preferences">;

const MAX_STREAMS = 4;
/** A client that vanished must not keep a server running for ever. */
const SUBSCRIPTIONS_WITHOUT_STREAM_MS = 600_000;

/** What the gateway remembers of an older client. Losing it costs the client nothing. */
export class Session {
  logLevel: string;
  isEnded = false;
  /** The lists as they were at `initialize`, kept until the session's first stream opens. */
  listsAtStart?: ListDigests;
  readonly calls = new Set<LegacyCall>();
  /** The GET streams, newest last. */
  streams: Responder[] = [];
  readonly directory: SessionDirectory;
  private subscriptionExpiry?: NodeJS.Timeout;

  constructor(
    readonly profile: string,
    readonly claims: SessionClaims,
    private readonly services: SessionServices,
  ) {
    this.logLevel = services.preferences.of(claims.nonce).logLevel ?? "info";
    this.directory = new SessionDirectory("roots" in claims.capabilities, services.questions);
  }

  /** `params` and `responder` are those of the request that is being served. */
  claimsFor(params: Fields | undefined, responder: Responder): ClientClaims {
    const { clientName, capabilities, nonce } = this.claims;
    const directory = this.directory.forRequest(params, () => this.channelOn(responder));
    return { era: "legacy", clientName, capabilities, directory, sessionNonce: nonce };
  }

  get isBusy(): boolean {
    return this.calls.size > 0 || this.streams.length > 0;
  }

  /** The specification allows a message on only one of the streams. */
  notify(notification: Notification): void {
    this.streams.at(-1)?.notify(notification);
  }

  addStream(stream: Responder): void {
    stream.onClose(() => {
      this.streams = this.streams.filter((other) => other !== stream);
      this.scheduleSubscriptionExpiry();
    });
    this.streams.push(stream);
    if (this.streams.length > MAX_STREAMS) this.streams.shift()?.end();
    this.scheduleSubscriptionExpiry();
  }

  /** `stream` is that of the request which is being served, and is tried first. */
  channelOn(stream: Pick<Responder, "send">): Pick<SessionChannel, "nonce" | "send"> {
    const send = (message: string) => stream.send(message) || (this.streams.at(-1)?.send(message) ?? false);
    return { nonce: this.claims.nonce, send };
  }

  cancelCall(id: unknown): void {
    for (const call of this.calls) if (call.id === id) call.cancellation.cancel(new CancelledByClient());
  }

  endStreams(): void {
    for (const stream of this.streams.splice(0)) stream.end();
  }

  cancelAllCalls(): void {
    for (const call of this.calls) call.cancellation.cancel(new CancelledByClient());
  }

  end(): void {
    this.isEnded = true;
    this.cancelAllCalls();
    this.endStreams();
    this.dropSubscriptions();
    this.services.preferences.forget(this.claims.nonce);
  }

  setLogLevel(logLevel: string): void {
    this.logLevel = logLevel;
    this.services.preferences.update(this.claims.nonce, { logLevel });
  }

  async subscribe(uri: unknown, context: RequestContext): Promise<void> {
    await this.services.subscriptions.add(this, uri, context);
    this.scheduleSubscriptionExpiry();
    this.services.preferences.update(this.claims.nonce, { uris: [...new Set([...this.wantedUris, asText(uri)])] });
  }

  unsubscribe(uri: string): Promise<void> {
    this.services.preferences.update(this.claims.nonce, { uris: this.wantedUris.filter((other) => other !== uri) });
    return this.services.subscriptions.remove(this, uri);
  }

  /** Renews what a restart or a long absence has ended. Each of those resources may have changed meanwhile. */
  async renewSubscriptions(context: RequestContext): Promise<void> {
    const { subscriptions } = this.services;
    for (const uri of this.wantedUris) {
      if (subscriptions.has(this, uri) || !this.wantedUris.includes(uri)) continue;
      await subscriptions.add(this, uri, context).catch(() => {});
      this.notify({ method: "notifications/resources/updated", params: { uri } });
    }
  }

  private get wantedUris(): string[] {
    return this.services.preferences.of(this.claims.nonce).uris ?? [];
  }

  dropSubscriptions(): void {
    clearTimeout(this.subscriptionExpiry);
    void this.services.subscriptions.remove(this);
  }

  private scheduleSubscriptionExpiry(): void {
    clearTimeout(this.subscriptionExpiry);
    if (this.streams.length > 0) return;
    this.subscriptionExpiry = setTimeout(() => this.dropSubscriptions(), SUBSCRIPTIONS_WITHOUT_STREAM_MS).unref();
  }
}
