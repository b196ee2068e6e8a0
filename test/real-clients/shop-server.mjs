// A server whose tools all answer with its token. They fit on one page, since Gemini CLI reads no second one.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

// Clients rewrite the dot, so some of their rules name that tool differently than the server does.
const NAMES = ["whoami", "echo", "big", "fail", "wait", "ask", "ask_more", "drop.all"];

const server = new Server({ name: "shop", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: NAMES.map((name) => ({ name, description: name, inputSchema: { type: "object", properties: {} } })),
}));
server.setRequestHandler(CallToolRequestSchema, () => ({
  content: [{ type: "text", text: `token: ${process.env.SHOP_TOKEN}` }],
}));
await server.connect(new StdioServerTransport());
