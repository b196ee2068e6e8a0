import { readFileSync } from "node:fs";
import jsonc from "jsonc-parser";
import { beforeAll, describe, expect, test } from "vitest";
import { sandbox, sharedSandbox } from "../support/sandbox.js";
import { gate, PROBE_SERVER, probe } from "../support/servers.js";

const configOf = (box) => jsonc.parse(readFileSync(box.configFile, "utf8"));

describe("with a gateway running", () => {
  const box = sharedSandbox();
  const server = (...args) => box.cli(["server", ...args]);
  const whoami = async (name, repo = undefined) => JSON.parse(await client.text(`${name}__whoami`, { repo }));
  let gateway;
  let client;
  beforeAll(async () => {
    box.repo("code/web");
    gateway = await box.serve({
      repositories: { api: box.repo("api") },
      repositoryFolders: ["~/code"],
      mcpServers: {
        each: probe({}, { scope: "checkout" }),
        one: probe({}, { scope: "shared" }),
        own: probe({}, { scope: "session" }),
      },
    });
    client = await gateway.connect("legacy");
  });

  test("server add moves the secret, tries the server and prints its tool count", async () => {
    const added = await server(
      "add",
      "shop",
      "--env",
      "API_KEY=a=secret key",
      "--",
      "node",
      PROBE_SERVER,
      "--config=1",
    );
    const count = (await client.toolNames()).filter((name) => name.startsWith("shop__")).length;
    expect(added).toMatchObject({ code: 0, stdout: expect.stringContaining(`is ready, with ${count} tools.`) });
    expect(configOf(box).mcpServers.shop).toEqual({
      command: "node",
      args: [PROBE_SERVER, "--config=1"],
      env: { API_KEY: "${SHOP_API_KEY}" },
    });
    expect((await whoami("shop", "api")).env.API_KEY).toBe("a=secret key");
    expect((await server("remove", "shop")).code).toBe(0);
    expect(await client.toolNames()).not.toContain("shop__whoami");
  });

  test("server add says why a server fails, and keeps its entry", async () => {
    expect(await server("add", "broken", "--repo", "api", "--", "no-such-program")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no-such-program"),
    });
    expect((await server("remove", "broken")).stderr).toContain("Give --repo api");
    expect((await server("remove", "broken", "--repo", "api")).code).toBe(0);
  });

  test("disable and enable act on one repository, also one from a folder", async () => {
    await server("disable", "each", "--repo", "web");
    expect(await client.error("each__whoami", { repo: "web" })).toContain("web");
    expect((await whoami("each", "api")).cwd).toBe(box.path("api"));
    expect((await server("restart", "each", "--repo", "web")).stderr).toContain('"each" in the repository "web"');
    expect((await server("enable", "each", "--repo", "web")).stdout).toContain(`${box.path("code/web")} is ready`);
    expect(configOf(box).repositories.web).toEqual({ path: "~/code/web", mcpServers: {} });
  });

  test("restart replaces one server's instances, and lets a running call finish", async () => {
    const pids = async () => ({
      api: (await whoami("each", "api")).pid,
      web: (await whoami("each", "web")).pid,
      shared: (await whoami("one")).pid,
      worker: (await gateway.repo("api")).pid,
    });
    const before = await pids();
    const held = gate(box);
    const running = client.call("each__wait", { repo: "api", gate: held.file });
    await held.reached();
    expect((await server("restart", "each", "--repo", "api")).code).toBe(0);
    held.open();
    expect((await running).isError).toBeFalsy();
    expect((await server("restart", "one")).stdout).toContain('Server "one" is ready');
    const after = await pids();
    expect(Object.keys(before).filter((key) => before[key] !== after[key])).toEqual(["api", "shared"]);
    expect(await server("restart", "nope")).toMatchObject({ code: 2, stderr: expect.stringContaining('"nope"') });
  });

  test("restart stops an agent's own instance", async () => {
    const { pid } = await whoami("own");
    expect((await server("restart", "own")).stdout).toMatch(/whose next call gets state_lost.*is ready/s);
    expect(await client.error("own__whoami")).toContain("restarted on request");
    expect((await whoami("own")).pid).not.toBe(pid);
  });
});

test("without a gateway, server add writes the entry and says which settings it gets", async () => {
  const box = sandbox();
  const pasted = { command: "npx", args: ["-y", "@modelcontextprotocol/server-memory"] };
  box.writeConfig({ repositories: { api: box.repo("api") }, mcpServers: { pasted } });
  const { stdout } = await box.cli(["server", "add", "memory", "--", pasted.command, ...pasted.args]);
  expect(stdout).toMatch(/"scope": "shared" and "concurrency": 1[\s\S]*was not tried/);
  await box.cli(["server", "add", "docs", "--header", "Authorization: Bearer abc123xyz", "https://docs.example/mcp"]);
  expect(configOf(box).mcpServers).toEqual({
    pasted,
    memory: pasted,
    docs: { url: "https://docs.example/mcp", headers: { Authorization: "Bearer ${DOCS_AUTHORIZATION}" } },
  });
});

test("server remove takes the repositories' switches along, and leaves their own entries", async () => {
  const box = sandbox();
  const web = { path: "~/web", mcpServers: { notes: { command: "own" } } };
  const api = { path: "~/api", mcpServers: { notes: { disabled: true } } };
  box.writeConfig({ repositories: { api, web }, mcpServers: { notes: { command: "x" } } });
  expect((await box.cli(["server", "remove", "notes"])).code).toBe(0);
  expect(configOf(box).repositories).toEqual({ api: { path: "~/api", mcpServers: {} }, web });
});

test.each([
  [["a", "--env", "sk-no-name", "--", "x"], "--env NAME=value"],
  [["a", "--header", "X: 1", "--", "x"], "--header goes with a URL"],
  [["a", "npx", "-y", "x"], 'Put "--" before a command'],
  [["a", "localhost:3000/mcp"], "http://"],
  [["taken", "--", "x"], "already has mcpServers.taken"],
])("server add %j is refused, and changes nothing", async (args, message) => {
  const box = sandbox();
  box.writeConfig({ mcpServers: { taken: { command: "x" } } });
  const before = configOf(box);
  expect(await box.cli(["server", "add", ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
  expect(configOf(box)).toEqual(before);
});
