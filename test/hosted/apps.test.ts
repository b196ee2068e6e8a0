import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { until } from "../support/processes.js";
import { ROOT, sandbox, sharedSandbox } from "../support/sandbox.js";
import { scripted } from "../support/scripted.js";
import { probe } from "../support/servers.js";

const MONITOR = join(ROOT, "node_modules/@modelcontextprotocol/server-system-monitor/dist/index.js");
const MONITOR_PAGE = "ui://system-monitor/mcp-app.html";
const APP_TYPE = "text/html;profile=mcp-app";
const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: [APP_TYPE] } };

const box = sharedSandbox();
let gateway;

/** It lists no resources, and has its app only for a client that shows apps. Every answer is its checkout's name. */
function board({ method, params, state, answer, refuse }) {
  const here = process.cwd().split("/").at(-1);
  if (method === "initialize") state.hasApp = "io.modelcontextprotocol/ui" in (params.capabilities.extensions ?? {});
  if (method === "resources/read" && !/^(ui|card|report):/.test(params.uri)) return refuse("Not the board's");
  if (method === "resources/read") return answer({ contents: [{ uri: params.uri, text: here }] });
  const link = { type: "resource_link", name: "report", uri: params?.arguments?.uri ?? "report://latest" };
  if (method === "tools/call")
    return answer({ content: [{ type: "text", text: here }, ...(params.name === "report" ? [link] : [])] });
  const tool = (name, ui = undefined) => ({ name, inputSchema: { type: "object" }, _meta: { ui } });
  const app = [tool("show", { resourceUri: "ui://board" }), tool("move", { visibility: ["app"] })];
  return method === "tools/list" && answer({ tools: [tool("report"), ...(state.hasApp ? app : [])] });
}

beforeAll(async () => {
  gateway = await box.serve({
    repositories: { api: box.repo("api"), web: box.repo("web") },
    mcpServers: {
      monitor: { command: process.execPath, args: [MONITOR, "--stdio"] },
      board: scripted(board, { scope: "checkout" }),
      p: probe(),
    },
  });
  const client = await gateway.connect("modern");
  await until(async () => (await client.toolNames()).filter((name) => /^(monitor|board)__/.test(name)).length === 5);
});

const read = async ({ sdk }, uri) => (await sdk.readResource({ uri })).contents[0];

describe.each(ERAS)("a %s client on /mcp with two repositories", (era) => {
  test("shows the system monitor from npm, and passes its page's calls on", async () => {
    const client = await gateway.connect(era, { extensions });
    const { tools } = await client.sdk.listTools();
    expect(tools.find(({ name }) => name === "monitor__get-system-info")._meta.ui.resourceUri).toBe(MONITOR_PAGE);
    expect(await read(client, MONITOR_PAGE)).toMatchObject({
      mimeType: APP_TYPE,
      text: expect.stringContaining("<html"),
    });
    expect(
      (await client.call("monitor__get-system-info", { repo: "web" })).structuredContent.cpu.count,
    ).toBeGreaterThan(0);
    expect((await client.call("poll-system-stats")).structuredContent.memory.usedBytes).toBeGreaterThan(0);
  });

  test("an app's page, reads and calls belong to the checkout where it was opened", async () => {
    for (const repo of ["web", "api"]) {
      const client = await gateway.connect(era, { extensions, agent: `${era} in ${repo}` });
      await client.text("board__show", { repo });
      expect((await read(client, "ui://board")).text).toBe(repo);
      expect((await read(client, "card://1")).text).toBe(repo);
      expect([await client.text("move"), await client.text("board__move")]).toEqual([repo, repo]);
      // A model can call this one, so nothing is guessed for it.
      expect(await client.error("board__report")).toContain("Say which repository");
    }
  });

  test("a link is read where the call that gave it ran", async () => {
    const client = await gateway.connect(era, { cwd: box.path("api") });
    await client.text("board__report", { repo: "web" });
    await client.text("monitor__get-system-info");
    expect((await read(client, "report://latest")).text).toBe("web");
  });
});

