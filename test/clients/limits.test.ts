// Each client's ways to hold back a server or a tool, and what `import` makes of them.
import { readFileSync } from "node:fs";
import jsonc from "jsonc-parser";
import { expect, onTestFinished, test, vi } from "vitest";
import { importServers } from "../../src/clients/import/import-servers.js";
import { sandbox } from "../support/sandbox.js";

const db = { command: "db" };
const mcpServers = { db };
const deny = (...names) => ({ tools: { deny: names } });
const allow = (...names) => ({ tools: { allow: names } });
const ask = (...names) => ({ tools: { ask: names } });
const OFF = { disabled: true };
const claude = (settings) => ({ ".claude.json": { mcpServers }, ".claude/settings.json": settings });
const codex = (lines) => ({ ".codex/config.toml": `[mcp_servers.db]\ncommand = "db"\n${lines}` });
const gemini = (settings, more) => ({ ".gemini/settings.json": { mcpServers, ...settings }, ...more });
const policy = (rule) => gemini({}, { ".gemini/policies/mine.toml": `[[rule]]\n${rule}` });
const opencode = (settings, more) => ({
  ".config/opencode/opencode.json": { mcp: { db: { type: "local", command: ["db"] } }, ...settings },
  ...more,
});
const amp = (settings) => ({ ".config/amp/settings.json": { "amp.mcpServers": mcpServers, ...settings } });
const zed = (agent) => ({ ".config/zed/settings.json": { context_servers: mcpServers, agent } });
const entry = (file, keys) => ({ [file]: { mcpServers: { db: { ...db, ...keys } } } });

