// Peers write "not given" in several ways. Their messages are put in the specification's form as they arrive.
import { ErrorCode } from "./errors.js";
import { asText, type Fields, fieldsOf, isFields, isText, type Message } from "./messages.js";
import { CLIENT_MESSAGE, dropNulls, PARAMS, SERVER_RESULT } from "./nulls.js";

const MESSAGE_KEYS = new Set(["jsonrpc", "id", "method", "params", "result", "error"]);
/** An empty text can be no value of these, so it means that they are not given. */
const NEVER_EMPTY_PARAMS = ["cursor", "arguments", "requestState", "inputResponses", "_meta"];

/** A request's or notification's params, without those that are not given. */
function tidyParams(params: Fields): Fields {
  for (const key of NEVER_EMPTY_PARAMS) if (params[key] === "") delete params[key];
  return dropNulls(params, PARAMS);
}

/** What a client has posted, without the members that are not given. Anything else is left for the checks to judge. */
export function tidyClientBody(body: unknown): unknown {
  return Array.isArray(body) ? body.map(tidyClientMessage) : tidyClientMessage(body);
}

function tidyClientMessage(message: unknown): unknown {
  if (!isFields(message)) return message;
  // A request with a null id must not pass for a notification, or its client would wait for ever.
  const keepsNullId = message.id === null && !asText(message.method).startsWith("notifications/");
  const { params } = dropNulls(message, CLIENT_MESSAGE);
  if (keepsNullId) message.id = null;
  if (isFields(params)) tidyParams(params);
  else if (Array.isArray(params) && params.length === 0) delete message.params;
  return message;
}

/** The messages in a value that a server has sent. Undefined if it is something else, such as a log line in JSON. */
export function readServerMessages(value: unknown): Message[] | undefined {
  const values = Array.isArray(value) ? value : [value];
  return values.every(isMessage) ? values.map(tidyServerMessage) : undefined;
}

function isMessage(value: unknown): value is Fields {
  if (!isFields(value)) return false;
  if (value.jsonrpc === "2.0") return true;
  const isResponse = "id" in value && ("result" in value || "error" in value);
  return isResponse && Object.keys(value).every((key) => MESSAGE_KEYS.has(key));
}

function tidyServerMessage({ id: givenId, method, params, result, error }: Fields): Message {
  const jsonrpc = "2.0";
  const id = (givenId ?? undefined) as Message["id"];
  if (isText(method) && method !== "")
    return { jsonrpc, id, method, params: isFields(params) ? tidyParams(params) : undefined };
  if (error) return { jsonrpc, id, error: tidyError(error) };
  if (!isFields(result)) return { jsonrpc, id };
  return { jsonrpc, id, result: dropNulls(result, SERVER_RESULT) };
}

function tidyError(error: unknown): Message["error"] {
  const { code, message = error } = fieldsOf(error);
  const isNumeric = typeof code === "number" || (typeof code === "string" && code !== "");
  return {
    ...fieldsOf(error),
    code: isNumeric && Number.isInteger(Number(code)) ? Number(code) : ErrorCode.internalError,
    message: asText(message),
  };
}
