// A server whose lists depend on its checkout, as nx-mcp's do.
import { beforeAll, describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { until } from "../support/processes.js";
import { sandbox, sharedSandbox } from "../support/sandbox.js";
import { scripted } from "../support/scripted.js";
import { probe } from "../support/servers.js";
import { database } from "./support.js";

const WORKSPACE = scripted(
  ({ method, answer }) => {
    const cwd = process.cwd();
    const name = cwd.split("/").at(-1);
    const tool = (name) => ({ name, description: `Works in ${cwd}.`, inputSchema: { type: "object" } });
    const results = {
      initialize: {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {}, prompts: {} },
        instructions: `In ${cwd}.`,
      },
      "tools/list": { tools: [tool("run"), tool(`build_${name}`)] },
      "prompts/list": { prompts: [{ name: `plan_${name}` }] },
      "tools/call": { content: [{ type: "text", text: cwd }] },
    };
    if (results[method]) answer(results[method]);
    return method in results;
  },
  { scope: undefined },
);

const rootsAt = (path) => ({ answers: { roots: () => ({ roots: [{ uri: `file://${path}` }] }) } });

describe("a server that offers something else in each checkout", () => {
  const box = sharedSandbox();
  let gateway;

  beforeAll(async () => {
    const repositories = Object.fromEntries(
      ["hidden", "shown", "legacy", "modern"].map((name) => [name, box.repo(name)]),
    );
    gateway = await box.serve({
      repositories,
      mcpServers: { nx: WORKSPACE },
      profiles: { guest: { repositories: ["shown"] } },
    });
    await (await gateway.connect("modern")).text("nx__run", { repo: "hidden" });
  });

  function worktree(name) {
    box.git(box.path("hidden"), "worktree", "add", "--detach", box.path(name));
    return box.path(name);
  }

  test("shows a profile nothing of a repository that it cannot reach", async () => {
    const token = (await box.cli(["token", "--profile", "guest"])).stdout.trim();
    const { sdk } = await Object.assign(Object.create(gateway), { token }).connect("legacy");
    const seen = JSON.stringify([sdk.getInstructions(), await sdk.listTools(), await sdk.listPrompts()]);
    expect(seen).not.toContain("hidden");
    for (const text of ["nx__build_shown", "nx__plan_shown", `In ${box.path("shown")}.`]) expect(seen).toContain(text);
  });

  test.each(ERAS)("lists the tools of a repository to a %s agent that has only roots", async (era) => {
    const agent = await gateway.connect(era, rootsAt(box.path(era)));
    await until(async () => (await agent.toolNames()).includes(`nx__build_${era}`));
    expect(await agent.text(`nx__build_${era}`)).toBe(box.path(era));
  });

  test("gives an agent its own worktree's tools, descriptions and instructions", async () => {
    const cwd = worktree("feature");
    const { sdk } = await gateway.connect("legacy", { cwd });
    const { tools } = await sdk.listTools();
    expect(tools.find(({ name }) => name === "nx__run").description).toBe(`Works in ${cwd}.`);
    expect(tools.map(({ name }) => name)).toContain("nx__build_feature");
    expect(sdk.getInstructions().match(/nx: .*/g)).toEqual([`nx: In ${cwd}.`]);
  });

  test("announces them once a call shows the worktree", async () => {
    const agent = await gateway.connect("modern", { agent: "window", ...rootsAt(worktree("later")) });
    await agent.listen();
    expect(await agent.toolNames()).not.toContain("nx__build_later");
    await agent.text("git_status");
    await until(() => agent.notifications.some(({ method }) => method === "notifications/tools/list_changed"));
    await until(async () => (await agent.toolNames()).includes("nx__build_later"));
  });

  test("calls a tool that only an unlisted worktree has", async () => {
    const repo = worktree("unlisted");
    expect(await (await gateway.connect("legacy")).text("nx__build_unlisted", { repo })).toBe(repo);
  });

  test("leaves no process running that was only listed", async () => {
    await until(async () => (await gateway.repo("shown")).servers.every(({ pid }) => pid === null));
  });
});

test("a tool that a checkout has gained since it was listed can be called", async () => {
  const box = sandbox();
  const gateway = await box.serve({ repositories: { api: box.repo("api") }, mcpServers: { p: probe() } });
  const agent = await gateway.connect("legacy");
  await until(async () => (await agent.toolNames()).includes("p__echo"));
  await until(() => gateway.log().includes("without use"));
  box.write("api/tools.json", JSON.stringify([{ name: "gained", inputSchema: { type: "object" } }]));
  await agent.call("p__gained").catch(() => {});
  expect(await agent.toolNames()).toContain("p__gained");
});

test("a tool that a call adds is offered to that agent alone", async () => {
  const box = sandbox();
  const gateway = await box.serve({ repositories: { api: box.repo("api") }, mcpServers: { db: database() } });
  const [admin, other] = [await gateway.connect("legacy"), await gateway.connect("legacy")];
  await admin.text("db__connect_admin");
  await until(async () => (await admin.toolNames()).includes("db__drop_production"));
  expect(await other.toolNames()).not.toContain("db__drop_production");
  await other.text("db__drop_table");
  expect(await admin.text("db__drop_production")).toBe("dropped");
});

test("an entry's filter goes by its own names, and a deny pattern without the prefix fails closed", async () => {
  const box = sandbox();
  const gateway = await box.serve({
    tools: { deny: ["exit"] },
    mcpServers: { dc: probe({}, { scope: "shared", tools: { deny: ["whoami", "ehco"] } }) },
  });
  const agent = await gateway.connect("legacy");
  expect(await agent.error("dc__whoami")).toContain('the "tools" filter of server "dc"');
  expect(await agent.error("dc__exit")).toContain('the "tools" filter in the config');
  expect((await gateway.status()).warnings).toEqual([
    expect.stringContaining('Write "dc__exit"'),
    expect.stringContaining('Did you mean "echo"?'),
  ]);
});

test("a URI that two servers list is read from neither, and each has a URI of its own", async () => {
  const box = sandbox();
  const mcpServers = { staging: database(), production: database() };
  const gateway = await box.serve({ repositories: { api: box.repo("api") }, mcpServers });
  const agent = await gateway.connect("legacy");
  await agent.text("staging__use", { name: "scratch" });
  await until(async () => (await agent.sdk.listResources()).resources.length === 2);
  const uris = (await agent.sdk.listResources()).resources.map(({ uri }) => uri);
  expect(uris).toEqual(["repomux://staging/db://current", "repomux://production/db://current"]);
  const read = async (uri) => (await agent.sdk.readResource({ uri })).contents[0].text;
  expect([await read(uris[0]), await read(uris[1])]).toEqual(["scratch", "production"]);
  await expect(read("db://current")).rejects.toThrow(/"staging".* or "production".*not read/);
  await expect(read("db://unlisted")).rejects.toThrow("repomux://staging/db://unlisted");
  expect((await gateway.status()).warnings.join()).toContain("lists db://current too");
});
