import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Fields } from "../../protocol/messages.js";
import { xdgHome } from "../../state/locations.js";
import { UsageFailure } from "../../util/failure.js";
import { isSameFile } from "../../util/paths.js";
import { nearestWord } from "../../util/spelling.js";
import { windowIdentityHelper } from "./window-identity.js";

export interface HttpAccess {
  url: string;
  headers?: Fields;
}

export interface StdioAccess {
  command: string;
  args: string[];
  env?: Fields;
}

/** An agent client: where it keeps its servers, and the format of a server's entry. */
export interface AgentClient {
  /** The name that `connect` takes. */
  name: string;
  title: string;
  /** The client's user-level config file, which may not exist yet. */
  file(): string;
  /** The top-level key that holds the client's servers. */
  key: string;
  /** A key inside `key` under which newer versions of the client keep their servers. They still read `key` itself. */
  nestedKey?: string;
  /** Builds the entry for HTTP. Absent for a client whose file takes only stdio servers. */
  http?(access: HttpAccess): Fields;
  /** Builds the entry for the stdio relay. */
  stdio(access: StdioAccess): Fields;
}

const untypedEntry = (access: HttpAccess | StdioAccess): Fields => ({ ...access });
const entryWithType = (type: string) => (access: HttpAccess | StdioAccess) => ({ type, ...access });

export const CLIENTS: readonly AgentClient[] = [
  {
    name: "claude",
    title: "Claude Code",
    file: () => join(folderFromEnv("CLAUDE_CONFIG_DIR"), ".claude.json"),
    key: "mcpServers",
    http: (access) => ({ type: "http", ...access, headersHelper: windowIdentityHelper() }),
    stdio: entryWithType("stdio"),
  },
  {
    name: "claude-desktop",
    title: "Claude Desktop",
    file: () => join(applicationData(), "Claude/claude_desktop_config.json"),
    key: "mcpServers",
    stdio: untypedEntry,
  },
  {
    name: "codex",
    title: "Codex",
    file: () => join(folderFromEnv("CODEX_HOME", ".codex"), "config.toml"),
    key: "mcp_servers",
    http: ({ url, headers }) => ({ url, http_headers: headers }),
    stdio: untypedEntry,
  },
  {
    name: "cursor", // https://cursor.com/docs/mcp.md
    title: "Cursor",
    file: () => join(homedir(), ".cursor/mcp.json"),
    key: "mcpServers",
    http: untypedEntry,
    stdio: entryWithType("stdio"),
  },
  {
    name: "vscode", // https://code.visualstudio.com/docs/agents/reference/mcp-configuration.md
    title: "VS Code",
    file: () => join(applicationData(), "Code/User/mcp.json"),
    key: "servers",
    http: entryWithType("http"),
    stdio: entryWithType("stdio"),
  },
  {
    name: "gemini", // https://github.com/google-gemini/gemini-cli/blob/main/docs/tools/mcp-server.md
    title: "Gemini CLI",
    file: () => join(folderFromEnv("GEMINI_CLI_HOME"), ".gemini/settings.json"),
    key: "mcpServers",
    http: entryWithType("http"),
    stdio: untypedEntry,
  },
  {
    name: "amp",
    title: "Amp",
    file: () => jsonOrJsonc(join(configHome(), "amp/settings.json")),
    key: "amp.mcpServers",
    http: untypedEntry,
    stdio: untypedEntry,
  },
  {
    name: "zed", // https://github.com/zed-industries/zed/blob/main/docs/src/ai/mcp.md
    title: "Zed",
    // On macOS, Zed ignores XDG_CONFIG_HOME.
    file: () => join(isMac() ? join(homedir(), ".config") : configHome(), "zed/settings.json"),
    key: "context_servers",
    http: untypedEntry,
    stdio: untypedEntry,
  },
  {
    name: "opencode",
    title: "opencode",
    file: () => jsonOrJsonc(join(configHome(), "opencode/opencode.json")),
    key: "mcp",
    nestedKey: "servers",
    http: ({ url, headers }) => ({ type: "remote", url, oauth: false, headers }),
    stdio: ({ command, args, env }) => ({ type: "local", command: [command, ...args], environment: env }),
  },
];

export function clientNamed(name: string): AgentClient {
  const client = CLIENTS.find((candidate) => candidate.name === name);
  if (client) return client;
  const names = CLIENTS.map((candidate) => candidate.name);
  throw new UsageFailure(
    `No client is named ${JSON.stringify(name)}. The nearest is "${nearestWord(name, names)}". There are: ${names.join(", ")}.`,
  );
}

/** The user-level file of every client whose servers can be imported, also of those that `connect` does not know. */
export function userLevelFiles(): string[] {
  const inHome = [
    ".codeium/windsurf/mcp_config.json",
    ".continue/config.yaml",
    ".copilot/mcp-config.json",
    ".kiro/settings/mcp.json",
  ];
  return [
    ...CLIENTS.map((client) => client.file()),
    join(configHome(), "crush/crush.json"),
    join(applicationData(), "Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"),
    join(applicationData(), "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
    ...inHome.map((path) => join(homedir(), path)),
  ];
}

export function clientOfFile(file: string): AgentClient | undefined {
  return CLIENTS.find((client) => isSameFile(client.file(), file));
}

/** The name of our entry in a client's file. */
export function ownEntryName(repo?: string): string {
  return repo === undefined ? "repomux" : `repomux-${repo}`;
}

function folderFromEnv(variable: string, defaultUnderHome = ""): string {
  return resolve(process.env[variable] || join(homedir(), defaultUnderHome));
}

export function applicationData(): string {
  return isMac() ? join(homedir(), "Library/Application Support") : configHome();
}

function jsonOrJsonc(file: string): string {
  return !existsSync(file) && existsSync(`${file}c`) ? `${file}c` : file;
}

const configHome = () => xdgHome("XDG_CONFIG_HOME", ".config");
const isMac = () => process.platform === "darwin";
