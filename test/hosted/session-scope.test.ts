import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { ERAS, textOf } from "../support/clients.js";
import { isAlive, until } from "../support/processes.js";
import { ROOT, sandbox, sharedSandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";
import { refusalOf } from "./support.js";

/** Repeats the call once if it is refused for lost state. */
async function whoami(client, server = "own", args = {}) {
  const first = await client.call(`${server}__whoami`, args);
  const isToldOfLoss = first._meta?.["repomux/error"]?.code === "state_lost";
  const result = isToldOfLoss ? await client.call(`${server}__whoami`, args) : first;
  if (result.isError) throw new Error(textOf(result));
  return { ...JSON.parse(result.content[0].text), isToldOfLoss };
}

describe("a session server", () => {
  const box = sharedSandbox();
  let gateway;
  let api;
  let web;

  beforeAll(async () => {
    [api, web] = [box.repo("api"), box.repo("web")];
    const mcpServers = {
      own: probe({}, { scope: "session" }),
      few: probe({ scheme: "few" }, { scope: "session", maxInstances: 2 }),
      rooted: probe({ scheme: "rooted" }, { scope: "session", env: { WHERE: "${repo.path}" } }),
    };
    gateway = await box.serve({ repositories: { api, web }, mcpServers });
  });

  test("gives each session, and each value of the header, an instance in its checkout", async () => {
    const agents = [
      await gateway.connect("legacy", { cwd: api }),
      await gateway.connect("legacy", { cwd: api }),
      await gateway.connect("modern", { cwd: api, agent: "window 1" }),
    ];
    const first = await Promise.all(agents.map((agent) => whoami(agent)));
    expect(new Set(first.map(({ pid }) => pid)).size).toBe(3);
    expect(first.map(({ cwd, isToldOfLoss }) => [cwd, isToldOfLoss])).toEqual(Array(3).fill([api, false]));
    expect((await whoami(agents[0])).pid).toBe(first[0].pid);
    expect((await whoami(await gateway.connect("legacy", { cwd: api, agent: "window 1" }))).pid).toBe(first[2].pid);
  });

  test.each(ERAS)("answers a %s agent outside every repository, unless its entry needs one", async (era) => {
    const agent = await gateway.connect(era, { cwd: box.home, agent: `outside ${era}` });
    const { pid, args } = await whoami(agent, "own", { repo: box.home });
    expect(args).toEqual({});
    expect((await whoami(agent)).pid).toBe(pid);
    expect(await agent.error("rooted__whoami")).toContain('"repo"');
    expect((await whoami(agent, "rooted", { repo: "web" })).env.WHERE).toBe(web);
  });

  test("stays with an agent that names its checkout only once", async () => {
    const agent = await gateway.connect("legacy");
    const { pid } = await whoami(agent, "own", { repo: web });
    expect(await whoami(agent)).toMatchObject({ pid, cwd: web });
  });

  test("asks an agent with an instance in several checkouts which it means", async () => {
    const agent = await gateway.connect("legacy");
    for (const repo of [api, web]) await whoami(agent, "own", { repo });
    expect(await agent.error("own__whoami")).toContain(`one of these paths.\n${api}\n${web}`);
  });

  test("refuses a caller that shows no identity, except for repomux call", async () => {
    const anonymous = await gateway.connect("modern", { cwd: web });
    expect(await refusalOf(anonymous.call("own__whoami"))).toMatchObject({
      code: "no_identity",
      ran: "no",
      text: expect.stringContaining("repomux connect"),
    });
    expect((await box.cli(["call", "own__whoami"], { cwd: web })).code).toBe(0);
  });

  test("stops when its agent says that it has ended", async () => {
    const [session, window] = [await gateway.connect("legacy"), await gateway.connect("modern", { agent: "leaving" })];
    const pids = [(await whoami(session)).pid, (await whoami(window)).pid];
    await session.transport.terminateSession();
    await until(() => !isAlive(pids[0]));
    expect(isAlive(pids[1])).toBe(true);
    await gateway.fetch("/mcp", { method: "DELETE", headers: { "repomux-session": "leaving" } });
    await until(() => !isAlive(pids[1]));
  });

  test("outlasts one of two sessions that share an identity", async () => {
    const [ending, staying] = await Promise.all([1, 2].map(() => gateway.connect("legacy", { agent: "twice" })));
    await staying.listen();
    const { pid } = await whoami(staying);
    await ending.transport.terminateSession();
    expect((await whoami(staying)).pid).toBe(pid);
  });

  test.each(["beside", "api/.claude/worktrees/inside"])("outlasts the removal of the worktree %s", async (name) => {
    const cwd = box.path(name);
    box.git(api, "worktree", "add", cwd);
    const agent = await gateway.connect("legacy", { cwd });
    const { pid } = await whoami(agent);
    box.git(api, "worktree", "remove", cwd);
    expect(await whoami(agent)).toMatchObject({
      cwd: box.path(".local/share/repomux/servers/own"),
      isToldOfLoss: true,
    });
    await until(() => !isAlive(pid));
  });

  // Claude Code lists resources as it starts, before it can be asked for its roots.
  test("gives up no agent's state for a list of resources, nor moves an agent because of one", async () => {
    const [a, b, lister] = await Promise.all([1, 2, 3].map(() => gateway.connect("legacy")));
    const pidOfA = (await whoami(a, "few", { repo: "web" })).pid;
    await a.sdk.listResources();
    expect((await whoami(a, "few")).pid).toBe(pidOfA);

    await lister.sdk.listResources();
    const pidOfB = (await whoami(b, "few")).pid;
    await lister.sdk.listResources();
    expect([(await whoami(a, "few")).pid, (await whoami(b, "few")).pid]).toEqual([pidOfA, pidOfB]);
  });

  test("refuses an identity over 200 bytes", async () => {
    await expect(gateway.connect("legacy", { agent: "x".repeat(201) })).rejects.toThrow("limit of 200 bytes");
  });
});

test("an agent is told of its lost state when its next instance runs somewhere else", async () => {
  const box = sandbox();
  const config = { repositories: { api: box.repo("api"), web: box.repo("web") } };
  const mcpServers = { own: probe({}, { scope: "session" }) };
  const gateway = await box.serve({ ...config, mcpServers });
  const toldTwice = async (agent) => [(await whoami(agent)).isToldOfLoss, (await whoami(agent)).isToldOfLoss];

  const naming = await gateway.connect("legacy");
  const { pid } = await whoami(naming, "own", { repo: "web" });
  process.kill((await gateway.repo("web")).pid, "SIGKILL");
  await until(async () => !(await gateway.repo("web")).servers.some((server) => server.pid === pid));
  expect(await toldTwice(naming)).toEqual([true, false]);
  expect((await whoami(naming)).cwd).toBe(config.repositories.web);

  const fresh = box.repo("fresh");
  const inClone = await gateway.connect("legacy", { cwd: fresh });
  await whoami(inClone);
  box.writeConfig({ repositories: { ...config.repositories, fresh }, mcpServers });
  await gateway.reload();
  expect(await toldTwice(inClone)).toEqual([true, false]);
  expect((await whoami(inClone, "own", { repo: "api" })).isToldOfLoss).toBe(false);
});

test('with "roots": false, the filesystem server keeps the folder that it was given', async () => {
  const box = sandbox();
  const notes = join(box.write("notes/todo.txt", ""), "..");
  const args = [join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"), notes];
  const gateway = await box.serve({
    repositories: { api: box.repo("api") },
    mcpServers: {
      files: { command: process.execPath, args, roots: false },
      asks: probe({}, { roots: false }),
    },
  });
  const client = await gateway.connect("legacy", {
    repo: "api",
    answers: { roots: () => ({ roots: [{ uri: "file:///client" }] }) },
  });
  expect(await client.text("files__list_allowed_directories")).toContain(notes);
  const answer = await client.text("asks__ask", { questions: { roots: { method: "roots/list" } } });
  expect(answer).toContain("does not support this roots/list");
});
