import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { REMOTE_SERVER } from "../layout.mjs";

/** A remote server on the official SDK, which keeps state by session. Its tool is that of `ledger-server.mjs`. */
export class RemoteServer {
  #sessions = new Map();
  #called = new Set();

  constructor(ledger) {
    this.ledger = ledger;
  }

  /** Resolves with its URL. */
  async listen() {
    const server = createServer((request, response) => void this.#serve(request, response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${server.address().port}/mcp`;
  }

  /**
   * As when they expire: running calls finish, and later requests get a 404. One that has had no call is spared,
   * since losing it in its handshake is a failed start, which earns a cooldown.
   */
  forgetSessions() {
    for (const id of this.#called) this.#sessions.delete(id);
    this.#called.clear();
  }

  async #serve(request, response) {
    const id = request.headers["mcp-session-id"];
    const transport = id ? this.#sessions.get(id) : await this.#openSession();
    if (transport) await transport.handleRequest(request, response);
    else response.writeHead(404).end();
  }

  async #openSession() {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => this.#sessions.set(id, transport),
      onsessionclosed: (id) => this.#sessions.delete(id),
    });
    const server = new Server({ name: REMOTE_SERVER, version: "1" }, { capabilities: { tools: {} } });
    const tools = [{ name: "record", inputSchema: { type: "object" } }];
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
    server.setRequestHandler(CallToolRequestSchema, async ({ params }, { sessionId: state }) => {
      const { id, ms } = params.arguments;
      this.#called.add(state);
      appendFileSync(this.ledger, `${JSON.stringify({ id, state })}\n`);
      await sleep(ms);
      return { content: [{ type: "text", text: JSON.stringify({ id, server: REMOTE_SERVER, state }) }] };
    });
    await server.connect(transport);
    return transport;
  }
}
