import { join } from "node:path";
import { expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { isAlive, until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";

const tool = (name, properties = {}, more = {}) => ({ name, inputSchema: { type: "object", properties }, ...more });
const offering = (...tools) => probe({ tools: JSON.stringify(tools) });
const toolsByName = async ({ sdk }) =>
  Object.fromEntries((await sdk.listTools()).tools.map((listed) => [listed.name, listed]));

test.each(ERAS)("a first list goes out without a slow server, and a %s client hears when it arrives", async (era) => {
  const box = sandbox();
  const gateway = await box.serve({
    repositories: { api: box.repo("api") },
    mcpServers: { slow: probe({ era, "start-after": box.path("go") }) },
  });
  const client = await gateway.connect(era);
  await client.listen();
  expect(await client.toolNames()).not.toContain("slow__echo");
  const early = client.text("slow__echo", { text: "patient" });
  await expect.poll(() => gateway.server("api", "slow")).toMatchObject({ state: "starting" });
  box.write("go", "");
  expect(await early).toBe("patient");
  await expect
    .poll(() => client.notifications.map(({ method }) => method))
    .toContain("notifications/tools/list_changed");
  expect(await client.toolNames()).toContain("slow__echo");
});

test("an invalid tool or a name clash drops that tool alone, with a warning", async () => {
  const box = sandbox();
  const bad = [
    { name: "no_schema" },
    { name: "array_input", inputSchema: { type: "array" } },
    tool("dangling", {}, { outputSchema: { type: "object", properties: { a: { $ref: "#/$defs/gone" } } } }),
    tool("bad_pattern", {}, { outputSchema: { type: "object", properties: { a: { type: "string", pattern: "(" } } } }),
    tool("git_status"),
    tool("a_b"),
  ];
  const good = [
    tool("a.b"),
    tool("list", { any: true }, { outputSchema: { type: "array" } }),
    tool("x".repeat(60)),
    tool(`${"x".repeat(59)}y`),
  ];
  const gateway = await box.serve({
    repositories: { api: box.repo("api") },
    mcpServers: { probe: { ...offering(...good, ...bad), prefix: "" } },
  });
  for (const era of ERAS) {
    const client = await gateway.connect(era);
    await client.text("whoami");
    const listed = await toolsByName(client);
    expect(Object.keys(listed).slice(-4)).toEqual([
      "a_b",
      "list",
      expect.stringMatching(/^x{41}_\w{6}$/),
      expect.stringMatching(/^x{41}_\w{6}$/),
    ]);
    expect(listed.list.outputSchema).toEqual(era === "modern" ? { type: "array" } : undefined);
    expect(await client.text("git_status")).toContain("on branch main");
  }
  expect((await gateway.status()).warnings).toEqual(
    bad.map(({ name }) => expect.stringContaining(`"${name}" is left out`)),
  );
});

test("tools merge by schema, name their repositories, and keep a repo parameter of their own", async () => {
  const box = sandbox();
  const [text, number] = [{ q: { type: "string" } }, { q: { type: "number" } }];
  const own = tool("own", { repo: { type: "string" } });
  const gateway = await box.serve({
    repositories: {
      api: { path: box.repo("api"), mcpServers: { db: offering(tool("query", text), own), lone: probe() } },
      web: { path: box.repo("web"), mcpServers: { db: offering(tool("query", number), own) } },
      docs: { path: box.repo("docs"), mcpServers: { db: { disabled: true } } },
      site: box.repo("site"),
    },
    mcpServers: { db: offering(tool("query", text)), all: probe({}, { scope: "shared" }) },
  });
  const client = await gateway.connect("legacy");
  const whoami = async (name, args) => JSON.parse(await client.text(name, args));
  await expect
    .poll(() => client.toolNames())
    .toEqual(expect.arrayContaining(["web__db__query", "lone__echo", "all__echo"]));
  await expect
    .poll(async () => (await toolsByName(client)).db__query.description)
    .toBe("(Only in repositories api, site.)");
  const listed = await toolsByName(client);
  expect(Object.keys(listed.db__own.inputSchema.properties)).toEqual(["repo", "gateway_repo"]);
  expect(listed.all__echo.inputSchema).toEqual({ type: "object", properties: {} });

  expect(await whoami("db__own", { repo: "theirs", gateway_repo: "web" })).toMatchObject({
    cwd: box.path("web"),
    args: { repo: "theirs" },
  });
  expect((await whoami("web__db__query", { q: 1 })).cwd).toBe(box.path("web"));
  expect((await whoami("lone__whoami")).cwd).toBe(box.path("api"));
  expect((await whoami("all__whoami", { repo: "kept" })).args).toEqual({ repo: "kept" });
  expect(await client.error("db__query", { repo: "web" })).toContain('its own is listed as "web__db__query"');
  expect(await client.error("db__query", { repo: "docs" })).toContain("offered in repositories api, site");
  expect((await toolsByName(await gateway.connect("modern", { repo: "web" }))).db__query).toEqual(
    tool("db__query", number),
  );
});

test("a worktree gets an instance of its own, and a call that names none is told where it ran", async () => {
  const box = sandbox();
  const api = box.repo("api");
  const server = probe({}, { env: { ROOT: "${repo.path}/x" } });
  const gateway = await box.serve({ repositories: { api }, mcpServers: { probe: server } });
  const client = await gateway.connect("modern");
  expect(await client.text("probe__echo", { text: "plain" })).toBe("plain");
  box.git(api, "worktree", "add", box.path("tree"));
  expect(await client.text("probe__echo", { text: "noted", repo: "api" })).toBe(
    `noted\n[repomux: this ran in ${api}, not in one of its linked worktrees.]`,
  );
  const [main, tree] = await Promise.all(
    [api, box.path("tree")].map(async (repo) => JSON.parse(await client.text("probe__whoami", { repo }))),
  );
  expect(tree).toMatchObject({ cwd: box.path("tree"), env: { ROOT: box.path("tree/x") } });
  expect((await gateway.repo("api")).servers).toMatchObject([
    { cwd: api, pid: main.pid },
    { cwd: tree.cwd, pid: tree.pid },
  ]);
});

test("a relative cwd starts at the checkout, or at the config for a shared server", async () => {
  const box = sandbox();
  const api = box.repo("code/api", { "sub/file": "" });
  const expected = [
    ["checkout", "./sub", join(api, "sub")],
    ["checkout", "..", box.path("code")],
    ["checkout", "sub/../../api", api],
    ["checkout", "${repo.path}/..", box.path("code")],
    ["shared", "..", box.path(".config")],
  ];
  const mcpServers = Object.fromEntries(
    expected.map(([scope, cwd], index) => [`s${index}`, probe({}, { scope, cwd })]),
  );
  const client = await (await box.serve({ repositories: { api }, mcpServers })).connect("modern");
  for (const [index, [, , folder]] of expected.entries())
    expect(JSON.parse(await client.text(`s${index}__whoami`)).cwd).toBe(folder);
});

test("a worktree that is removed takes its server along, and one made at the same path gets a new one", async () => {
  const box = sandbox();
  const [api, repo] = [box.repo("api"), box.path("tree")];
  const client = await (
    await box.serve({ repositories: { api }, mcpServers: { probe: probe({}, { scope: "checkout" }) } })
  ).connect("modern");
  const pids = [];
  for (let round = 0; round < 2; round++) {
    box.git(api, "worktree", "add", "--detach", repo);
    pids.push(JSON.parse(await client.text("probe__whoami", { repo })).pid);
    box.git(api, "worktree", "remove", repo);
  }
  expect(pids[1]).not.toBe(pids[0]);
  await until(() => !pids.some(isAlive));
});

test("a definition whose tools depend on the checkout keeps each repository's own, also through an edit and a restart", async () => {
  const box = sandbox();
  const repositories = Object.fromEntries(
    ["a", "b"].map((name) => [name, box.repo(name, { "tools.json": JSON.stringify([tool(`only_${name}`)]) })]),
  );
  const first = await box.serve({ repositories, mcpServers: { s: probe() } });
  const client = await first.connect("legacy");
  for (const repo of ["a", "b"]) await client.text("s__whoami", { repo });
  const special = async (gateway, repo) =>
    (await (await gateway.connect("modern", { repo })).toolNames()).filter((name) => name.includes("only"));
  const lists = (gateway) => Promise.all([undefined, "a", "b"].map((repo) => special(gateway, repo)));
  const expected = [["s__only_a", "s__only_b"], ["s__only_a"], ["s__only_b"]];
  await expect.poll(() => lists(first)).toEqual(expected);
  await first.stop();
  expect(
    await lists(await box.serve({ repositories, mcpServers: { s: probe({}, { env: { KEY: "${UNSET}" } }) } })),
  ).toEqual(expected);
});
