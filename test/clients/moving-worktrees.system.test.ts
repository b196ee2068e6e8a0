// Moving in and out gives no worktree another's server, and lifts no limit.
import { readFileSync, symlinkSync } from "node:fs";
import jsonc from "jsonc-parser";
import { expect, test } from "vitest";
import { CLI, sandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";

const read = (file) => readFileSync(file, "utf8");
const parse = (file) => jsonc.parse(read(file));
const pg = (database) => ({ mcpServers: { pg: { command: "pg", args: [database] } } });

function shopWithWorktree(config = {}, files = undefined) {
  const box = sandbox();
  const [shop, other] = [box.repo("shop", files), box.path("shop-b")];
  box.git(shop, "worktree", "add", other);
  box.writeConfig({ repositories: { shop }, ...config });
  return { box, shop, other, write: (file, content) => box.write(file, JSON.stringify(content)) };
}

test("import refuses an entry that is one worktree's, or differs between them", async () => {
  const { box, shop, other, write } = shopWithWorktree();
  const before = read(box.configFile);
  for (const [file, content, reason] of [
    [".claude.json", { projects: { [shop]: pg("A"), [other]: pg("B") } }, "it differs between"],
    [".claude.json", { ...pg("A"), projects: { [other]: pg("B") } }, "it is set up for the worktree"],
    ["shop-b/.mcp.json", pg("B"), "it is set up for the worktree"],
    ["shop/.mcp.json", pg("A"), "it differs between"],
  ]) {
    const { stdout } = await box.cli(["import", write(file, content), "--move"]);
    expect(stdout).toMatch(new RegExp(`Skipped "pg": ${reason}.*checkoutEnv`));
    expect([read(box.configFile), parse(box.path(file))]).toEqual([before, content]);
  }
  await box.cli(["import", write(".claude.json", { projects: { [shop]: pg("A"), [other]: pg("A") } })]);
  expect(parse(box.configFile).repositories.shop).toMatchObject(pg("A"));
});

test("a rule in a linked worktree holds after import and trust", async () => {
  const { box, other, write } = shopWithWorktree({}, { ".mcp.json": JSON.stringify({ mcpServers: { own: probe() } }) });
  write("shop-b/.claude/settings.local.json", { permissions: { deny: ["mcp__own__echo"] } });
  box.write(".codex/config.toml", '[mcp_servers.db]\ncommand = "db"\n');
  box.write("shop-b/.codex/config.toml", '[mcp_servers.db]\ndisabled_tools = ["drop"]\n');
  await box.cli(["import"]);
  expect(parse(box.configFile).repositories.shop.tools).toEqual({ deny: ["db__drop"] });

  await box.cli(["trust", "--yes"], { cwd: other });
  await box.serve(undefined, { args: ["--port", "0"] });
  const call = (tool) => box.cli(["call", tool, '{"text": "ran"}'], { cwd: other });
  expect([(await call("own__whoami")).code, (await call("own__echo")).stdout]).toEqual([0, ""]);
});

test("an imported entry keeps the filter of the top-level one that it replaces", async () => {
  const limited = { tools: { deny: ["drop"] }, prefix: "sql" };
  const { box, write } = shopWithWorktree({ mcpServers: { pg: { command: "pg", ...limited } } });
  await box.cli(["import", write("shop/.mcp.json", pg("A"))]);
  expect(parse(box.configFile).repositories.shop.mcpServers.pg).toMatchObject(limited);
});

test("a hosted server that a client has turned off is disabled, and stays in that client", async () => {
  const { box } = shopWithWorktree({ mcpServers: { db: { command: "db" } } });
  const text = '[mcp_servers.db]\ncommand = "db"\nenabled = false\n';
  const file = box.write(".codex/config.toml", text);
  expect((await box.cli(["import", "--move"])).stderr).toContain("repomux server enable db");
  expect([parse(box.configFile).mcpServers.db.disabled, read(file)]).toEqual([true, text]);
});

test("a deny pattern from Claude Code's rules denies, and no warning says that it matches nothing", async () => {
  const box = sandbox();
  const gateway = await box.serve({
    repositories: { shop: box.repo("shop") },
    tools: { deny: ["mcp__fs__echo", "fail"] },
    mcpServers: { fs: probe({}, { prefix: "pre", tools: { deny: ["mcp__pre__big", "pre__ask"] } }) },
  });
  const client = await gateway.connect("modern");
  await client.text("pre__whoami", { repo: "shop" });
  expect((await client.toolNames()).filter((name) => /^pre__(echo|fail|big|ask)$/.test(name))).toEqual([]);
  expect((await gateway.status()).warnings).toEqual([
    expect.stringMatching(/"mcp__fs__echo" .* denies .* Write "pre__echo"/),
    expect.stringMatching(/"fail" .* denies .* Write "pre__fail"/),
  ]);
});

test("export has the trusted servers, exact names for a pattern, and nothing of a repository that is off", async () => {
  const mcpServers = { db: probe({}, { tools: { deny: ["ec*"] } }) };
  const { box, shop } = shopWithWorktree({ mcpServers }, { ".mcp.json": JSON.stringify(pg("${repo.path}")) });
  const exported = async () => JSON.parse((await box.cli(["export", "--repo", "shop"])).stdout).mcpServers;
  await box.cli(["trust", "--yes"], { cwd: shop });
  expect(await exported()).toEqual(pg(".").mcpServers);

  await box.serve(undefined, { args: ["--port", "0"] });
  await box.cli(["call", "db__whoami"], { cwd: shop });
  box.write("shop/.mcp.json", JSON.stringify({ mcpServers: { db: { command: "untrusted" } } }));
  expect((await exported()).db.excludeTools).toEqual(["echo"]);

  for (const limit of [{ readonly: true }, { readOnly: true }]) {
    box.writeConfig({ mcpServers, repositories: { shop: { path: shop, ...limit } } });
    expect(await box.cli(["export", "--repo", "shop"])).toMatchObject({ code: 2, stdout: "" });
  }
});

test("export onto a trusted file, which the shell empties, puts it back", async () => {
  const { box, shop } = shopWithWorktree({ mcpServers: { db: probe() } }, { ".mcp.json": "{}" });
  const text = `// Not committed yet\n${JSON.stringify(pg("shop"))}`;
  const file = box.write("shop/.mcp.json", text);
  await box.cli(["trust", "--yes"], { cwd: shop });
  const exportTo = (target, ...flags) =>
    box.spawn("sh", ["-c", '"$@" > "$0"', target, process.execPath, CLI, "export", ...flags]).exited;
  for (const flags of [[], ["--repo", "shop"]]) {
    expect(await exportTo(file, ...flags)).toMatchObject({ code: 2, stderr: expect.stringContaining("last trusted") });
    expect(read(file)).toBe(text);
  }
  await exportTo(box.path("out.json"), "--repo", "shop");
  expect(parse(box.path("out.json")).mcpServers).toMatchObject(pg("shop").mcpServers);
});

test("a config that git would commit gets no password, whatever its name", async () => {
  const box = sandbox();
  const tracked = `${box.repo("dotfiles", { "repomux.json": "{}" })}/repomux.json`;
  const config = box.path("linked.json");
  symlinkSync(tracked, config);
  const args = ["-y", "db-mcp", "-p", "sunshine95", "-u", "admin:sunshine91", "--port", "5432"];
  const file = box.write("mcp.json", JSON.stringify({ mcpServers: { a: { command: "npx", args } } }));
  await box.cli(["--config", config, "import", file]);
  await box.cli(["--config", config, "server", "add", "b", "--env", "DB_PW=sunshine90", "--", "db"]);
  expect(parse(tracked).mcpServers).toEqual({
    a: { command: "npx", args: ["-y", "db-mcp", "-p", "${A_P}", "-u", "${A_U}", "--port", "5432"] },
    b: { command: "db", env: { DB_PW: "${B_DB_PW}" } },
  });
  expect((await box.cli(["--config", config, "import", file])).stdout).toContain("the same server");
});
