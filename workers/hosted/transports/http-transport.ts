import { setTimeout as sleep } from "node:timers/promises";
import {
  type FetchLike,
  type JSONRPCMessage,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { LRUCache } from "lru-cache";
import { readServerMessages } from "../../../src/protocol/leniency.js";
import { type Message, parseJson, type RequestId } from "../../../src/protocol/messages.js";
import { parseExact } from "../../../src/util/exact-json.js";
import { Failure } from "../../../src/util/failure.js";
import { diagnose } from "../../../src/util/network.js";
import { deferred, settlesWithin } from "../../../src/util/waiting.js";
import { Cookies } from "./cookies.js";
import { SessionForgotten } from "./forgotten-session.js";
import { RefusedResponse } from "./refused-response.js";
import { tidyResponse } from "./tidy-response.js";
import { HttpRefusal, type Transport, type TransportEvents } from "./transport.js";

const NO_ANSWER = 'which holds no MCP answer. Check that "url" is its MCP endpoint';
const SDK_PREFIX = "Error POSTing to endpoint: ";
const ACCEPTED = 202;
const LINGER_MS = 1000;
const STREAM_OPENING_MS = 3000;
const INITIALIZED_WAIT_MS = 2000;
const NEVER_GIVE_UP = {
  initialReconnectionDelay: 500,
  maxReconnectionDelay: 30_000,
  reconnectionDelayGrowFactor: 1.5,
  maxRetries: Number.POSITIVE_INFINITY,
};

const MAX_COOKIE_OWNERS = 1024;

/**
 * A remote server on Streamable HTTP. The SDK's transport does not say on which request's stream
 * a message came, so each request gets one of its own, beside the one that holds the session.
 */
export class HttpTransport implements Transport {
  private readonly ended = deferred<string>();
  readonly closed = this.ended.promise;
  private session: StreamableHTTPClientTransport;
  private sessionId?: string;
  private readonly cookies = new Cookies();
  private readonly cookiesByOwner = new LRUCache<string, Cookies>({ max: MAX_COOKIE_OWNERS });
  private readonly requests = new Map<RequestId, StreamableHTTPClientTransport>();
  /**
   * Settles when the server has accepted `notifications/initialized`, which requests should not overtake.
   * https://github.com/modelcontextprotocol/rust-sdk/issues/704
   */
  private opened?: Promise<unknown>;
  private hadNotificationStream = false;

  constructor(
    private readonly url: URL,
    private readonly headers: Record<string, string>,
    private readonly fetch: FetchLike,
    private readonly events: TransportEvents,
  ) {
    this.session = this.openSession();
  }

  get hasSession(): boolean {
    return this.sessionId !== undefined;
  }

  get hasCookies(): boolean {
    return this.cookies.hasAny;
  }

  useLegacyVersion(version: string): void {
    this.session = this.openSession(version);
  }

  send(message: Message, headers?: Record<string, string>, cookieOwner?: string): void {
    const { id, method } = message;
    if (id !== undefined && method) {
      this.request(id, message, headers, cookieOwner).catch((error) => this.fail(id, error));
      return;
    }
    if (method === "notifications/cancelled") {
      this.finish(message.params?.requestId as RequestId, 0);
      // In 2026-07-28, closing the stream is the cancellation.
      // https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#cancellation
      if (!this.session.protocolVersion) return;
    }
    const sent = this.session.send(message as JSONRPCMessage).catch(() => {});
    if (method === "notifications/initialized") this.opened = settlesWithin(INITIALIZED_WAIT_MS, sent);
  }

  close(cause: string): void {
    this.events.onEnding();
    for (const id of this.requests.keys()) this.finish(id, 0);
    void settlesWithin(LINGER_MS, this.session.terminateSession())
      .then(() => this.session.close())
      .then(() => this.ended.resolve(cause));
  }

  private openSession(protocolVersion?: string): StreamableHTTPClientTransport {
    const watchStream = (response: Response, method?: string) => {
      this.hadNotificationStream ||= method === "GET" && response.ok;
    };
    const options = { ...this.options(watchStream), protocolVersion, reconnectionOptions: NEVER_GIVE_UP };
    const session = new StreamableHTTPClientTransport(this.url, options);
    session.onerror = (error) => {
      // A server without a notification stream may refuse every GET.
      if (error instanceof SessionForgotten && this.hadNotificationStream) this.events.onStale(error.message);
    };
    session.onmessage = (message) => {
      if (!("method" in message)) this.finish(Number(message.id), 0);
      this.events.onMessage(message as Message);
    };
    void session.start();
    return session;
  }

  private async request(
    id: RequestId,
    message: Message,
    headers?: Record<string, string>,
    cookieOwner?: string,
  ): Promise<void> {
    let [status, type] = [0, ""];
    const options = this.options((response, method) => {
      // A GET resumes the stream of a call that has arrived.
      if (method !== "POST") return;
      if (response instanceof RefusedResponse) throw response.failure;
      [status, type] = [response.status, response.headers.get("content-type")?.split(";")[0] ?? "no content"];
    }, cookieOwner);
    const { protocolVersion } = this.session;
    const transport = new StreamableHTTPClientTransport(this.url, { ...options, protocolVersion });
    const noAnswer = () => new HttpRefusal(status, `answered HTTP ${status} with ${type}, ${NO_ANSWER}`);
    let lastError: unknown = new Failure("closed the stream without an answer");
    this.requests.set(id, transport);
    transport.onerror = (error) => {
      if (isUnreadable(error)) lastError = noAnswer();
      else
        lastError = error.cause instanceof Failure ? error.cause : new Failure(`lost its connection: ${error.message}`);
    };
    transport.onmessage = (received) => {
      if (message.method === "initialize") this.sessionId = transport.sessionId;
      this.receive(received as Message, id);
    };
    await this.opened;
    if (!this.requests.has(id)) return;
    await transport.start();
    const onRequestStreamEnd = () => this.requests.has(id) && this.fail(id, lastError);
    await transport.send(message as JSONRPCMessage, { headers, onRequestStreamEnd }).catch((error) => {
      throw isUnreadable(error) ? noAnswer() : explain(error);
    });
    if (status !== ACCEPTED && type.trim().toLowerCase() === "text/event-stream") return;
    // Some older servers accept every request, and answer on the session's stream, which may still be opening.
    // https://github.com/modelcontextprotocol/python-sdk/issues/1661
    if (status === ACCEPTED && protocolVersion) {
      if (!this.hadNotificationStream) await sleep(STREAM_OPENING_MS);
      if (this.hadNotificationStream) return;
    }
    if (this.requests.has(id)) throw noAnswer();
  }

  private receive(message: Message, during: RequestId): void {
    if (message.method) this.events.onMessage(message, during);
    // A response with another id may be another client's result.
    else if (Number(message.id ?? during) !== during)
      this.fail(during, new Failure("answered with another request's id"));
    else {
      // Left to end by itself, the connection can be used again.
      this.finish(during, LINGER_MS);
      this.events.onMessage(message, during);
    }
  }

  private fail(id: RequestId, error: unknown): void {
    this.finish(id, 0);
    if (error instanceof SessionForgotten) this.events.onStale(error.message);
    const [response] = readServerMessages(parseJson(error instanceof HttpRefusal ? error.body : "", parseExact)) ?? [];
    if (response?.error && Number(response.id) === id) this.events.onMessage(response, id);
    else this.events.onUnanswered(id, error);
  }

  private finish(id: RequestId, closeAfterMs: number): void {
    const transport = this.requests.get(id);
    this.requests.delete(id);
    if (transport) setTimeout(() => void transport.close(), closeAfterMs).unref();
  }

  private options(inspect: (response: Response, method?: string) => void, cookieOwner?: string) {
    const cookies = cookieOwner ? (this.cookiesByOwner.get(cookieOwner) ?? new Cookies()) : this.cookies;
    if (cookieOwner) this.cookiesByOwner.set(cookieOwner, cookies);
    return {
      sessionId: this.sessionId,
      requestInit: { headers: this.headers },
      fetch: async (url: string | URL, init?: RequestInit) => {
        const response = await cookies.fetch(this.fetch, url, init);
        inspect(response, init?.method);
        return tidyResponse(response, this.events.onDamaged);
      },
    };
  }
}

function explain(error: unknown): unknown {
  // Only a redirect that the SDK does not follow gets this far.
  if (error instanceof SdkHttpError)
    return new HttpRefusal(
      error.status,
      `answered HTTP ${error.status}: ${error.message.replace(SDK_PREFIX, "").slice(0, 300)}`,
    );
  return error instanceof TypeError && error.cause
    ? new Failure(`broke off its answer: ${diagnose(error).detail}`)
    : error;
}

/** The SDK's own text for these errors is a dump of its schema. */
function isUnreadable(error: unknown): boolean {
  if (error instanceof SdkError) return error.code === SdkErrorCode.ClientHttpUnexpectedContent;
  return error instanceof Error && /^(SyntaxError|\$?ZodError)$/.test(error.name);
}
