import type { FetchLike } from "@modelcontextprotocol/client";
import type { Fields, Message } from "../protocol/messages.js";
import { parseExact, restoreNumbers, rounded } from "../util/exact-json.js";
import { LineSplitter } from "../util/lines.js";

/** The latest result as the gateway wrote it. */
export interface ExactAnswer {
  result?: Fields;
}

/** For the SDK's client, which would round numbers, and refuses one that no double can hold. */
export function exactFetch(exact: ExactAnswer): FetchLike {
  // The gateway writes a message on one line, in a stream or not.
  const read = (json: string) => {
    const message = parseExact(json) as Message;
    exact.result = message.result ?? exact.result;
    return JSON.stringify(rounded(message));
  };
  return async (url, init = {}) => {
    const headers = [...new Headers(init.headers)].map(([name, value]) => [name, restoreNumbers(value)]);
    const body = typeof init.body === "string" ? restoreNumbers(init.body) : init.body;
    const response = await fetch(url, { ...init, headers, body });
    if (!response.ok || !response.body) return response;
    return new Response(response.body.pipeThrough(mapLines((line) => line.replace(/\{.*/s, read))), response);
  };
}

function mapLines(change: (line: string) => string): TransformStream<Uint8Array, Uint8Array> {
  let lines: LineSplitter;
  return new TransformStream({
    start(controller) {
      const write = (line: string) => controller.enqueue(Buffer.from(`${change(line)}\n`));
      lines = new LineSplitter(Number.POSITIVE_INFINITY, write, () => {});
    },
    transform: (chunk) => lines.push(Buffer.from(chunk)),
    flush: () => lines.end(),
  });
}
