import type { LogLevel } from "../../../src/logging/log-format.js";
import { NotDelivered } from "../../../src/protocol/errors.js";
import type { Message, RequestId } from "../../../src/protocol/messages.js";
import { Failure, messageOf } from "../../../src/util/failure.js";
import type { DamagedMessage } from "./damaged-message.js";

/** Carries JSON-RPC messages to one hosted server and back, unchanged. */
export interface Transport {
  readonly pid?: number;
  /** Whether an older remote server keeps a session for this connection. */
  readonly hasSession?: boolean;
  /** Whether a remote server has set a cookie for the connection, which may stand for a session. */
  readonly hasCookies?: boolean;
  /** Resolves once nothing of the server is left, with the cause in the form "it <cause>". */
  readonly closed: Promise<string>;
  /** What goes wrong with a request is reported through `onUnanswered`. */
  send(message: Message, headers?: Record<string, string>, cookieOwner?: string): void;
  /** An older remote server wants the negotiated version on every later request. */
  useLegacyVersion?(version: string): void;
  readonly output?: { recentOutput(): string };
  close(cause: string): void;
}

export interface TransportEvents {
  /** `during` is the request on whose stream it came, where the transport has such streams. */
  onMessage(message: Message, during?: RequestId): void;
  /** No response will come to this request. */
  onUnanswered(id: RequestId, error: unknown): void;
  onDamaged(damaged: DamagedMessage): void;
  /** Nothing more can be sent. `closed` follows. */
  onEnding(): void;
  /** The server is fine, but has forgotten this connection. */
  onStale(cause: string): void;
  log(level: LogLevel, message: string): void;
}

/** A remote server gave an HTTP answer that holds no JSON-RPC response. */
export class HttpRefusal extends Failure {
  constructor(
    readonly status: number,
    message: string,
    readonly body = "",
  ) {
    super(message);
  }
}

/** No connection to a remote server could be made. */
export class Unreachable extends NotDelivered {}

/** The server exited or closed before it answered. */
export class ServerGone extends Failure {}

export function asFailure(error: unknown): Failure {
  return error instanceof Failure ? error : new Failure(`failed: ${messageOf(error)}`);
}

export const TOO_LARGE = "sent a message over the limit of 64 MiB. Ask it for less at a time";
