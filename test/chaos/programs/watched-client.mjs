import { setTimeout as sleep } from "node:timers/promises";
import * as modern from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

/** An official client that connects once, and whose HTTP traffic is watched for anything that would need a person. */
export class WatchedClient {
  /** While it is set, a large response is left unread until it resolves. */
  stall;

  constructor(name, era, complain, report) {
    Object.assign(this, { name, complain, report, isModern: era === "modern" });
    const [info, capabilities] = [{ name, version: "1" }, { elicitation: {} }];
    this.sdk = this.isModern
      ? new modern.Client(info, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } })
      : new LegacyClient(info, { capabilities });
    this.sdk.setRequestHandler(this.isModern ? "elicitation/create" : ElicitRequestSchema, ({ params }) => {
      if (!params.message.startsWith(`${name}/`)) complain("delivery", `got the question of ${params.message}`);
      return { action: "accept", content: { client: name } };
    });
  }

  async connect(url, headers) {
    const Transport = this.isModern ? modern.StreamableHTTPClientTransport : LegacyTransport;
    const options = { requestInit: { headers }, fetch: (...request) => this.#fetch(...request) };
    await this.sdk.connect(new Transport(new URL(url), options));
    this.sdk.onclose = () => this.complain("continuity", "was closed by its SDK");
    if (this.isModern) void this.#keepListening();
  }

  call(name, args, options) {
    const request = { name, arguments: args };
    return this.isModern ? this.sdk.callTool(request, options) : this.sdk.callTool(request, undefined, options);
  }

  /** SDK 1.x reopens its stream by itself. SDK 2.x leaves that to its user. */
  async #keepListening() {
    for (;;) {
      await this.sdk.listen({ toolsListChanged: true }).then(
        ({ closed }) => closed,
        () => {},
      );
      await sleep(500);
    }
  }

  async #fetch(url, init) {
    const response = await fetch(url, init);
    const sent = new Headers(init.headers);
    if ([400, 401, 404].includes(response.status))
      this.complain("continuity", `got HTTP ${response.status}: ${await response.clone().text()}`);
    if (this.stall && Number(response.headers.get("content-length")) > 1e6) await this.stall;
    const isStandingStream =
      init.method === "GET" ? !sent.has("last-event-id") : sent.get("mcp-method") === "subscriptions/listen";
    if (isStandingStream && response.ok) {
      const ended = () => this.report({ type: "stream-ended" });
      void response.clone().body.pipeTo(new WritableStream()).then(ended, ended);
    }
    return response;
  }
}
