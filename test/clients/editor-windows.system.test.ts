// What is switched off in the windows of VS Code and Cursor, in databases that the real sqlite3 writes.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import jsonc from "jsonc-parser";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

const server = { command: "db" };
const OFF = { ...server, disabled: true };
const named = (...names) => Object.fromEntries(names.map((name) => [name, server]));
const configOf = (box) => jsonc.parse(readFileSync(box.configFile, "utf8"));

function writeState(box, folder, state) {
  const rows = Object.entries(state).map(([key, value]) => `('${key}', CAST('${JSON.stringify(value)}' AS BLOB))`);
  const sql = `PRAGMA journal_mode = WAL; CREATE TABLE ItemTable (key TEXT, value BLOB); INSERT INTO ItemTable VALUES ${rows}`;
  execFileSync("sqlite3", [box.write(`.config/${folder}/state.vscdb`, ""), sql]);
}

function writeWorkspace(box, editor, opened, state) {
  box.write(`.config/${editor}/User/workspaceStorage/a1/workspace.json`, JSON.stringify(opened));
  writeState(box, `${editor}/User/workspaceStorage/a1`, state);
}

test("VS Code's disabled servers and unticked tools stay off", async () => {
  const box = sandbox();
  const api = box.repo("api", { ".vscode/mcp.json": JSON.stringify({ servers: named("off", "own") }) });
  box.writeConfig({ repositories: { api } });
  box.write(".config/Code/User/mcp.json", JSON.stringify({ servers: named("on", "off", "gh", "unticked", "here") }));
  const id = (name) => `mcp.config.usrlocal.${name}`;
  writeState(box, "Code/User/globalStorage", {
    "mcp.enablement": Object.entries({ [id("off")]: false, [id("on")]: true }),
    mcpToolCache: { serverTools: [[id("gh"), { serverName: "GitHub MCP Server" }]] },
    "chat/selectedTools": {
      version: 2,
      toolSetEntries: Object.entries({ [id("on")]: true, [id("gh")]: false, [id("unticked")]: false }),
      toolEntries: Object.entries({ mcp_on_read: true, mcp_github_mcp_se_read: true, mcp_github_mcp_se_merge: false }),
    },
  });
  const workspace = pathToFileURL(box.write("all.code-workspace", '{"folders": [{"path": "api"}]}'));
  const switches = Object.entries({ [id("here")]: false, "mcp.config.ws0.own": false });
  writeWorkspace(box, "Code", { workspace }, { "mcp.enablement": switches });

  expect((await box.cli(["import"])).stdout).toContain("state.vscdb turns it off");
  await box.cli(["import", `${api}/.vscode/mcp.json`]);
  const { mcpServers, repositories } = configOf(box);
  const gh = { ...server, tools: { allow: ["read"], deny: ["merge"] } };
  expect(mcpServers).toEqual({ on: server, off: OFF, gh, unticked: OFF, here: server });
  expect(repositories.api.mcpServers).toMatchObject({ here: { disabled: true }, own: OFF, off: server });
});

test("so do Cursor's, and nothing is imported while they cannot be read", async () => {
  const box = sandbox();
  const api = box.repo("api", { ".cursor/mcp.json": JSON.stringify({ mcpServers: named("own") }) });
  box.writeConfig({ repositories: { api } });
  box.write(".cursor/mcp.json", JSON.stringify({ mcpServers: named("db", "off", "here") }));
  writeState(box, "Cursor/User/globalStorage", {
    "cursor/disabledGlobalMcpServers": ["user-off"],
    applicationUser: { mcpDisabledTools: ["user-db|drop", "project-0-api-own|wipe", "project-0-web-own|read"] },
  });
  writeWorkspace(box, "Cursor", { folder: pathToFileURL(api) }, { "cursor/disabledMcpServers": ["user-here"] });

  const refused = await box.cli(["import"], { env: { PATH: box.path("no-programs") } });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("Install sqlite3") });
  expect(configOf(box).mcpServers).toBeUndefined();

  await box.cli(["import"]);
  await box.cli(["import", `${api}/.cursor/mcp.json`]);
  const { mcpServers, repositories } = configOf(box);
  expect(mcpServers).toEqual({ db: { ...server, tools: { deny: ["drop"] } }, off: OFF, here: server });
  expect(repositories.api.mcpServers).toEqual({
    here: { disabled: true },
    own: { ...server, tools: { deny: ["wipe"] } },
  });
});

test.each([
  ["Code", { "mcp.enablement": [], mcpToolCache: { serverTools: [] } }, 0],
  ["Code", { "mcp.enablement": [["mcp.config.usrlocal.db", false]] }, 1],
  ["Code", { "chat/selectedTools": { toolEntries: [["mcp_db_drop", false]] } }, 1],
  ["Cursor", { "cursor/disabledGlobalMcpServers": [], applicationUser: { mcpDisabledTools: [] } }, 0],
  ["Cursor", { "cursor/disabledGlobalMcpServers": ["user-db"] }, 1],
  ["Cursor", { chat: "x".repeat(9000), applicationUser: { mcpDisabledTools: ["user-db|drop"] } }, 1],
])("without sqlite3, only a switch that was used stops an import: %s %#", async (editor, state, code) => {
  const box = sandbox();
  box.writeConfig({});
  box.write(
    editor === "Code" ? ".config/Code/User/mcp.json" : ".cursor/mcp.json",
    JSON.stringify({ mcpServers: named("db") }),
  );
  writeState(box, `${editor}/User/globalStorage`, state);
  expect((await box.cli(["import"], { env: { PATH: box.path("no-programs") } })).code).toBe(code);
  expect(configOf(box).mcpServers).toEqual(code === 0 ? named("db") : undefined);
});
