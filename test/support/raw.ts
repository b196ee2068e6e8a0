// MCP by hand, for what an official client would not send or would not show.
const META = "io.modelcontextprotocol/";

export function modernRequest(method, params = {}, { id = 1, meta = {} } = {}) {
  const _meta = { [`${META}protocolVersion`]: "2026-07-28", [`${META}clientCapabilities`]: {}, ...meta };
  const name = params.name ?? params.uri;
  return {
    body: { jsonrpc: "2.0", id, method, params: { ...params, _meta } },
    headers: { "mcp-protocol-version": "2026-07-28", "mcp-method": method, ...(name && { "mcp-name": name }) },
  };
}

/** Returns a function that posts within the new session. */
export async function openSession(gateway, protocolVersion = "2025-11-25", capabilities = {}) {
  const params = { protocolVersion, capabilities, clientInfo: { name: "raw", version: "1" } };
  const response = await gateway.fetch("/mcp", { body: { jsonrpc: "2.0", id: 0, method: "initialize", params } });
  const id = response.headers.get("mcp-session-id");
  const send = (body, { headers = {}, ...init } = {}, to = gateway) =>
    to.fetch("/mcp", { body, headers: { "mcp-session-id": id, ...headers }, ...init });
  return { id, send, result: (await response.json()).result };
}

export function request(id, method, params = undefined) {
  return { jsonrpc: "2.0", id, method, params };
}

/** The events of a stream as they come, with `message` for those that carry one. */
export async function* eventsOf(response) {
  let pending = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const blocks = (pending + text).split("\n\n");
    pending = blocks.pop();
    for (const block of blocks) {
      const fields = Object.fromEntries(block.split("\n").map((line) => /^([^:]*): ?(.*)/.exec(line).slice(1)));
      if (!("" in fields)) yield { ...fields, message: fields.data ? JSON.parse(fields.data) : undefined };
    }
  }
}

export async function messagesOf(events) {
  const messages = [];
  for await (const { message } of events) if (message) messages.push(message);
  return messages;
}
