import { beforeAll, describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { freePort, isAlive, until } from "../support/processes.js";
import { sandbox, sharedSandbox } from "../support/sandbox.js";
import { scriptedRemote } from "../support/scripted.js";
import { database, refusalOf, STATE_LOST, startRemoteDatabase } from "./support.js";

describe("an entry without a scope", () => {
  const box = sharedSandbox();
  let gateway;
  let config;
  let remote;
  let api;
  let web;
  let handshakes = 0;

  beforeAll(async () => {
    [api, web] = [box.repo("api"), box.repo("web")];
    remote = await startRemoteDatabase(box);
    const docs = await scriptedRemote(box, ({ method }) => void (method === "initialize" && handshakes++));
    const mcpServers = {
      db: database(),
      cloud: { url: `${remote}/mcp` },
      docs: { url: docs },
      locked: database({}, `--lock=${box.path("lock")}`),
    };
    config = { repositories: { api, web }, mcpServers };
    gateway = await box.serve(config);
  });

  async function onScratch(server, era = "legacy", options = {}) {
    const agent = await gateway.connect(era, { cwd: api, ...options });
    await agent.listen();
    const pid = Number(await agent.text(`${server}__use`, { name: "scratch" }));
    return { agent, pid, drop: () => agent.call(`${server}__drop_table`) };
  }

  async function expectLossOnce({ agent, drop }, server, cause) {
    expect(await refusalOf(drop())).toMatchObject({ ...STATE_LOST, text: expect.stringMatching(cause) });
    expect(await agent.text(`${server}__drop_table`)).toBe("production");
  }

  describe.each(["db", "cloud"])("%s", (server) => {
    test.each(ERAS)("keeps each %s agent on its own database", async (era) => {
      const { agent } = await onScratch(server, era, era === "modern" ? { agent: `a of ${server}` } : {});
      const other = await gateway.connect(era, { cwd: api, agent: `b of ${server} ${era}` });
      await other.text(`${server}__use`, { name: "customers" });
      expect(await agent.text(`${server}__drop_table`)).toBe("scratch");
      expect(await other.text(`${server}__drop_table`)).toBe("customers");
    });

    test("takes callers without an identity for one agent for each client name and checkout", async () => {
      await onScratch(server, "modern", { name: "plain" });
      const dropAs = async (name, cwd) =>
        (await gateway.connect("modern", { name, cwd })).text(`${server}__drop_table`);
      expect(await dropAs("plain", api)).toBe("scratch");
      expect([await dropAs("plain", web), await dropAs("other", api)]).toEqual(["production", "production"]);
    });

    test("refuses the first call after a restart of its worker", async () => {
      const used = await onScratch(server);
      await box.cli(["restart"]);
      await expectLossOnce(used, server, /Set up again.*repeat this call.*was replaced/);
    });

    test("keeps its state through a reload that changes only other things", async () => {
      const { agent } = await onScratch(server);
      const port = await freePort();
      box.write(box.secretsFile, `GITHUB_TOKEN=token-for-${server}\n`, 0o600);
      const repositories = { api: { path: api, port, github: { repo: `acme/${server}` } }, web };
      box.writeConfig({ ...config, repositories, timeouts: { call: 100 } });
      await gateway.reload();
      expect(await agent.text(`${server}__drop_table`)).toBe("scratch");
      expect((await gateway.repo("api")).port).toBe(port);
    });
  });

  test("repomux call is one agent for each checkout", async () => {
    await box.cli(["call", "db__use", '{"name": "scratch"}'], { cwd: api });
    const dropIn = async (cwd) => (await box.cli(["call", "db__drop_table"], { cwd })).stdout.trim();
    expect([await dropIn(api), await dropIn(web)]).toEqual(["scratch", "production"]);
  });

  test("refuses every call that was sent together after a crash, and a read as well", async () => {
    const used = await onScratch("db");
    process.kill(used.pid, "SIGKILL");
    await until(() => gateway.log().includes("SIGKILL"));
    await expect(used.agent.sdk.readResource({ uri: "repomux://db/db://current" })).rejects.toThrow("lost its state");
    const refusals = await Promise.all([1, 2, 3].map(() => refusalOf(used.drop())));
    expect(refusals).toMatchObject(Array(3).fill({ ...STATE_LOST, text: expect.stringContaining("SIGKILL") }));
    expect(await used.agent.text("db__drop_table")).toBe("production");
  });

  test("refuses the first call after the remote server has forgotten the session", async () => {
    const used = await onScratch("cloud");
    await fetch(`${remote}/forget`);
    await expectLossOnce(used, "cloud", /session/);
  });

  test("ends an agent's remote session with the agent", async () => {
    const sessions = async () => Number(await (await fetch(`${remote}/count`)).text());
    const { agent } = await onScratch("cloud");
    const before = await sessions();
    await agent.transport.terminateSession();
    await until(async () => (await sessions()) < before);
  });

  test("shares one connection to a remote server without sessions, and never says that state was lost", async () => {
    const agents = await Promise.all([api, box.home].map((cwd) => gateway.connect("legacy", { cwd })));
    await agents[0].text("docs__run");
    const before = handshakes;
    await agents[1].text("docs__run");
    expect(handshakes).toBe(before);
    await box.cli(["restart"]);
    expect(await agents[0].text("docs__run")).toBe("ran");
  });

  test("suggests a scope for a server that cannot run twice", async () => {
    const first = await gateway.connect("legacy", { cwd: api });
    await first.sdk.listResources();
    await first.text("locked__drop_table");
    const second = await gateway.connect("legacy", { cwd: api });
    expect(await second.error("locked__drop_table")).toMatch(/EADDRINUSE.*set "scope": "checkout"/s);
  });

  test.each([
    ["environment", { env: { MODE: "other" } }, /entry changed/],
    ["scope", { scope: "shared" }, /scope/],
  ])("refuses the first call after a change to its %s", async (_, change, cause) => {
    const used = await onScratch("db");
    box.writeConfig({ ...config, mcpServers: { ...config.mcpServers, db: database(change) } });
    await gateway.reload();
    await expectLossOnce(used, "db", cause);
  });
});

test("a restarted gateway refuses the first call of each agent that had state, and of no other", async () => {
  const box = sandbox();
  const first = await box.serve({ repositories: { api: box.repo("api") }, mcpServers: { db: database() } });
  await (await first.connect("modern", { agent: "window" })).text("db__use", { name: "scratch" });
  await first.stop("SIGKILL");
  const second = await box.serve();
  expect(await (await second.connect("modern", { agent: "another" })).text("db__drop_table")).toBe("production");
  const agent = await second.connect("modern", { agent: "window" });
  expect(await refusalOf(agent.call("db__drop_table"))).toMatchObject({
    ...STATE_LOST,
    text: expect.stringContaining("gateway was restarted"),
  });
  expect(await agent.text("db__drop_table")).toBe("production");
});

test("idleness ends the instance of a silent agent that is not connected, and never that of one that is", async () => {
  const box = sandbox();
  const config = { repositories: { api: box.repo("api") }, mcpServers: { db: database() }, timeouts: { idle: 0.2 } };
  const gateway = await box.serve(config);
  const [connected, silent] = await Promise.all(["a", "b"].map((agent) => gateway.connect("modern", { agent })));
  await connected.listen();
  await connected.text("db__use", { name: "scratch" });
  const pid = Number(await silent.text("db__use", { name: "scratch" }));
  await until(() => !isAlive(pid));
  expect(await connected.text("db__drop_table")).toBe("scratch");
  expect(await refusalOf(silent.call("db__drop_table"))).toMatchObject(STATE_LOST);
});

test("past maxInstances, agents that are gone make room, and then the newcomer is refused", async () => {
  const box = sandbox();
  const repositories = { api: box.repo("api"), web: box.repo("web") };
  const gateway = await box.serve({ repositories, mcpServers: { db: database({ maxInstances: 2 }) } });
  const arrive = async (era, agent, repo, isConnected = true) => {
    const client = await gateway.connect(era, { agent, repo });
    if (isConnected) await client.listen();
    return client;
  };
  const thinking = await arrive("legacy", undefined, "api");
  await thinking.text("db__use", { name: "scratch" });
  const pids = [];
  for (const [index, isConnected] of [true, false, false].entries()) {
    const short = await arrive("modern", `short ${index}`, "web", isConnected);
    pids.push(Number(await short.text("db__use", { name: "other" })));
    await short.sdk.close();
    await until(async () => /^repomux_client_streams 1$/m.test(await (await gateway.fetch("/metrics")).text()));
  }
  expect(pids.filter(isAlive)).toEqual([pids[2]]);

  await (await arrive("legacy", undefined, "web")).text("db__drop_table");
  expect(await refusalOf((await arrive("legacy", undefined, "web")).call("db__drop_table"))).toMatchObject({
    code: "overloaded",
    ran: "no",
    text: expect.stringContaining('"maxInstances"'),
  });
  expect(await thinking.text("db__drop_table")).toBe("scratch");
});
