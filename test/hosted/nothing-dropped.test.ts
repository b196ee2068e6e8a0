import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { modernRequest, openSession } from "../support/raw.js";
import { ROOT, sandbox, sharedSandbox } from "../support/sandbox.js";
import { scripted, scriptedRemote } from "../support/scripted.js";

const box = sharedSandbox();
const EVERYTHING = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const changing = { tools: ["run"], ttlMs: 0, lists: 0 };
let gateway;

function wordy({ method, answer }) {
  const instructions = `${"Be careful. ".repeat(300)}The end.`;
  if (method === "resources/list")
    return answer({ resources: [{ uri: "note://nameless" }, { name: "a", uri: "note://a" }] });
  if (method === "resources/templates/list") return true;
  if (method === "tools/list") return answer({ tools: ["run"], nextCursor: "again" });
  const capabilities = { tools: {}, resources: {} };
  return method === "initialize" && answer({ protocolVersion: "2025-11-25", capabilities, instructions });
}

/** It wants the page of a call's `visit` opened once, and says that a page is `done` when a later call tells it to. */
function pages({ method, args, state, send, refuse }) {
  if (method !== "tools/call") return false;
  if (args.done) send({ method: "notifications/elicitation/complete", params: { elicitationId: args.done } });
  if (args.code) return refuse("Old code", args.code);
  if (!args.visit || state[args.visit]) return false;
  state[args.visit] = true;
  const page = { mode: "url", elicitationId: args.visit, url: "https://shop.example/pay", message: "Pay here" };
  return refuse("Payment needed", -32042, { elicitations: [page] });
}

beforeAll(async () => {
  const url = await scriptedRemote(box, ({ method, answer, send }) => {
    if (method === "server/discover") return answer({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } });
    if (method === "initialize") return send({ error: { code: -32601, message: "Method not found" } });
    if (method !== "tools/list") return false;
    changing.lists++;
    const tools = changing.tools.map((name) => ({ name, inputSchema: { type: "object" } }));
    return answer({ tools, ttlMs: changing.ttlMs });
  });
  gateway = await box.serve({
    mcpServers: {
      wordy: scripted(wordy),
      pages: scripted(pages),
      changing: { url },
      everything: { command: process.execPath, args: [EVERYTHING], scope: "shared" },
    },
  });
});

const warnings = async () => (await gateway.status()).warnings.join("\n");

test("long instructions arrive whole, and status says that some clients cut them", async () => {
  await expect.poll(warnings).toMatch(/"wordy": its instructions are passed on whole, but .* 2 KB/);
  for (const era of ERAS)
    expect((await gateway.connect(era)).sdk.getInstructions()).toContain(
      `wordy: ${"Be careful. ".repeat(300)}The end.`,
    );
});

test("a client that connects while a server starts for the first time gets its instructions", async () => {
  const box = sandbox();
  let finishStart;
  const url = await scriptedRemote(box, ({ method, answer }) => {
    if (method !== "initialize") return false;
    finishStart = () =>
      answer({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, instructions: "Ask first." });
    return true;
  });
  const starting = await box.serve({ mcpServers: { slow: { url } } });
  await expect.poll(() => finishStart).toBeDefined();
  const opening = openSession(starting);
  await starting.status();
  finishStart();
  expect((await opening).result.instructions).toContain("slow: Ask first.");
});

test("what is left out of a list shows in status, and costs nothing else", async () => {
  const { sdk } = await gateway.connect("legacy");
  await expect.poll(async () => (await sdk.listResources()).resources).toContainEqual({ name: "a", uri: "note://a" });
  const shown = await warnings();
  expect(shown).toContain('"wordy": Left out an entry of tools/list that is no object');
  expect(shown).toContain('"wordy": Stopped reading tools/list, since its pages never end');
  expect(shown).toContain('"wordy": its resource "note://nameless" is left out');
  expect(shown).toContain("has not answered resources/templates/list");
});

test("a list is read again when it is needed after its ttlMs, and not before", async () => {
  const client = await gateway.connect("modern");
  await client.text("changing__run");
  changing.tools.push("called");
  await expect.poll(() => client.text("changing__called")).toBe("ran");
  Object.assign(changing, { tools: ["run", "listed"], ttlMs: 3600_000 });
  await expect.poll(() => client.toolNames()).toContain("changing__listed");
  const { lists } = changing;
  await client.toolNames();
  expect(changing.lists).toBe(lists);
});

test("the end of a visit to a page reaches the older client that was asked, and no other", async () => {
  const [asked, other] = [await gateway.connect("legacy"), await gateway.connect("legacy")];
  await Promise.all([asked.listen(), other.listen()]);
  await expect(asked.call("pages__run", { visit: "one" })).rejects.toMatchObject({ code: -32042 });
  await other.text("pages__run", { done: "one" });
  const completions = ({ notifications }) => notifications.filter(({ method }) => method.endsWith("/complete"));
  await expect.poll(() => completions(asked)).toMatchObject([{ params: { elicitationId: "one" } }]);
  expect(completions(other)).toEqual([]);
});

async function callAs2026(args, elicitation, more = {}) {
  const meta = { "io.modelcontextprotocol/clientCapabilities": { elicitation } };
  const sent = modernRequest("tools/call", { name: "pages__run", arguments: args, ...more }, { meta });
  return (await gateway.fetch("/mcp", sent)).json();
}

test.each([
  ["accept", "ran"],
  ["decline", "The user declined to visit a page that the server requires."],
])("a 2026 client is asked to open a required page, and may %s", async (action, text) => {
  const { inputRequests, requestState } = (await callAs2026({ visit: action }, { url: {} })).result;
  const params = { mode: "url", url: "https://shop.example/pay", message: "Pay here" };
  expect(inputRequests).toEqual({ "page-1": { method: "elicitation/create", params } });
  const answer = { requestState, inputResponses: { "page-1": { action } } };
  expect((await callAs2026({ visit: action }, { url: {} }, answer)).result.content).toEqual([{ type: "text", text }]);
});

test("a 2026 client that opens no pages gets the address as text, and never a retired code", async () => {
  const { result } = await callAs2026({ visit: "text" }, {});
  expect(result).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("https://shop.example/pay") }],
  });
  expect((await callAs2026({ code: -32002 }, {})).error).toEqual({ code: -32602, message: "Old code" });
});

test("server-everything's tool that needs a task is called like any other, questions included", async () => {
  const answers = { elicitation: () => ({ action: "accept", content: { interpretation: "snake" } }) };
  const calls = ERAS.map(async (era) => {
    const client = await gateway.connect(era, { answers });
    await expect.poll(() => client.toolNames()).toContain("everything__simulate-research-query");
    return client;
  });
  for (const client of await Promise.all(calls)) {
    const report = await client.text("everything__simulate-research-query", { topic: "python", ambiguous: true });
    expect(report).toMatch(/Research Report: python.*snake/s);
  }
});
