import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * A model on loopback that says what the test tells it to. It keeps the client's request open until the test's next
 * step, so one run of a client can span many calls, and a gateway restart between them.
 */
export class ScriptedModel {
  #api;
  #server = createServer((request, response) => this.#receive(request, response));
  #events = new EventEmitter();
  /** The client's request that waits for the next step. */
  #turn;
  #stepCount = 0;

  constructor(api) {
    this.#api = api;
  }

  /** Resolves with the base URL. */
  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /** Has the client call one of the gateway's tools, and resolves with the text that it gives the model. */
  async callTool(name, args) {
    const { body, response } = await this.#currentTurn();
    const tools = this.#api.toolsIn(body);
    // Each client puts its own prefix before a tool's name.
    const tool = tools.find((offered) => offered.name?.endsWith(name));
    if (!tool) throw new Error(`The client does not offer ${name}. It offers: ${tools.map((one) => one.name)}`);
    this.#turn = undefined;
    this.#respond(response, { tool, args });
    return this.#api.lastResultIn((await this.#currentTurn()).body);
  }

  async offeredTools() {
    const tools = this.#api.toolsIn((await this.#currentTurn()).body);
    return tools.map(({ namespace = "", name = "" }) => `${namespace} ${name}`.trim());
  }

  /** Ends a subagent's conversation, or else the client's own, after which a headless client exits. */
  async finish() {
    const { response } = await this.#currentTurn();
    this.#turn = undefined;
    this.#respond(response, { text: "done" });
  }

  async #currentTurn() {
    if (!this.#turn) await once(this.#events, "turn");
    return this.#turn;
  }

  async #receive(request, response) {
    if (request.method !== "POST" || !this.#api.path.test(request.url)) return response.writeHead(404).end();
    const body = await json(request);
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    // A request without tools is a side job of the client's, such as naming the conversation.
    if (this.#api.toolsIn(body).length === 0) return this.#respond(response, { text: "ok" });
    this.#turn = { body, response };
    this.#events.emit("turn");
  }

  #respond(response, step) {
    for (const event of this.#api.events({ id: `call_${++this.#stepCount}`, ...step }))
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  }
}
