import { type FetchLike, type JSONRPCMessage, SSEClientTransport, SseError } from "@modelcontextprotocol/client";
import type { Message } from "../../../src/protocol/messages.js";
import { Failure, messageOf } from "../../../src/util/failure.js";
import { deferred } from "../../../src/util/waiting.js";
import { LoginFailure } from "../login/login-failure.js";
import { Cookies } from "./cookies.js";
import { RefusedResponse } from "./refused-response.js";
import { tidyResponse } from "./tidy-response.js";
import { HttpRefusal, type Transport, type TransportEvents } from "./transport.js";

/** A remote server on the older HTTP+SSE transport, whose session lasts as long as its one stream. */
export class SseTransport implements Transport {
  readonly hasSession = true;
  private readonly ended = deferred<string>();
  readonly closed = this.ended.promise;
  private readonly transport: SSEClientTransport;
  /** Each message is a POST of its own, and they must arrive in order. */
  private lastSend: Promise<unknown>;
  private fetchFailure?: Failure;

  constructor(
    url: URL,
    headers: Record<string, string>,
    remoteFetch: FetchLike,
    private readonly events: TransportEvents,
    httpRefusal?: string,
  ) {
    const cookies = new Cookies();
    this.transport = new SSEClientTransport(url, {
      requestInit: { headers },
      fetch: (address, init) =>
        cookies
          .fetch(remoteFetch, address, init)
          .then((response) => {
            if (response instanceof RefusedResponse) throw response.failure;
            return tidyResponse(response, events.onDamaged);
          })
          .catch((error) => {
            // The SDK passes on only the text of a stream's error.
            if (error instanceof Failure) this.fetchFailure = error;
            throw error;
          }),
    });
    this.transport.onmessage = (message) => events.onMessage(message as Message);
    this.lastSend = this.transport.start().then(
      () => this.watchStream(),
      (error) => {
        // The handshake gets this one as it is, since it is not the server's failure.
        if (this.fetchFailure instanceof LoginFailure) throw this.fetchFailure;
        const { fetchFailure } = this;
        const isNoServer =
          !fetchFailure || (fetchFailure instanceof HttpRefusal && [404, 405].includes(fetchFailure.status));
        const detail = messageOf(fetchFailure ?? error);
        const cause = isNoServer ? `does not answer as an MCP server at that URL: ${detail}` : detail;
        this.close(httpRefusal ? `${httpRefusal}. Over HTTP+SSE, it ${cause}` : cause);
      },
    );
  }

  useLegacyVersion(version: string): void {
    this.transport.setProtocolVersion(version);
  }

  send(message: Message): void {
    const sent = this.lastSend.then(() => this.transport.send(message as JSONRPCMessage));
    const settled = sent.catch((error) => {
      if (message.method && message.id !== undefined) this.events.onUnanswered(message.id, error);
    });
    // A server may hold a request's POST until it has answered, so only notifications are waited for.
    if (message.id === undefined) this.lastSend = settled;
  }

  close(cause: string): void {
    this.events.onEnding();
    this.ended.resolve(cause);
    void this.transport.close();
  }

  /**
   * The stream would reconnect by itself, but into a new session that was never initialised.
   * https://github.com/modelcontextprotocol/typescript-sdk/issues/510
   */
  private watchStream(): void {
    this.transport.onerror = (error) => {
      if (!(error instanceof SseError)) return;
      const cause = `lost its event stream: ${error.message}`;
      this.events.onStale(cause);
      this.close(cause);
    };
  }
}
