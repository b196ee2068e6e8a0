// The Mcp-Name and Mcp-Param-* headers of 2026-07-28, which mirror parts of a request's body.
// https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#request-metadata
import { asText, type Fields, fieldsOf, isFields, isText } from "./messages.js";

export interface HeaderParam {
  /** In lower case. */
  header: string;
  path: string[];
}

/** The parameter that Mcp-Name mirrors, by method. */
export const NAME_FIELDS = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
]);

const ENCODED = /^=\?base64\?(.*)\?=$/s;
const BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;

/** The arguments that a tool's input schema marks with `x-mcp-header`. */
export function headerParamsOf(schema: unknown, path: string[] = []): HeaderParam[] {
  const { "x-mcp-header": name, properties } = fieldsOf(schema);
  const nested = Object.entries(fieldsOf(properties)).flatMap(([key, child]) => headerParamsOf(child, [...path, key]));
  return isText(name) ? [{ header: `mcp-param-${name.toLowerCase()}`, path }, ...nested] : nested;
}

/** Undefined when the argument is absent or null, so that no header is due. */
export function headerValueOf({ path }: HeaderParam, args: unknown): string | number | boolean | undefined {
  const value = path.reduce((parent, key) => (isFields(parent) ? parent[key] : undefined), args);
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean" ? value : undefined;
}

export function paramHeaders(tool: Fields | undefined, args: unknown): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const param of headerParamsOf(tool?.inputSchema)) {
    const value = headerValueOf(param, args);
    if (value !== undefined) headers[param.header] = encodeHeaderValue(asText(value));
  }
  return headers;
}

export function encodeHeaderValue(text: string): string {
  const isPlain = /^[ -~]+$/.test(text) && text === text.trim() && !ENCODED.test(text);
  return isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

/** Undefined for a malformed value. */
export function decodeHeaderValue(value: string): string | undefined {
  const encoded = ENCODED.exec(value)?.[1];
  if (encoded === undefined) return /^[\t -~]*$/.test(value) ? value : undefined;
  return BASE64.test(encoded) ? Buffer.from(encoded, "base64").toString() : undefined;
}
