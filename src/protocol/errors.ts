import { Failure } from "../util/failure.js";
import { ERROR_TAG_KEY, type ErrorTag, type GatewayErrorCode } from "./error-codes.js";
import { type Fields, fieldsOf, isFields, metaOf, type Reply, type RpcError } from "./messages.js";

/** JSON-RPC's and MCP's numeric codes. */
export const ErrorCode = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
  legacyResourceNotFound: -32002,
  legacyUrlRequired: -32042,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
} as const;

const CODE_BY_HTTP_STATUS: Record<number, GatewayErrorCode> = {
  401: "unauthorized",
  403: "forbidden",
  413: "request_too_large",
  503: "gateway_stopping",
};

/** A failure that tells the client what kind it is, and whether the call ran. */
export class GatewayError extends Failure {
  constructor(
    readonly tag: ErrorTag,
    message: string,
  ) {
    super(message);
  }
}

/** A request that was refused before it ran, answered as a JSON-RPC error. `status` is the HTTP status to send. */
export class RpcFailure extends GatewayError {
  constructor(
    readonly code: number,
    gatewayCode: GatewayErrorCode,
    message: string,
    readonly details: { status?: number; data?: unknown } = {},
  ) {
    super({ code: gatewayCode, ran: "no" }, message);
  }

  get error(): RpcError {
    return taggedRpcError(this.code, this.message, this.tag, fieldsOf(this.details.data));
  }
}

/** A hosted server's own JSON-RPC error, which reaches the client unchanged. */
export class ServerError extends Failure {
  constructor(readonly error: RpcError) {
    super(error.message);
  }
}

/** The receiver cannot have acted on the message, so it is safe to send it again. */
export class NotDelivered extends Failure {}

/** Refuses an HTTP request. */
export function refusal(
  status: number,
  message: string,
  code = CODE_BY_HTTP_STATUS[status] ?? "invalid_request",
): RpcFailure {
  return new RpcFailure(ErrorCode.invalidRequest, code, message, { status });
}

export function invalidParams(message: string, code: GatewayErrorCode = "invalid_params", data?: Fields): RpcFailure {
  return new RpcFailure(ErrorCode.invalidParams, code, message, { data });
}

/** For a mistake in the call, where the message says what to send instead. */
export function rejectedCall(code: GatewayErrorCode, message: string): GatewayError {
  return new GatewayError({ code, ran: "no" }, message);
}

/** For a sound call that could not be delivered. The message says so too, since a model reads only the text. */
export function nothingWasRun(code: GatewayErrorCode, cause: string): GatewayError {
  return rejectedCall(code, appendSentence(cause, "Nothing was run."));
}

/** `cause` reads as "it <cause>". */
export function stateLost(server: string, cause: string): GatewayError {
  return rejectedCall(
    "state_lost",
    `Your instance of server "${server}" has lost its state, so this call was not run. ` +
      `Set up again what your earlier calls had set up there, and then repeat this call. The cause: it ${cause}`,
  );
}

export function outcomeUnknown(code: GatewayErrorCode, cause: string): GatewayError {
  const message = appendSentence(cause, "The outcome of this call is unknown; check before repeating it.");
  return new GatewayError({ code, ran: "unknown" }, message);
}

/** Built-in tools throw plain `Failure`s, such as for an unknown ref. Anything else without a tag is a bug. */
export function tagOf(error: unknown): ErrorTag {
  if (error instanceof GatewayError) return error.tag;
  return error instanceof Failure ? { code: "tool_failed", ran: "yes" } : { code: "internal_error", ran: "unknown" };
}

/** A failed tool call is a result, so that the model reads the cause. Other methods have only errors. */
export function failureReply(method: string, message: string, tag: ErrorTag): Reply {
  return method === "tools/call"
    ? { result: { content: [{ type: "text", text: message }], isError: true, _meta: { [ERROR_TAG_KEY]: tag } } }
    : { error: taggedRpcError(ErrorCode.internalError, message, tag) };
}

export function taggedRpcError(code: number, message: string, tag: ErrorTag, data: Fields = {}): RpcError {
  return { code, message, data: { ...data, [ERROR_TAG_KEY]: tag } };
}

/** Undefined for a success, and for an error that a hosted server made. */
export function tagIn({ result, error }: { result?: Fields; error?: RpcError }): ErrorTag | undefined {
  return (error ? fieldsOf(error.data) : metaOf(result))[ERROR_TAG_KEY] as ErrorTag | undefined;
}

/** A hosted server must not be able to claim that its call never ran, or a client would run it twice. */
export function removeTag({ result, error }: { result?: unknown; error?: unknown }): void {
  const { data } = fieldsOf(error);
  for (const holder of [fieldsOf(result)._meta, data, fieldsOf(data)._meta]) {
    if (isFields(holder)) delete holder[ERROR_TAG_KEY];
  }
}

function appendSentence(text: string, sentence: string): string {
  if (text.includes("\n")) return `${text}\n${sentence}`;
  return `${text}${text.endsWith(".") ? "" : "."} ${sentence}`;
}
