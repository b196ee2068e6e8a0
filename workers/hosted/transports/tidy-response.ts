// The SDK's transports drop a message that is not exactly to the letter, and its call then fails or waits.
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { readServerMessages } from "../../../src/protocol/leniency.js";
import { parseJson } from "../../../src/protocol/messages.js";
import { parseRelayed } from "../../../src/util/exact-json.js";
import { type DamagedMessage, readDamagedMessage } from "./damaged-message.js";

type OnDamaged = (damaged: DamagedMessage) => void;

/** The same response, with each message in it in the specification's form, and in one that the SDK will not round. */
export async function tidyResponse(response: Response, onDamaged: OnDamaged): Promise<Response> {
  if (!response.ok || response.status === 202 || !response.body) return response;
  if (response.headers.get("content-type")?.toLowerCase().startsWith("text/event-stream")) {
    const text = response.body.pipeThrough(new TextDecoderStream());
    return new Response(text.pipeThrough(tidyEvents(onDamaged)), response);
  }
  const body = await response.text();
  const messages = readServerMessages(parseJson(body, parseRelayed));
  const damaged = messages ? undefined : readDamagedMessage(body);
  // Nothing else can follow in this response, so its request has failed.
  if (damaged) throw damaged.failure;
  const tidy = new Response(messages ? JSON.stringify(messages) : body, response);
  if (messages) tidy.headers.set("content-type", "application/json");
  return tidy;
}

function tidyEvents(onDamaged: OnDamaged): TransformStream<string, Uint8Array> {
  let write: (text: string) => void;
  const parser = createParser({
    onEvent: (event) => write(tidyEvent(event, onDamaged)),
    onRetry: (ms) => write(`retry: ${ms}\n`),
  });
  return new TransformStream({
    start(controller) {
      write = (text) => controller.enqueue(Buffer.from(text));
    },
    transform: (text) => parser.feed(text),
    // Some servers end the stream without the blank line that ends its last event.
    // https://github.com/vercel/ai/pull/16909
    flush: () => parser.feed("\n\n"),
  });
}

function tidyEvent({ id, event = "message", data }: EventSourceMessage, onDamaged: OnDamaged): string {
  const messages = event === "message" ? readServerMessages(parseJson(data, parseRelayed)) : undefined;
  const damaged = messages ? undefined : readDamagedMessage(data);
  if (damaged) onDamaged(damaged);
  const head = `${id === undefined ? "" : `id: ${id}\n`}event: ${event}\n`;
  const texts = messages?.map((message) => JSON.stringify(message)) ?? [damaged ? "" : data];
  return texts.map((text) => `${head}data: ${text.replaceAll("\n", "\ndata: ")}\n\n`).join("");
}
