import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { SdkHttpError, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { NotDelivered } from "../../src/protocol/errors.js";
import { fieldsOf, isFields, type Message, type RequestId } from "../../src/protocol/messages.js";
import { Failure, messageOf } from "../../src/system/failure.js";
import { deferred, settlesWithin } from "../../src/system/waiting.js";
import { remoteFetch } from "./remote-fetch.js";
import { HttpRefusal, type Transport, type TransportEvents } from "./transport.js";

const FORGOT_SESSION = "forgot its session, as after a restart";
const LINGER_MS = 1000;
const NEVER_GIVE_UP = {
  initialReconnectionDelay: 500,
  maxReconnectionDelay: 30_000,
  reconnectionDelayGrowFactor: 1.5,
  maxRetries: Number.POSITIVE_INFINITY,
};

/**
 * A remote server on Streamable HTTP. The SDK's transport does not say on which request's stream
 * a message came, so each request gets one of its own, beside the one that holds the session.
 */
export class HttpTransport implements Transport {
  private readonly ended = deferred<string>();
  readonly closed = this.ended.promise;
  private readonly session: StreamableHTTPClientTransport;
  private readonly requests = new Map<RequestId, StreamableHTTPClientTransport>();
  /** Settles when the server has accepted `notifications/initialized`, which no request may overtake. */
  private opened: Promise<unknown>;
  private hadNotificationStream = false;

  constructor(
    private readonly url: URL,
    private readonly headers: Record<string, string>,
    private readonly events: TransportEvents,
  ) {
    this.session = new StreamableHTTPClientTransport(url, { ...this.options(), reconnectionOptions: NEVER_GIVE_UP });
    this.session.onmessage = (message) => events.onMessage(message as Message);
    this.opened = this.session.start();
  }

  useLegacyVersion(version: string): void {
    this.session.setProtocolVersion(version);
  }

  send(message: Message, headers?: Record<string, string>): void {
    const { id, method } = message;
    if (id !== undefined && method) {
      this.request(id, message, headers).catch((error) => this.fail(id, error));
      return;
    }
    if (method === "notifications/cancelled") {
      this.finish(message.params?.requestId as RequestId, 0);
      // In 2026-07-28, closing the stream is the cancellation.
      if (!this.session.protocolVersion) return;
    }
    const sent = this.session.send(message as JSONRPCMessage).catch(() => {});
    if (method === "notifications/initialized") this.opened = sent;
  }

  close(cause: string): void {
    this.events.onEnding();
    for (const id of this.requests.keys()) this.finish(id, 0);
    void settlesWithin(LINGER_MS, this.session.terminateSession())
      .then(() => this.session.close())
      .then(() => this.ended.resolve(cause));
  }

  private async request(id: RequestId, message: Message, headers?: Record<string, string>): Promise<void> {
    if (message.method === "initialize") return this.session.send(message as JSONRPCMessage);
    const { sessionId, protocolVersion } = this.session;
    const transport = new StreamableHTTPClientTransport(this.url, { ...this.options(), sessionId, protocolVersion });
    let lastError: unknown = new Failure("closed the stream without an answer");
    this.requests.set(id, transport);
    transport.onerror = (error) => {
      lastError = error.cause instanceof Failure ? error.cause : new Failure(`lost its connection: ${error.message}`);
    };
    transport.onmessage = (received) => {
      // Left to end by itself, the connection can be used again.
      if (!("method" in received)) this.finish(id, LINGER_MS);
      this.events.onMessage(received as Message, id);
    };
    await this.opened;
    if (!this.requests.has(id)) return;
    await transport.start();
    const onRequestStreamEnd = () => this.requests.has(id) && this.fail(id, lastError);
    await transport.send(message as JSONRPCMessage, { headers, onRequestStreamEnd });
  }

  private fail(id: RequestId, error: unknown): void {
    this.finish(id, 0);
    if (!(error instanceof SdkHttpError)) {
      this.events.onUnanswered(id, error instanceof Failure ? error : new Failure(`failed: ${messageOf(error)}`));
      return;
    }
    const response = parseObject(fieldsOf(error.data).text);
    if (response.id === id && isFields(response.error)) this.events.onMessage(response as unknown as Message, id);
    else
      this.events.onUnanswered(
        id,
        new HttpRefusal(error.status, `answered HTTP ${error.status}: ${error.message.slice(0, 300)}`),
      );
  }

  private finish(id: RequestId, closeAfterMs: number): void {
    const transport = this.requests.get(id);
    this.requests.delete(id);
    if (transport) setTimeout(() => void transport.close(), closeAfterMs).unref();
  }

  private options() {
    return {
      requestInit: { headers: this.headers },
      fetch: (url: string | URL, init?: RequestInit) => this.fetch(url, init),
    };
  }

  private async fetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
    const response = await remoteFetch(url, init);
    const isGet = init.method === "GET";
    if (isGet && response.ok) this.hadNotificationStream = true;
    // A server without a notification stream may answer 404 to every GET.
    const canTell = this.session.sessionId && (init.method === "POST" || (isGet && this.hadNotificationStream));
    if (!canTell || (response.status !== 404 && response.status !== 400)) return response;
    // The specification says 404, but many servers answer 400.
    if (response.status === 400 && !/session|not initialized/i.test(await response.clone().text())) return response;
    await response.body?.cancel();
    this.events.onStale(FORGOT_SESSION);
    throw isGet ? new Failure(FORGOT_SESSION) : new NotDelivered(FORGOT_SESSION);
  }
}

function parseObject(text: unknown) {
  try {
    return fieldsOf(JSON.parse(String(text)));
  } catch {
    return {};
  }
}
