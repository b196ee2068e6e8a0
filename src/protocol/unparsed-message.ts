import { parseExact } from "../util/exact-json.js";
import type { OversizeLine } from "../util/lines.js";
import { parseJson, type RequestId } from "./messages.js";

/** The id of a JSON-RPC message that is too long or too damaged to parse. Libraries write the id first or last. */
export function idInEnds({ head, tail }: OversizeLine): RequestId | undefined {
  const id =
    /^\s*\{(?:\s*"jsonrpc"\s*:\s*"2\.0"\s*,)?\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*,/.exec(head)?.[1] ??
    /"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/.exec(tail)?.[1];
  return id === undefined ? undefined : (parseJson(id, parseExact) as RequestId | undefined);
}
