import type { IncomingMessage } from "node:http";
import { NotDelivered, outcomeUnknown, rejectedCall, tagIn } from "../../protocol/errors.js";
import type { Message, RequestId } from "../../protocol/messages.js";
import { Cancellation } from "../../util/cancellation.js";
import { parseRelayed, stringifyExact } from "../../util/exact-json.js";
import type { GatewayLink, GatewayRun } from "./gateway-link.js";
import { ConnectionLost, type HttpHeaders, readJsonTexts } from "./http.js";

/** A parsed message with its original JSON text. The text is what the relay passes on, so nothing in it changes. */
export interface SerializedMessage<Kind extends Message = Message> {
  message: Kind;
  text: string;
}

export type RequestMessage = Message & { id: RequestId; method: string };
export type SerializedRequest = SerializedMessage<RequestMessage>;

/** A client's request on its way to the gateway. */
export interface RelayedRequest extends SerializedRequest {
  cancellation: Cancellation;
  /** Receives the notifications and server requests that come before the response. */
  emit(serialized: SerializedMessage): void;
}

export type GatewayResponse = SerializedMessage & { response: IncomingMessage };

/** The gateway answers these methods itself, so sending one twice does no harm. */
const IDEMPOTENT_METHODS =
  /^(initialize|server\/discover|.*\/list|logging\/setLevel|resources\/(un)?subscribe|subscriptions\/listen)$/;

export function serialize<Kind extends Omit<Message, "jsonrpc">>(fields: Kind): SerializedMessage<Kind & Message> {
  const message = { jsonrpc: "2.0" as const, ...fields };
  return { message, text: stringifyExact(message) };
}

/** A request that the relay makes for itself, so that nothing of it reaches the client. */
export function ownRequest(request: SerializedRequest, cancellation = new Cancellation()): RelayedRequest {
  return { ...request, cancellation, emit() {} };
}

/** Sends a request and returns its response. It waits out a gateway restart, and never lets a call run twice. */
export function deliver(
  link: GatewayLink,
  call: RelayedRequest,
  headersFor: (gateway: GatewayRun) => Promise<HttpHeaders>,
) {
  const { method, params } = call.message;
  const isIdempotent = IDEMPOTENT_METHODS.test(method);
  // A request with `requestState` continues a call that a draining gateway is waiting for, so it is not new work.
  const isNewWork = !isIdempotent && params?.requestState === undefined;

  return link.retryUntilDelivered({ cancellation: call.cancellation, isNewWork }, async (gateway, remainingMs) => {
    const headers = await headersFor(gateway);
    let hasStarted = false;
    const emit = (serialized: SerializedMessage) => {
      hasStarted ||= serialized.message.method !== "notifications/message";
      call.emit(serialized);
    };
    const answer = await postOnce(link, gateway, { ...call, emit }, headers, remainingMs).catch((error) => {
      if (!(error instanceof ConnectionLost)) throw error;
      if (isIdempotent) throw new NotDelivered(error.message);
      throw outcomeUnknown(
        "connection_lost",
        "The connection to the gateway ended before its answer came; it may have been killed.",
      );
    });
    if (isNewWork && !hasStarted && tagIn(answer.message)?.ran === "no" && (await link.confirmStopping(gateway)))
      throw new NotDelivered("it is stopping");
    return answer;
  });
}

/** Sends a request once, with no retry, and reads the gateway's messages up to the response. */
export async function postOnce(
  link: GatewayLink,
  gateway: GatewayRun,
  call: RelayedRequest,
  headers: HttpHeaders,
  continueTimeoutMs?: number,
) {
  const { message, text: body, cancellation } = call;
  const response = await link.send(gateway, { method: "POST", headers, body, continueTimeoutMs, cancellation });
  let answer: GatewayResponse | undefined;
  for await (const serialized of readMessages(response)) {
    const { id, method } = serialized.message;
    if (method !== undefined) call.emit(serialized);
    else if (id != null) answer = { ...serialized, response };
    // An HTTP-level error has no id. It gets the request's, since on stdio only the id ties a response to its request.
    else answer = { ...serialize({ ...serialized.message, id: message.id }), response };
    // Do not wait for the stream to end after the response: a gateway that is killed now would never end it.
    if (answer && !response.complete) break;
  }
  if (response.statusCode === 401)
    throw rejectedCall(
      "unauthorized",
      "The gateway refused the access token. Give this relay the gateway's REPOMUX_TOKEN, or check that its profile still exists.",
    );
  if (!answer) throw new ConnectionLost("the response ended without an answer");
  return answer;
}

export async function* readMessages(response: IncomingMessage): AsyncGenerator<SerializedMessage> {
  for await (const text of readJsonTexts(response)) yield { message: parseRelayed(text) as Message, text };
}
