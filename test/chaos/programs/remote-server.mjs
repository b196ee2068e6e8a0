// A remote server on the official SDK, which keeps state by session. Its tool is that of `ledger-server.mjs`.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { REMOTE_SERVER } from "../layout.mjs";

const [ledger] = process.argv.slice(2);
const sessions = new Map();
const called = new Set();

// Idle connections stay open, since no client could know whether a call ran that crossed the close of one.
const http = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const id = request.headers["mcp-session-id"];
  const transport = id ? sessions.get(id) : await openSession();
  if (transport) await transport.handleRequest(request, response);
  else response.writeHead(404).end();
});
http.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${http.address().port}/mcp`));
process.on("disconnect", () => process.exit());
process.on("message", forgetSessions);

/** One that has had no call is spared, since losing it in its handshake is a failed start, which earns a cooldown. */
function forgetSessions() {
  for (const id of called) sessions.delete(id);
  called.clear();
  process.send("done");
}

async function openSession() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
    onsessionclosed: (id) => sessions.delete(id),
  });
  const server = new Server({ name: REMOTE_SERVER, version: "1" }, { capabilities: { tools: {} } });
  const tools = [{ name: "record", inputSchema: { type: "object" } }];
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  server.setRequestHandler(CallToolRequestSchema, record);
  await server.connect(transport);
  return transport;
}

async function record({ params }, { sessionId: state }) {
  const { id, ms } = params.arguments;
  called.add(state);
  appendFileSync(ledger, `${JSON.stringify({ id, state })}\n`);
  await sleep(ms);
  return { content: [{ type: "text", text: JSON.stringify({ id, server: REMOTE_SERVER, state }) }] };
}
