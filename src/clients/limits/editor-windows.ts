// VS Code and Cursor keep what is turned off in their windows in SQLite: one database for all, and one for each workspace.
import { spawnSync } from "node:child_process";
import { closeSync, existsSync, openSync, readdirSync, readSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Fields, fieldsOf, parseJson } from "../../protocol/messages.js";
import { Failure } from "../../util/failure.js";
import { parseClientFile } from "../config-files/document.js";
import { applicationData, clientOfFile } from "../config-files/table.js";
import { cursorWindowRules, vscodeWindowRules } from "./editor-switches.js";
import { listIn, type RuleSource, textsIn } from "./rules.js";

const SWITCHES_QUERY = `SELECT key, CAST(value AS TEXT) AS value FROM ItemTable
  WHERE key IN ('mcp.enablement', 'chat/selectedTools', 'mcpToolCache')
  OR key LIKE 'cursor/disabled%McpServers' OR CAST(value AS TEXT) LIKE '%"mcpDisabledTools"%'`;
/** How a switch that was used shows in a database's bytes. Cursor's tools have two signs, since a page's end may cut one. */
const USED_SWITCH =
  /mcp\.enablement\[\[|chat\/selectedTools\{|disabled(Global)?McpServers\["|mcpDisabledTools":\["|"(user|project)-[\w .-]{1,200}\|/;
const CHUNK_BYTES = 1024 * 1024;
const OVERLAP_BYTES = 256;

/** The windows of the editor that `file` belongs to, if any. Throws a `Failure` if one cannot be read. */
export function editorWindowsOf(file: string): RuleSource[] {
  const client = clientOfFile(file);
  const path = client?.file() ?? file;
  const [, project, folderName] = /^(.*)\/\.(vscode|cursor)\/[^/]+$/.exec(path) ?? [];
  // Insiders and forks of VS Code have a folder of their own, and each profile has one inside it.
  const [, ownFolder] = /^(.*\/User)(\/profiles\/[^/]+)?\/(mcp|settings)\.json$/.exec(path) ?? [];
  if (!folderName && !ownFolder) return [];
  const isCursor = folderName === "cursor";
  const userFolder = ownFolder ?? join(applicationData(), isCursor ? "Cursor/User" : "Code/User");
  const everywhere = [...new Set([userFolder, dirname(path)])].map((folder) => join(folder, "globalStorage"));
  const windows = [...everywhere.map((storage) => ({ storage, folders: undefined })), ...workspacesIn(userFolder)]
    .map(({ storage, folders }) => ({ database: join(storage, "state.vscdb"), folders }))
    .filter(({ database }) => existsSync(database))
    .map((window) => ({ ...window, state: readState(window.database, file) }));
  const states = windows.map(({ state }) => state);
  return windows.map(({ database, folders, state }) => ({
    file: database,
    folders,
    rules: (name) =>
      isCursor
        ? cursorWindowRules(
            state,
            name,
            project && !client ? [project, ...(folders ?? [])].map((one) => basename(one)) : [],
          )
        : vscodeWindowRules(state, name, !client && !ownFolder, states),
  }));
}

/** The workspaces that have a folder on this machine. */
function workspacesIn(userFolder: string): { storage: string; folders: string[] }[] {
  const parent = join(userFolder, "workspaceStorage");
  return (existsSync(parent) ? readdirSync(parent) : []).flatMap((name) => {
    const storage = join(parent, name);
    const { folder, workspace } = fieldsIn(join(storage, "workspace.json"));
    const ofWorkspace = localPaths(workspace).flatMap((file) =>
      listIn(fieldsIn(file).folders)
        .map(fieldsOf)
        .flatMap(({ path, uri }) => (typeof path === "string" ? resolve(dirname(file), path) : localPaths(uri))),
    );
    const folders = [...localPaths(folder), ...ofWorkspace].filter(existsSync);
    return folders.length > 0 ? { storage, folders } : [];
  });
}

const fieldsIn = (file: string): Fields => (existsSync(file) && parseClientFile(file)) || {};
const localPaths = (uri: unknown) =>
  textsIn(uri).flatMap((text) => (text.startsWith("file:///") ? fileURLToPath(text) : []));

/** Node 20 has no SQLite, and the program honours the locks and the write-ahead log of an editor that is running. */
function readState(database: string, file: string): Fields {
  const args = ["-init", "/dev/null", "-readonly", "-json", "-cmd", ".timeout 5000", database, SWITCHES_QUERY];
  const { status, error, stdout, stderr } = spawnSync("sqlite3", args, { encoding: "utf8", maxBuffer: Infinity });
  if (status !== 0) {
    if (![database, `${database}-wal`].filter(existsSync).some(showsUsedSwitch)) return {};
    const cause = error ? "Install sqlite3, which reads it" : `sqlite3 says: ${stderr.trim()}`;
    throw new Failure(
      `The servers of ${file} were left alone, because ${database} may turn some of their tools off. ${cause}. ` +
        "To go without those switches, import a copy of the file from another folder.",
    );
  }
  const rows = listIn(parseJson(stdout)).map(fieldsOf);
  return Object.fromEntries(rows.map(({ key, value }) => [key, parseJson(String(value))]));
}

function showsUsedSwitch(file: string): boolean {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  const descriptor = openSync(file, "r");
  try {
    for (let position = 0; ; position += CHUNK_BYTES - OVERLAP_BYTES) {
      const length = readSync(descriptor, chunk, { position });
      if (USED_SWITCH.test(chunk.toString("latin1", 0, length))) return true;
      if (length < CHUNK_BYTES) return false;
    }
  } finally {
    closeSync(descriptor);
  }
}
