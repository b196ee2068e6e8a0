import { request as httpRequest } from "node:http";
import { beforeAll, describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { until } from "../support/processes.js";
import { openSession, request } from "../support/raw.js";
import { sandbox, sharedSandbox } from "../support/sandbox.js";
import { scriptedRemote } from "../support/scripted.js";
import { gate, probe } from "../support/servers.js";
import { database, refusalOf, STATE_LOST } from "./support.js";

describe("state that no answer has confirmed, or whose loss was not heard", () => {
  const box = sharedSandbox();
  let gateway;
  let api;

  beforeAll(async () => {
    api = box.repo("api");
    gateway = await box.serve({
      repositories: { api, web: box.repo("web") },
      mcpServers: { db: database(), p: probe() },
    });
  });

  test("a first call that was cancelled counts as state", async () => {
    const agent = await gateway.connect("legacy", { repo: "api" });
    const [held, abort] = [gate(box), new AbortController()];
    const waiting = agent.call("p__wait", { gate: held.file }, { signal: abort.signal }).catch(() => {});
    await held.reached();
    abort.abort();
    await Promise.all([waiting, held.cancelled()]);
    await box.cli(["server", "restart", "p"]);
    expect(await refusalOf(agent.call("p__whoami"))).toMatchObject(STATE_LOST);
  });

  test("an agent whose roots move to another checkout is told, and one with a URL for each repository is not", async () => {
    const worktree = box.path("api-fix");
    box.git(api, "worktree", "add", "--detach", worktree);
    let cwd = api;
    const answers = { roots: () => ({ roots: [{ uri: `file://${cwd}` }] }) };
    const agent = await gateway.connect("modern", { agent: "moving", answers });
    await agent.text("db__use", { name: "scratch" });
    cwd = worktree;
    expect(await refusalOf(agent.call("db__drop_table"))).toMatchObject(STATE_LOST);
    const pinned = await gateway.connect("modern", { agent: "moving", repo: "web", answers });
    expect(await pinned.text("db__drop_table")).toBe("production");
  });

  test("the end of one session does not end an agent that has called in another", async () => {
    const [ending, staying] = await Promise.all(ERAS.map((era) => gateway.connect(era, { agent: "twice", cwd: api })));
    await staying.text("db__use", { name: "scratch" });
    await ending.transport.terminateSession();
    expect(await staying.text("db__drop_table", { repo: api })).toBe("scratch");
  });

  test("a refusal whose connection was cut does not count as telling the agent", async () => {
    const { id, send } = await openSession(gateway);
    const call = (number, name) =>
      send(request(number, "tools/call", { name, arguments: { repo: "api", name: "scratch" } }));
    const refusals = () => gateway.log().split("state_lost").length;
    await call(1, "db__use");
    await box.cli(["server", "restart", "db"]);
    const before = refusals();
    const headers = {
      authorization: `Bearer ${gateway.token}`,
      "content-type": "application/json",
      "mcp-session-id": id,
    };
    const cut = httpRequest(gateway.url, { method: "POST", headers }).on("error", () => {});
    cut.end(JSON.stringify(request(2, "tools/call", { name: "db__drop_table", arguments: { repo: "api" } })), () =>
      cut.socket.end(),
    );
    await until(() => refusals() > before);
    expect(await refusalOf((await (await call(3, "db__drop_table")).json()).result)).toMatchObject(STATE_LOST);
  });

  test("a client that cancels each call after its answer, as opencode does, is told once and can go on", async () => {
    const { send } = await openSession(gateway);
    const call = async (id, name) => {
      const response = await send(request(id, "tools/call", { name, arguments: { repo: "api", name: "scratch" } }));
      const { result } = await response.json();
      await send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } });
      return result;
    };
    await call(1, "db__use");
    await box.cli(["server", "restart", "db"]);
    expect(await refusalOf(await call(2, "db__drop_table"))).toMatchObject(STATE_LOST);
    await call(3, "db__use");
    expect((await call(4, "db__drop_table")).content[0].text).toBe("scratch");
  });

  test.each([
    ["its repository has another name", () => ({ repositories: { shop: api }, mcpServers: { db: database() } })],
    ["the server is shared", () => ({ repositories: { api }, mcpServers: { db: database({ scope: "shared" }) } })],
  ])("an agent is told after a restart at which %s", async (agent, config) => {
    await (await gateway.connect("modern", { agent, cwd: api })).text("db__use", { name: "scratch" });
    await gateway.stop();
    gateway = await box.serve(config());
    const returning = await gateway.connect("modern", { agent, cwd: api });
    expect(await refusalOf(returning.call("db__drop_table"))).toMatchObject(STATE_LOST);
    expect(await returning.text("db__drop_table", { repo: api })).toBe("production");
  });
});

test("a remote server without sessions gets each agent's own cookies", async () => {
  const box = sandbox();
  const url = await scriptedRemote(box, ({ method, args, request, response, say }) => {
    if (method !== "tools/call") return false;
    if (args.name) response.setHeader("set-cookie", `db=${args.name}`);
    say(request.headers.cookie ?? "none");
    return true;
  });
  const gateway = await box.serve({ mcpServers: { far: { url } } });
  const [a, b] = [await gateway.connect("legacy"), await gateway.connect("legacy")];
  await a.text("far__run", { name: "scratch" });
  expect(await b.text("far__run", { name: "customers" })).toBe('"none"');
  expect(await a.text("far__run")).toBe('"db=scratch"');
});
