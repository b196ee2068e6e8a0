import { ErrorCode, RpcFailure, refusal } from "../../protocol/errors.js";
import { MAX_REQUEST_DEPTH } from "../../protocol/limits.js";
import { parseExact } from "../../util/exact-json.js";
import { messageOf } from "../../util/failure.js";
import type { Reservation } from "./request-budget.js";

const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

/** About what an empty object takes in memory, where its text takes two bytes. */
const BYTES_PER_CONTAINER = 64;

/** Unlike fastify's parser, this takes a `__proto__` key: a tool's arguments are not ours to judge. */
export function parseRequestBody(bytes: Buffer, reservation: Reservation): unknown {
  reservation.resize(bytes.length + BYTES_PER_CONTAINER * countContainers(bytes));
  try {
    return parseExact(bytes.toString().replace(/^\uFEFF/, ""));
  } catch (error) {
    const message = `The request body is not valid JSON: ${messageOf(error)}`;
    throw new RpcFailure(ErrorCode.parseError, "invalid_request", message, { status: 400 });
  }
}

/** Counts objects and arrays, and refuses deep nesting, before a parser spends time and memory on them. */
function countContainers(bytes: Buffer): number {
  let count = 0;
  let depth = 0;
  for (let index = 0; index < bytes.length; index++) {
    const byte = bytes[index];
    if (byte === QUOTE) {
      while (++index < bytes.length && bytes[index] !== QUOTE) if (bytes[index] === BACKSLASH) index++;
    } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      count++;
      if (++depth > MAX_REQUEST_DEPTH)
        throw refusal(400, `The request is nested more than ${MAX_REQUEST_DEPTH} deep, which is the limit.`);
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) {
      depth--;
    }
  }
  return count;
}