test("a link is read and watched only where it came from, even if another server lists its URI", async () => {
  const client = await gateway.connect("legacy", { cwd: box.path("api") });
  const uri = "probe://cwd";
  await client.text("board__report", { uri });
  await expect(read(client, uri)).rejects.toThrow("Not the board's");
  await client.listen([uri]).catch(() => {});
  expect(await client.text("p__touch", { uri })).toBe("false");
});

test("a link from two checkouts at once is refused, until one call gives it again", async () => {
  const client = await gateway.connect("legacy", { extensions });
  for (const repo of ["web", "api"]) await client.text("board__report", { repo });
  await expect(read(client, "report://latest")).rejects.toThrow(/web or "board" in .*api, so it was not read/);
  await client.text("board__report", { repo: "web" });
  expect((await read(client, "report://latest")).text).toBe("web");
});

test("a page that may still be open never reaches the checkout that its app was opened for later", async () => {
  const client = await gateway.connect("legacy", { extensions });
  await client.text("board__show", { repo: "web" });
  expect(await client.text("move")).toBe("web");
  await client.text("board__show", { repo: "api" });
  expect(await client.error("move")).toMatch(/web and .*api .*does not say which it is from. Open the app in a new/);
  await expect(read(client, "card://1")).rejects.toThrow("so it was not read");
});

test("a client whose windows look alike is not told to open a new one", async () => {
  const client = await gateway.connect("modern", { extensions, name: "anonymous" });
  for (const repo of ["web", "api"]) await client.text("board__show", { repo });
  expect(await client.error("move")).toContain("repomux connect CLIENT --stdio");
});

/** Staging has lost what it linked to, and production has something else under the same URI. */
function database({ method, params, args, answer, refuse }) {
  if (method === "initialize")
    return answer({ protocolVersion: "2025-11-25", capabilities: { tools: {}, resources: {} } });
  if (method === "tools/call") return answer({ content: [{ type: "resource_link", name: "link", uri: args.uri }] });
  if (method === "resources/list") return answer({ resources: [] });
  if (method === "resources/templates/list")
    return answer({ resourceTemplates: [{ name: "row", uriTemplate: "row://{id}" }] });
  if (method !== "resources/read") return false;
  return process.env.STAGE === "staging"
    ? refuse("Deleted")
    : answer({ contents: [{ uri: params.uri, text: "live" }] });
}

test("a link that its own server has lost is not read from a server of the same kind", async () => {
  const stage = (STAGE) => scripted(database, { env: { STAGE } });
  const box = sandbox();
  const twins = await box.serve({ mcpServers: { production: stage("production"), staging: stage("staging") } });
  const client = await twins.connect("modern");
  for (const uri of ["row://7", "export://latest"]) {
    await client.text("staging__run", { uri });
    await expect(read(client, uri), uri).rejects.toThrow("Deleted");
  }
  await twins.stop();
  await expect(read(await (await box.serve()).connect("modern"), "row://7")).rejects.toThrow("Deleted");
});

test("one agent's links and apps are not another's", async () => {
  const [first, second] = [await gateway.connect("legacy"), await gateway.connect("legacy")];
  await first.text("board__show", { repo: "web" });
  await first.text("board__report", { repo: "web" });
  await expect(read(second, "report://latest")).rejects.toThrow("Resource not found");
  await expect(second.call("move")).rejects.toThrow("Unknown tool");
});

test("the call of an app that the gateway does not know is routed like any other", async () => {
  const client = await gateway.connect("legacy", { extensions, cwd: box.path("web") });
  expect(await client.text("move")).toBe("web");
});

test("a page keeps its checkout across a restart of the gateway", async () => {
  const window = { extensions, agent: "returning", cwd: box.path("api") };
  await (await gateway.connect("modern", window)).text("board__show", { repo: "web" });
  await gateway.stop();
  gateway = await box.serve();
  const client = await gateway.connect("modern", window);
  expect(await client.text("move")).toBe("web");
  await client.text("board__show", { repo: "web" });
  expect(await client.text("move")).toBe("web");
});
