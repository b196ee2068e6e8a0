import type { ContentBlock } from "@modelcontextprotocol/client";
import { printable } from "../logging/log-format.js";
import { type Fields, isFields } from "../protocol/messages.js";
import type { Locations } from "../state/locations.js";
import { parseExact, stringifyExact } from "../util/exact-json.js";
import { Failure, messageOf, UsageFailure } from "../util/failure.js";
import type { ConnectionScope } from "./gateway-access.js";
import { withClient } from "./mcp-client.js";
import { print, printNote } from "./terminal.js";

/** The SDK's timeout is set to the longest possible, because the gateway's `timeouts.call` ends the call. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

export async function call(
  locations: Locations,
  name: string,
  json: string | undefined,
  scope: ConnectionScope,
): Promise<void> {
  const args = parseArguments(json);
  const { content, structuredContent, isError } = await withClient(locations, scope, async (client, exact) => {
    // The client needs the tool's schema for the headers that mirror its arguments.
    await client.listTools();
    const result = await client.callTool(
      { name, arguments: args },
      { timeout: NO_TIMEOUT_MS, onprogress: ({ message }) => message && printNote(message) },
    );
    return { ...result, structuredContent: exact.result?.structuredContent };
  });
  const text =
    content.length > 0 ? content.map(formatBlock).join("\n") : stringifyExact(structuredContent ?? "", undefined, 2);
  if (isError) throw new Failure(text);
  print(process.stdout.isTTY ? printable(text.replaceAll("\r\n", "\n")) : text);
}

function parseArguments(json = "{}"): Fields {
  const example = `Give them as one JSON object in single quotes, such as '{"limit": 5}'.`;
  let args: unknown;
  try {
    args = parseExact(json);
  } catch (error) {
    throw new UsageFailure(`The arguments are not valid JSON: ${messageOf(error)}. ${example}`);
  }
  if (!isFields(args)) throw new UsageFailure(`The arguments are not an object. ${example}`);
  return args;
}

function formatBlock(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[link: ${block.uri}]`;
  if (block.type === "resource")
    return "text" in block.resource ? block.resource.text : `[binary resource: ${block.resource.uri}]`;
  return `[${block.type}: ${block.mimeType}, ${Buffer.byteLength(block.data, "base64")} bytes]`;
}