/** Imports the first `count` of the files, which are by their path in the home. */
async function importing(files, count = 1, box = sandbox(), before = {}) {
  vi.stubEnv("HOME", box.home);
  for (const name of ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"]) vi.stubEnv(name, "");
  onTestFinished(() => vi.unstubAllEnvs());
  box.writeConfig({ repositories: { api: box.repo("api") }, ...before });
  const paths = Object.entries(files).map(([file, content]) =>
    box.write(
      file,
      (typeof content === "string" ? content : JSON.stringify(content)).replaceAll("HOME/", `${box.home}/`),
    ),
  );
  const report = await importServers(box, paths.slice(0, count), { environment: {} });
  const config = jsonc.parse(readFileSync(box.configFile, "utf8"));
  const said = report.imported.flatMap(({ notes, warnings }) => [...notes, ...warnings]).join("\n");
  return { ...config, api: config.repositories.api, report, said };
}

test.each([
  [claude({ permissions: { deny: ["mcp__db__drop", "mcp__db2__read", "Bash(rm *)", "mcp__d"] } }), deny("drop")],
  [
    claude({ permissions: { deny: ["mcp__*__delete_*"], allow: ["mcp__db"] } }),
    deny("*__delete_*", "delete_*", "_delete_*"),
  ],
  [claude({ permissions: { ask: ["mcp__*", "Bash"] } }), {}],
  [claude({ allowedMcpServers: [{ serverName: "db" }], hooks: { PreToolUse: [{ matcher: "mcp__.*" }] } }), {}],
  ...[
    "mcp__.*__write.*",
    "^mcp__",
    "Edit|Write",
    "mcp__memory__.*",
    "mcp__(pg|db2)__drop",
    "mcp__repomux__db__drop",
  ].map((matcher) => [claude({ hooks: { PreToolUse: [{ matcher }] } }), {}]),
  [codex('enabled_tools = ["a", "b"]\ndisabled_tools = ["b"]'), { tools: { allow: ["a", "b"], deny: ["b"] } }],
  [codex('default_tools_approval_mode = "approve"\ntools.a.approval_mode = "approve"'), {}],
  [codex("[tools]\ndb_search = false"), {}],
  [entry(".gemini/settings.json", { includeTools: ["read"], trust: true }), allow("read")],
  [
    gemini({ tools: { exclude: ["mcp_db_drop", "mcp_other_read", "write", "run_shell_command(rm)"] } }),
    deny("drop", "write"),
  ],
  [policy('mcpName = "db"\ntoolName = ["drop"]\ndecision = "deny"'), deny("drop")],
  [
    policy(
      'mcpName = "db"\ntoolName = "a"\ndecision = "allow"\npriority = 9\n[[rule]]\nmcpName = "db"\ndecision = "deny"',
    ),
    allow("a"),
  ],
  [opencode({ tools: { db_drop: false, bash: false } }), deny("drop")],
  [opencode({ tools: { "db*": false, db_read: true } }), allow("read")],
  [opencode({ permission: { "*": "ask", "db_write*": "deny", bash: { "rm *": "deny" } } }), deny("write*")],
  [opencode({ permissions: [{ action: "db_drop", resource: "*", effect: "deny" }] }), deny("drop")],
  [amp({ "amp.tools.disable": ["mcp__db__drop", "builtin:edit_file"] }), deny("drop")],
  [
    amp({
      "amp.permissions": [
        { tool: "mcp__db__read", action: "allow" },
        { tool: "mcp__db__*", action: "reject" },
      ],
    }),
    allow("read"),
  ],
  [zed({ profiles: { write: { context_servers: { db: { tools: { drop: false, read: true } } } } } }), deny("drop")],
  [zed({ tool_permissions: { tools: { "mcp:db:drop": { default: "deny" } } } }), deny("drop")],
  [
    { ".cursor/mcp.json": { mcpServers }, ".cursor/cli-config.json": { permissions: { deny: ["Mcp(*:drop*)"] } } },
    deny("drop*"),
  ],
  [entry("roo.json", { disabledTools: ["drop"], alwaysAllow: ["read"] }), deny("drop")],
  [entry(".copilot/mcp-config.json", { tools: ["*"] }), {}],
  [
    { "crush.json": { mcp: { db: { ...db, disabled_tools: ["a"] } }, options: { disabled_tools: ["mcp_db_b"] } } },
    deny("a", "b"),
  ],
  [entry(".config/Code/User/mcp.json", { envFile: "${workspaceFolder}/.env.test" }), { envFile: ".env.test" }],
  [claude({ permissions: { ask: ["mcp__db__drop"], allow: ["mcp__db"] } }), ask("drop")],
  [claude({ permissions: { ask: ["mcp__db"], deny: ["mcp__db__drop"] } }), { tools: { deny: ["drop"], ask: ["*"] } }],
  [codex('tools.drop.approval_mode = "prompt"'), ask("drop")],
  [codex('default_tools_approval_mode = "prompt"'), ask("*")],
  [policy('mcpName = "db"\ntoolName = "drop"\ndecision = "ask_user"'), ask("drop")],
  [
    gemini(
      { tools: { confirmationRequired: ["mcp_db_*"] } },
      { ".gemini/policies/mine.toml": '[[rule]]\ntoolName = "mcp_db_drop"\ndecision = "deny"' },
    ),
    { tools: { deny: ["drop"], ask: ["*"] } },
  ],
  [opencode({ permission: { db_drop: "ask" } }), ask("drop")],
  [opencode({ permission: { "db_*": "deny", db_drop: "ask" } }), { tools: { allow: ["drop"], ask: ["drop"] } }],
  [opencode({ permission: { "db_*": "ask", db_drop: "ask" } }), ask("*", "drop")],
  [
    amp({ "amp.tools.enable": ["mcp__db__read"], "amp.permissions": [{ tool: "mcp__db__*", action: "ask" }] }),
    { tools: { allow: ["read"], ask: ["*"] } },
  ],
  [zed({ tool_permissions: { tools: { "mcp:db:drop": { default: "confirm" } } } }), ask("drop")],
  [
    zed({
      profiles: { write: { context_servers: { db: { tools: { drop: false } } } } },
      tool_permissions: { tools: { "mcp:db:drop": { default: "confirm" } } },
    }),
    { tools: { deny: ["drop"], ask: ["drop"] } },
  ],
])("carries over %j", async (files, expected) => {
  const { mcpServers: imported, report } = await importing(files);
  expect(imported).toEqual({ db: { ...db, ...expected } });
  expect(report.imported[0].whyItStays).toBeOneOf([undefined, expect.stringContaining("no tools from repomux")]);
});

test.each([
  [claude({ permissions: { deny: ["mcp__db"] } }), "permissions.deny"],
  [claude({ permissions: { deny: ["mcp__db__*"] } }), "permissions.deny"],
  [claude({ permissions: { deny: ["mcp__db__query(table:users)"] } }), "more than the tool's name"],
  ...[
    "Bash|mcp__db__drop",
    "mcp__(db|pg)__(drop|write)",
    "mcp__d.*__write",
    "mcp__[a-z]+__drop",
    "mcp__dbx?__drop",
    "mcp__pg__a|mcp__db__b",
  ].map((matcher) => [claude({ hooks: { PreToolUse: [{ matcher }] } }), "hooks.PreToolUse"]),
  [claude({ deniedMcpServers: [{ serverCommand: ["db"] }] }), "deniedMcpServers"],
  [claude({ allowedMcpServers: [] }), "allowedMcpServers"],
  [claude('{"permissions": {'), "cannot be read"],
  [codex("enabled = false"), "turned off"],
  [gemini({}, { ".gemini/mcp-server-enablement.json": { db: { enabled: false } } }), "mcp-server-enablement.json"],
  [gemini({ mcp: { excluded: ["DB"] } }), "mcp.excluded"],
  [gemini({ mcp: { allowed: ["other"] } }), "mcp.allowed"],
  [policy('toolName = "mcp_db_query"\nargsPattern = "DROP"\ndecision = "deny"'), "more than the tool's name"],
  [opencode({ tools: { "db_*": false }, agent: { dba: { tools: { "db_*": true } } } }), "turns it off"],
  [opencode({ tools: { "db_write*": false, db_write_note: true } }), "an exception"],
  [opencode({ agent: { plan: { tools: { db_drop: false } } } }), "agent.plan.tools"],
  [opencode({}, { ".config/opencode/agent/plan.md": "---\ntools:\n  db_drop: false\n---\nPlan." }), "agent.plan.tools"],
  [amp({ "amp.mcpPermissions": [{ matches: { command: "*" }, action: "reject" }] }), "amp.mcpPermissions"],
  [entry(".config/Code/User/mcp.json", { sandboxEnabled: true }), "sandboxEnabled"],
  [entry("mcp.json", { env: { DB: { name: "test" } } }), '"env"'],
  [claude({ permissions: { ask: ["mcp__db__query(table:users)"] } }), "more than the tool's name"],
  [claude({ permissions: { ask: ["mcp__db"] }, hooks: { PreToolUse: [{ matcher: "mcp__db__a" }] } }), "PreToolUse"],
  [codex('tools.drop.approval_mode = "writes"'), "tools.drop"],
  [codex('default_tools_approval_mode = "prompt"\ntools.a.approval_mode = "approve"'), "default_tools_approval_mode"],
  [opencode({ permission: { "db_*": "ask", db_read: "allow" } }), "an exception"],
  [
    zed({ tool_permissions: { tools: { "mcp:db:drop": { default: "confirm", always_deny: [{ pattern: "a" }] } } } }),
    "more than the tool's name",
  ],
])("leaves the server disabled for %j", async (files, reason) => {
  const { mcpServers: imported, report, said } = await importing(files);
  expect(imported.db).toMatchObject(OFF);
  expect(said).toMatch(new RegExp(`is disabled, because .*${reason}`));
  expect(report.imported[0].whyItStays).toBeDefined();
});

test("a tool whose rule is lost stays denied when its server is enabled, and one to ask for stays so", async () => {
  const files = opencode({
    permission: { db_drop: "ask" },
    agent: { plan: { tools: { "db_*": false, db_a: false } } },
  });
  const { mcpServers: imported } = await importing(files);
  expect(imported.db).toEqual({ ...db, tools: { deny: ["a"], ask: ["drop"] }, ...OFF });
});

test("what one client asks for outlasts another's limits, and the server stays in the one that does not ask", async () => {
  const files = { ...codex('tools.drop.approval_mode = "prompt"'), ...entry("roo.json", { disabledTools: ["a"] }) };
  const { mcpServers: imported, report, said } = await importing(files, 2);
  expect(imported.db.tools).toEqual({ deny: ["a"], ask: ["drop"] });
  expect(said).toContain("It waits for your approval of: drop");
  expect(report.imported[1].whyItStays).toContain("fewer");
});

test.each([
  [
    { ".claude.json": { mcpServers, projects: { "HOME/api": { disabledMcpServers: ["db"] } } } },
    { mcpServers: { db: OFF } },
  ],
  [
    { ...claude({}), "api/.claude/settings.local.json": { permissions: { deny: ["mcp__db__drop"] } } },
    deny("db__drop"),
  ],
  [{ ...claude({}), "api/.claude/settings.json": { permissions: { ask: ["mcp__db__drop"] } } }, ask("db__drop")],
  [{ ...codex(""), "api/.codex/config.toml": "mcp_servers.db.enabled = false" }, { mcpServers: { db: OFF } }],
  [opencode({}, { "api/opencode.json": { tools: { "db_*": false, db_read: true } } }), { mcpServers: { db: OFF } }],
])("a project's limit on a user-level server holds in its repository: %j", async (files, expected) => {
  const { mcpServers: imported, api } = await importing(files);
  expect([imported, api]).toEqual([mcpServers, { path: api.path, ...expected }]);
});

test.each([
  { v: 3, owners: { me: ["local:db:drop", "local:db2:read"] } },
  { v: 1, owners: { me: { "local:db:drop": false, "local:db:read": true } } },
])("a tool that is switched off in Claude Desktop stays off: %j", async (toggles) => {
  const files = { "Claude/claude_desktop_config.json": { mcpServers }, "Claude/mcp-user-tool-toggles.json": toggles };
  expect((await importing(files)).mcpServers).toEqual({ db: { ...db, ...deny("drop") } });
});

test.each([
  ["disallowedTools: Write, mcp__db__drop", OFF, "disabled"],
  ["disallowedTools:\n  - mcp__db", OFF, "disabled"],
  ["disallowedTools: mcp__db__drop, mcp__repomux__db__drop", {}],
  ["tools: Read, mcp__db__read", {}, "reviewer.md lists its tools"],
  ["tools: mcp__db2__read\nmodel: mcp__db", {}],
])("a subagent of Claude Code neither gains nor loses a tool: %j", async (lines, expected, whyItStays = undefined) => {
  const agent = `---\ndescription: Use it: when [\n${lines}\n---\ntools: mcp__db`;
  const { mcpServers: imported, report } = await importing({ ...claude({}), ".claude/agents/a/reviewer.md": agent });
  expect(imported).toEqual({ db: { ...db, ...expected } });
  expect(report.imported[0].whyItStays).toEqual(whyItStays && expect.stringContaining(whyItStays));
});

test("a limit in a checkout that is not served disables the server, since that one may be added later", async () => {
  const box = sandbox();
  box.repo("web");
  const files = { ".claude.json": { mcpServers, projects: { "HOME/web": { disabledMcpServers: ["db"] } } } };
  const { mcpServers: imported, said } = await importing(files, 1, box);
  expect([imported.db.disabled, said]).toEqual([true, expect.stringContaining(box.path("web"))]);
});

test("a project's own file is under the user's rules and the project's", async () => {
  const { api } = await importing({
    "api/.mcp.json": { mcpServers: { db, off: db, rejected: db } },
    "api/.claude/settings.json": { permissions: { deny: ["mcp__db__a"] }, disabledMcpjsonServers: ["off"] },
    ".claude/settings.json": { permissions: { deny: ["mcp__db__b"] } },
    ".claude.json": { projects: { "HOME/api": { disabledMcpjsonServers: ["rejected"] } } },
  });
  expect(api.mcpServers).toEqual({
    db: { ...db, ...deny("b", "a") },
    off: { ...db, ...OFF },
    rejected: { ...db, ...OFF },
  });
});

test("a server in two clients gets the limits of both, and stays in the one that would lose tools", async () => {
  const files = { ".claude.json": { mcpServers }, ...codex('disabled_tools = ["drop"]') };
  const { mcpServers: imported, report } = await importing(files, 2);
  expect(imported).toEqual({ db: { ...db, ...deny("drop") } });
  expect(report.imported.map(({ whyItStays }) => whyItStays)).toEqual([expect.stringContaining("fewer"), undefined]);
});

test("a repository's entry that gets an ask of its own keeps that of its top-level namesake", async () => {
  const files = {
    "api/.mcp.json": { mcpServers },
    "api/.claude/settings.json": { permissions: { ask: ["mcp__db__b"] } },
  };
  const box = sandbox();
  const config = {
    mcpServers: { db: { command: "other", ...ask("a") } },
    repositories: { api: { path: box.path("api"), mcpServers } },
  };
  const { api } = await importing(files, 1, box, config);
  expect(api.mcpServers).toEqual({ db: { ...db, ...ask("a", "b") } });
});
