// The files in which a client limits its servers, besides the one that lists them.
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, extname, join } from "node:path";
import { clientNamed, clientOfFile } from "../config-files/table.js";
import { claudeDesktopRules, claudeRules } from "./claude.js";
import { ampRules, continuePermissionRules, crushRules, cursorRules, zedRules } from "./editors.js";
import { geminiEnablementRules, geminiRules } from "./gemini.js";
import { opencodeRules } from "./opencode.js";
import type { RuleReader } from "./rules.js";

interface SettingsFiles {
  /** Matches the client's files with servers, wherever they lie. */
  path: RegExp;
  /** For every project. `file` is the one with the servers. */
  user(file: string): string[];
  project(folder: string): string[];
  /** Reads the rules in one of these files. */
  reader(file: string): RuleReader;
}

const isMac = process.platform === "darwin";
const userFile = (client: string) => clientNamed(client).file();
const beside = (file: string, ...names: string[]) => names.map((name) => join(dirname(file), name));
const inside =
  (...names: string[]) =>
  (folder: string) =>
    names.map((name) => join(folder, name));
export const claudeFolder = () => process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");
const GEMINI_SWITCHES = "mcp-server-enablement.json";

const SETTINGS_FILES: Record<string, SettingsFiles> = {
  claude: {
    path: /\/\.(claude|mcp)\.json[^/]*$|\/\.claude(-plugin)?\//,
    user: (file) => {
      const managed = isMac ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
      return [
        join(claudeFolder(), "settings.json"),
        ...(basename(file).startsWith(".claude.json") ? beside(file, ".claude/settings.json") : []),
        userFile("claude"),
        join(managed, "managed-settings.json"),
        ...filesIn(join(managed, "managed-settings.d"), ".json"),
      ];
    },
    project: inside(".claude/settings.json", ".claude/settings.local.json"),
    reader: () => claudeRules,
  },
  "claude-desktop": {
    path: /\/claude_desktop_config\.json$/,
    user: (file) => [file, userFile("claude-desktop")].flatMap((one) => beside(one, "mcp-user-tool-toggles.json")),
    project: () => [],
    reader: () => claudeDesktopRules,
  },
  codex: {
    path: /\/\.codex\//,
    user: () => [userFile("codex")],
    project: inside(".codex/config.toml"),
    // Its limits are all in the entries.
    reader: () => () => [],
  },
  gemini: {
    path: /\/\.gemini\/|\/gemini-extension\.json$/,
    user: () => {
      const system = isMac ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";
      const folders = [dirname(userFile("gemini")), system];
      return [
        ...folders.flatMap((folder) => [join(folder, "settings.json"), ...filesIn(join(folder, "policies"), ".toml")]),
        ...beside(userFile("gemini"), GEMINI_SWITCHES),
      ];
    },
    project: (folder) => [join(folder, ".gemini/settings.json"), ...filesIn(join(folder, ".gemini/policies"), ".toml")],
    reader: (file) => (basename(file) === GEMINI_SWITCHES ? geminiEnablementRules : geminiRules),
  },
  opencode: {
    path: /\/opencode\.json[^/]*$/,
    user: () => {
      const folder = dirname(userFile("opencode"));
      return [...inside("config.json", "opencode.json", "opencode.jsonc")(folder), ...opencodeAgents(folder)];
    },
    project: (folder) => [
      ...[folder, join(folder, ".opencode")].flatMap(inside("opencode.json", "opencode.jsonc")),
      ...opencodeAgents(join(folder, ".opencode")),
    ],
    reader: () => opencodeRules,
  },
  amp: {
    path: /\/\.?amp\//,
    user: () => [userFile("amp")],
    project: inside(".amp/settings.json", ".amp/settings.jsonc"),
    reader: () => ampRules,
  },
  zed: {
    path: /\/\.?zed\//,
    user: () => [userFile("zed")],
    project: inside(".zed/settings.json"),
    reader: () => zedRules,
  },
  cursor: {
    path: /\/\.cursor\//,
    user: () => beside(userFile("cursor"), "cli-config.json"),
    project: inside(".cursor/cli.json"),
    reader: () => cursorRules,
  },
  crush: {
    path: /\/\.?crush\.json$/,
    user: () => [],
    project: inside("crush.json", ".crush.json"),
    reader: () => crushRules,
  },
  continue: {
    path: /\/\.continue\//,
    user: () => [join(homedir(), ".continue/permissions.yaml")],
    project: () => [],
    reader: () => continuePermissionRules,
  },
};

/** The settings files that exist for the client that `file` belongs to: the user's, or those of one project. */
export function settingsFilesOf(file: string, project?: string): string[] {
  const files = clientOf(file);
  return (project === undefined ? files?.user(file) : files?.project(project))?.filter(existsSync) ?? [];
}

/** The readers for `settingsFile`, which is `file` or one of its client's settings files. */
export function readersFor(file: string, settingsFile: string): RuleReader[] {
  const client = clientOf(file);
  if (client && (settingsFile !== file || clientOfFile(file))) return [client.reader(settingsFile)];
  // Any other file may be a copy of any client's. Only Codex keeps servers in TOML.
  return extname(file) === ".toml"
    ? []
    : [claudeRules, geminiRules, opencodeRules, ampRules, zedRules, cursorRules, crushRules];
}

export const isClaudeFile = (file: string) => clientOf(file) === SETTINGS_FILES.claude;

function clientOf(file: string): SettingsFiles | undefined {
  const known = SETTINGS_FILES[clientOfFile(file)?.name ?? ""];
  return known ?? Object.values(SETTINGS_FILES).find(({ path }) => path.test(file));
}

function opencodeAgents(folder: string): string[] {
  return ["agent", "agents"].flatMap((name) => filesIn(join(folder, name), ".md"));
}

export function filesIn(folder: string, extension: string, recursive = false): string[] {
  const names = existsSync(folder) ? readdirSync(folder, { recursive, encoding: "utf8" }) : [];
  return names.filter((name) => name.endsWith(extension)).map((name) => join(folder, name));
}
