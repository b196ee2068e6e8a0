// `classifyInboundRequest` leaves these checks of 2026-07-28 to its caller.
// https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#server-validation
import type { IncomingHttpHeaders } from "node:http";
import { rounded } from "../util/exact-json.js";
import { ErrorCode, RpcFailure } from "./errors.js";
import { decodeHeaderValue, type HeaderParam, headerValueOf, NAME_FIELDS } from "./header-params.js";
import { asText, type Fields, isText } from "./messages.js";

export function checkStandardHeaders(method: string, params: Fields, headers: IncomingHttpHeaders): void {
  for (const header of ["mcp-protocol-version", "mcp-method"]) {
    if (headers[header] === undefined) throw mismatch(`the ${header} header is missing`);
  }
  const name = params[NAME_FIELDS.get(method) ?? "\0"];
  if (isText(name)) expectHeader("mcp-name", name, headers);
}

export function checkParamHeaders(params: HeaderParam[], args: Fields, headers: IncomingHttpHeaders): void {
  for (const param of params) {
    const value = headerValueOf(param, args);
    if (value !== undefined) expectHeader(param.header, value, headers);
  }
}

function expectHeader(header: string, expected: string | number | boolean, headers: IncomingHttpHeaders): void {
  const sent = headers[header];
  if (typeof sent !== "string") throw mismatch(`the ${header} header is missing`);
  const decoded = decodeHeaderValue(sent);
  // A number may be spelt another way, unless it is so large that its neighbours would pass for it.
  const number = rounded(expected);
  const isSmallNumber = typeof number === "number" && Math.abs(number) <= Number.MAX_SAFE_INTEGER;
  const isEqual = isSmallNumber && decoded ? Number(decoded) === number : decoded === asText(expected);
  if (!isEqual)
    throw mismatch(`the ${header} header ${decoded === undefined ? "is malformed" : "does not match the body"}`);
}

function mismatch(problem: string): RpcFailure {
  return new RpcFailure(ErrorCode.headerMismatch, "invalid_request", `Header mismatch: ${problem}.`, { status: 400 });
}
