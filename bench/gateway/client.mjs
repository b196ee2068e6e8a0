// A minimal MCP client on one connection. The official ones cost more than the gateways under test.
import { randomUUID } from "node:crypto";
import { Client } from "undici";

export const VERSIONS = ["2025-06-18", "2025-11-25", "2026-07-28"];

const INFO = { name: "bench", version: "1" };
const ENVELOPE = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientInfo": INFO,
  "io.modelcontextprotocol/clientCapabilities": {},
};

export class BenchClient {
  #lastId = 0;

  /** `repo` is added to each call's arguments, and `headers` to each request. `capabilities` are an older client's. */
  static async open(subject, { version = "2025-11-25", repo, headers, capabilities = {} } = {}) {
    const era = version === "2026-07-28" ? "modern" : "legacy";
    const client = new BenchClient(subject.port, { ...subject.headers, ...headers }, era, repo);
    if (era === "modern") {
      // Unless the subject names one, each connection is an agent. An older client is one by its session id.
      client.headers["repomux-session"] ??= randomUUID();
      return client;
    }
    await client.request("initialize", { protocolVersion: version, capabilities, clientInfo: INFO });
    client.headers["mcp-protocol-version"] = version;
    await client.#post({
      headers: client.headers,
      body: JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" }),
    });
    return client;
  }

  constructor(port, headers, era, repo) {
    this.repo = repo;
    this.era = era;
    this.connection = new Client(`http://127.0.0.1:${port}`);
    this.headers = { "content-type": "application/json", accept: "application/json, text/event-stream", ...headers };
  }

  /** Throws unless the answer is this call's own. */
  async echo(text, times = 1) {
    const { content } = await this.request("tools/call", { name: "echo", arguments: { text, times, repo: this.repo } });
    if (content[0].text !== text.repeat(times)) throw new Error(`Wrong answer: ${content[0].text.slice(0, 200)}`);
  }

  async request(method, params = {}) {
    const outgoing = this.prepare(method, params);
    const text = await this.#post(outgoing);
    const message = JSON.parse(text.startsWith("{") ? text : text.slice(text.lastIndexOf("data: {") + 6));
    if (message.id !== outgoing.id || !message.result) throw new Error(`Wrong answer: ${text.slice(0, 200)}`);
    return message.result;
  }

  prepare(method, params) {
    const id = ++this.#lastId;
    if (this.era === "legacy")
      return { id, headers: this.headers, body: JSON.stringify({ jsonrpc: "2.0", id, method, params }) };
    const headers = {
      ...this.headers,
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": method,
      "mcp-name": params.name,
    };
    return {
      id,
      headers,
      body: JSON.stringify({ jsonrpc: "2.0", id, method, params: { ...params, _meta: ENVELOPE } }),
    };
  }

  /** The notification stream of an older client. It takes over the connection. */
  async openStream() {
    const { statusCode, body } = await this.connection.request({ method: "GET", path: "/mcp", headers: this.headers });
    body.on("error", () => {}).resume();
    if (statusCode !== 200) throw new Error(`The stream was refused with ${statusCode}`);
  }

  close() {
    return this.connection.destroy();
  }

  #post({ headers, body }) {
    return new Promise((resolve, reject) => {
      const chunks = [];
      this.connection.dispatch(
        { method: "POST", path: "/mcp", headers, body },
        {
          onRequestStart() {},
          onResponseStart: (_controller, _status, received) => {
            if (received["mcp-session-id"]) this.headers["mcp-session-id"] = received["mcp-session-id"];
          },
          onResponseData: (_controller, chunk) => chunks.push(chunk),
          onResponseEnd: () => resolve(Buffer.concat(chunks).toString()),
          onResponseError: (_controller, error) => reject(error),
        },
      );
    });
  }
}
