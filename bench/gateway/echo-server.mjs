// The trivial stdio server behind every subject. `times` makes a large result from a small request.
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { text: { type: "string" }, times: { type: "number" } } };
const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "echo", version: "1" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools: [{ name: "echo", inputSchema }] }),
  "tools/call": ({ arguments: { text, times = 1 } }) => ({ content: [{ type: "text", text: text.repeat(times) }] }),
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = METHODS[method]
    ? { result: METHODS[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
});
