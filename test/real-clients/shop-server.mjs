// A server whose tools all answer with its token. They fit on one page, since Gemini CLI reads no second one.
import { createInterface } from "node:readline";

// Clients rewrite the dot, so some of their rules name that tool differently than the server does.
const NAMES = ["whoami", "echo", "big", "fail", "wait", "ask", "ask_more", "drop.all"];

const RESULTS = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "shop", version: "1" },
  },
  ping: {},
  "tools/list": {
    tools: NAMES.map((name) => ({ name, description: name, inputSchema: { type: "object", properties: {} } })),
  },
  "tools/call": { content: [{ type: "text", text: `token: ${process.env.SHOP_TOKEN}` }] },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const reply = RESULTS[method] ? { result: RESULTS[method] } : { error: { code: -32601, message: "No such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
