// Finds the server entries in a client's file, wherever that client keeps them.
import { basename, dirname, resolve } from "node:path";
import { type Fields, fieldsOf, isFields } from "../../protocol/messages.js";

/** The keys that hold servers, such as `mcpServers`, `amp.mcpServers`, `mcp_servers` and `context_servers`. */
const TABLE_KEY = /(^|\.)(mcp[_-]?servers|context_servers|mcp\.servers)$/i;
const LAUNCH_KEYS = ["command", "url", "httpUrl", "serverUrl"];
/** A dev container's servers lie deepest, under `customizations.vscode.mcp.servers`. */
const MAX_DEPTH = 3;

export interface ServerTable {
  entries: Fields;
  /** The keys that lead to it. Absent where an entry is no key of an object, as in a list. */
  path?: string[];
}

/** The tables of a file, each with its entries by name. Claude Code's `projects` are left to the caller. */
export function serverTables(root: Fields, file: string): ServerTable[] {
  const { projects: _, ...settings } = root;
  const tables = tablesIn(settings, []);
  if (tables.some(({ entries }) => Object.keys(entries).length > 0)) return tables;
  // Plugins write the entries at the top, and a server's own page often shows one entry alone.
  if (isEntry(root)) return [tableAt([], [{ name: nameOfFile(file), ...root }])];
  // Plain values at the top mean a manifest, whose `author` with a `url` is no server.
  const isManifest = Object.entries(root).some(([key, value]) => !/^[$_]/.test(key) && !isFields(value));
  return isManifest ? [] : [tableAt([], onlyEntries(root))];
}

function tablesIn(settings: Fields, parent: string[]): ServerTable[] {
  return Object.entries(settings).flatMap(([key, value]) => {
    const path = [...parent, key];
    if (TABLE_KEY.test(key) || (key === "servers" && parent.length === 0)) return [tableAt(path, value)];
    if (key === "mcp") {
      // Under "mcp", opencode has its servers, VS Code has "servers" and "inputs", and Gemini has options.
      const { servers, ...others } = fieldsOf(value);
      return [tableAt(path, onlyEntries(others)), tableAt([...path, "servers"], servers)];
    }
    return parent.length < MAX_DEPTH && isFields(value) ? tablesIn(value, path) : [];
  });
}

/** Some clients keep a list of entries, each with a `name`. */
export function tableAt(path: string[], table: unknown): ServerTable {
  if (!Array.isArray(table)) return { path, entries: fieldsOf(table) };
  const entries = table.filter(isFields).map(({ name, ...entry }, index) => [name ?? `server-${index + 1}`, entry]);
  return { entries: Object.fromEntries(entries) };
}

function onlyEntries(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => isEntry(value)));
}

/** A `type` that is no transport, such as package.json's `"repository": { "type": "git", "url": ... }`, rules one out. */
function isEntry(value: unknown): boolean {
  if (!isFields(value) || !LAUNCH_KEYS.some((key) => typeof value[key] === "string" || Array.isArray(value[key])))
    return false;
  return value.type === undefined || /stdio|local|remote|http|sse|ws/i.test(String(value.type));
}

/** `shop.json` gives "shop", and a file with a general name such as `shop/.mcp.json` gives its folder's. */
function nameOfFile(file: string): string {
  const name = basename(file).replace(/^\.|\.\w+$/g, "");
  return name === "mcp" ? basename(resolve(dirname(file))) : name;
}
