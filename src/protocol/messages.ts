import { isExactNumber, restoreNumbers } from "../util/exact-json.js";

/** A JSON object. Messages are relayed, not rebuilt, so they are typed as loosely as they are handled. */
export type Fields = Record<string, unknown>;

export type RequestId = string | number;

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export interface Notification {
  method: string;
  params?: Fields;
}

/** Any JSON-RPC message. */
export interface Message extends Partial<Notification> {
  jsonrpc: "2.0";
  id?: RequestId;
  result?: Fields;
  error?: RpcError;
}

export type RpcRequest = Message & { id: RequestId; method: string };

/**
 * A response without its id. `bulk` is more members of the result, as JSON text that
 * the master passes on without parsing, so that a huge result does not block it.
 * `links` are the URIs of the resources that it points to.
 */
export type Reply =
  { result: Fields; bulk?: Buffer[]; links?: string[]; error?: undefined } | { error: RpcError; result?: undefined };

/** What `repomux call` and `repomux tools` call themselves. */
export const CLI_CLIENT_NAME = "repomux-cli";

export const MODERN_VERSION = "2026-07-28";
export const NEWEST_LEGACY_VERSION = "2025-11-25";
export const LEGACY_VERSIONS = [NEWEST_LEGACY_VERSION, "2025-06-18", "2025-03-26"];

/** Every revision that a hosted server can be spoken to in. */
export const SERVER_VERSIONS = [MODERN_VERSION, ...LEGACY_VERSIONS, "2024-11-05"];

export type Era = "modern" | "legacy";

// The SDK exports these too, but importing it would double a worker's start-up time.
export const META = {
  protocolVersion: "io.modelcontextprotocol/protocolVersion",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  clientCapabilities: "io.modelcontextprotocol/clientCapabilities",
  logLevel: "io.modelcontextprotocol/logLevel",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  subscriptionId: "io.modelcontextprotocol/subscriptionId",
} as const;

/** Least severe first. */
export const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** For a peer's value, since `typeof` takes an exact number for a string. */
export function isText(value: unknown): value is string {
  return typeof value === "string" && !isExactNumber(value);
}

export function isRequest(message: Message): message is RpcRequest {
  return message.id !== undefined && message.method !== undefined;
}

export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

/** For a peer's value that should be text. `String` would throw on an object with a "toString" key. */
export function asText(value: unknown): string {
  return restoreNumbers(typeof value === "object" ? JSON.stringify(value) : String(value));
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string, parse: (text: string) => unknown = JSON.parse): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

export function metaOf(params: Fields | undefined): Fields {
  return fieldsOf(params?._meta);
}

/** Whether a client that asked for `threshold` wants a message of `level`. One that did not ask wants none. */
export function wantsLog(threshold: unknown, level: unknown): boolean {
  return isText(threshold) && LOG_LEVELS.indexOf(asText(level)) >= LOG_LEVELS.indexOf(threshold);
}

export function asksForInput(reply: Reply): reply is { result: Fields & { resultType: "input_required" } } {
  return reply.result?.resultType === "input_required";
}

export function textResult(text: string): Reply {
  return { result: { content: [{ type: "text", text }] } };
}

/** Whether a client with these capabilities has said that it takes this question. */
export function canAnswer(capabilities: Fields, { method, params }: Notification): boolean {
  const declared = capabilities[method.split("/")[0] ?? method];
  if (!isFields(declared)) return false;
  if (method !== "elicitation/create") return true;
  // Before there were modes, an empty object meant forms.
  // https://modelcontextprotocol.io/specification/2025-11-25/client/elicitation#capabilities
  return params?.mode === "url" ? "url" in declared : "form" in declared || !("url" in declared);
}

/** A replacer for `JSON.stringify` that makes the order of keys irrelevant. */
export function sortKeys(_key: string, value: unknown): unknown {
  return isFields(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
