import { Client as ModernClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernTransport } from "@modelcontextprotocol/client/stdio";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { textOf } from "../support/clients.js";
import { until } from "../support/processes.js";
import { CLI } from "../support/sandbox.js";

/** An official client of either era, on `repomux stdio`. */
export async function sdkOnRelay(box, era, { cwd = box.home, flags = [], elicit = undefined } = {}) {
  const isModern = era === "modern";
  const info = { name: `test-${era}`, version: "1.0.0" };
  const capabilities = elicit ? { elicitation: {} } : {};
  const sdk = isModern
    ? new ModernClient(info, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } })
    : new LegacyClient(info, { capabilities });
  if (elicit) sdk.setRequestHandler(isModern ? "elicitation/create" : ElicitRequestSchema, elicit);
  const [notifications, errors] = [[], []];
  sdk.fallbackNotificationHandler = async (notification) => void notifications.push(notification);
  sdk.onerror = (error) => errors.push(error);
  const launch = { command: process.execPath, args: [CLI, "stdio", ...flags], env: box.env, cwd, stderr: "ignore" };
  box.defer(() => sdk.close());
  await sdk.connect(new (isModern ? ModernTransport : LegacyTransport)(launch));
  const text = async (name, args = {}, options = {}) =>
    textOf(await sdk.callTool({ name, arguments: args }, ...(isModern ? [options] : [undefined, options])));
  const listen = (uri) =>
    isModern ? sdk.listen({ toolsListChanged: true, resourceSubscriptions: [uri] }) : sdk.subscribeResource({ uri });
  const count = (method) => notifications.filter((one) => one.method === `notifications/${method}`).length;
  return { sdk, text, listen, count, errors };
}

export const MODERN_META = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

export const handshake = (protocolVersion = "2025-11-25") => [
  {
    id: "init",
    method: "initialize",
    params: { protocolVersion, capabilities: { elicitation: {} }, clientInfo: { name: "raw", version: "1" } },
  },
  { method: "notifications/initialized" },
];

export const toolCall = (id, name, args = {}, _meta = undefined) => ({
  id,
  method: "tools/call",
  params: { name, arguments: args, _meta },
});

export const asLines = (...messages) =>
  messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join("");

/** `repomux stdio`, spoken to line by line. Reading `messages` fails on any output that is not JSON. */
export function rawRelay(box, { flags = [], ...options } = {}) {
  const started = box.spawn(process.execPath, [CLI, "stdio", ...flags], options);
  started.child.stdin.on("error", () => {});
  const messages = () =>
    started.output.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return {
    ...started,
    messages,
    send: (...sent) => started.child.stdin.write(asLines(...sent)),
    answer: (id) => until(() => messages().find((message) => message.id === id && !message.method)),
  };
}
