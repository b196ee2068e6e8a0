import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { beforeAll, expect, test } from "vitest";
import { bothEras } from "../fixtures/servers/both-eras.mjs";
import { ERAS } from "../support/clients.js";
import { sharedSandbox } from "../support/sandbox.js";
import { listen } from "../support/scripted.js";

const box = sharedSandbox();
const QUESTION = { message: "Name?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } };
const answers = { elicitation: () => ({ action: "accept", content: { name: "Ada" } }) };
const says = (text) => ({ content: [{ type: "text", text }] });

function makeServer(era) {
  const server = new McpServer({ name: "both", version: "1" });
  server.registerTool("era", {}, () => says(era));
  server.registerTool(`only_${era}`, {}, () => says(era));
  server.registerTool("ask", {}, async ({ mcpReq }) => {
    if (era === "legacy") return says((await mcpReq.elicitInput(QUESTION)).content.name);
    const answer = acceptedContent(mcpReq.inputResponses, "who");
    return answer ? says(answer.name) : inputRequired({ inputRequests: { who: inputRequired.elicit(QUESTION) } });
  });
  return server;
}

const both = bothEras(makeServer);
let gateway;

beforeAll(async () => {
  const url = `http://127.0.0.1:${await listen(box, both.server)}/mcp`;
  const stateless = `http://127.0.0.1:${await listen(box, bothEras(makeServer, false).server)}/mcp`;
  const mcpServers = { both: { url }, pinned: { url, protocol: "2025-11-25" }, stateless: { url: stateless } };
  gateway = await box.serve({ mcpServers });
});

test.each(ERAS)("a %s client's calls reach a server of both eras in that era", async (era) => {
  const client = await gateway.connect(era, { answers });
  expect(await client.text("both__era")).toBe(era);
  expect(await client.text("both__ask")).toBe("Ada");
  expect(await client.text("pinned__era")).toBe("legacy");
});

test.each(ERAS)("a tool that only one era has works for a %s client", async (era) => {
  const client = await gateway.connect(era);
  await expect.poll(() => client.toolNames()).toContain("both__only_legacy");
  for (const only of ERAS) expect(await client.text(`both__only_${only}`)).toBe(only);
});

test("a server that keeps no session for older clients is spoken to in 2026, where it can ask them", async () => {
  const client = await gateway.connect("legacy", { answers });
  expect(await client.text("stateless__ask")).toBe("Ada");
  expect((await gateway.status()).warnings).toEqual([]);
});

test("an older client is told that a server of both eras has forgotten its session", async () => {
  const client = await gateway.connect("legacy");
  await client.text("both__era");
  both.sessions.clear();
  expect(await client.error("both__era")).toContain("lost its state");
  expect(await client.text("both__era")).toBe("legacy");
});
