// Claude Code's subagents list tools by their full names, which change with the move. https://code.claude.com/docs/en/sub-agents
import { join } from "node:path";
import { plainName } from "../../master/catalog/names.js";
import { readClientFile } from "../config-files/document.js";
import type { RuleSource } from "./rules.js";
import { claudeFolder, filesIn, isClaudeFile } from "./settings-files.js";

interface Subagent extends RuleSource {
  /** Whether it is given tools of this server, and would not get them from repomux. */
  needs(server: string): boolean;
}

/** The user's subagents and those of the checkouts, if `file` is Claude Code's. */
export function subagentsOf(file: string, checkouts: string[]): Subagent[] {
  if (!isClaudeFile(file)) return [];
  const inFolder = (folder: string, folders?: string[]) =>
    filesIn(join(folder, "agents"), ".md", true).map((agent) => readSubagent(agent, folders));
  return [...inFolder(claudeFolder()), ...checkouts.flatMap((root) => inFolder(join(root, ".claude"), [root]))];
}

function readSubagent(file: string, folders?: string[]): Subagent {
  // Claude Code accepts a description that is no valid YAML, so the two lists are picked out as text.
  const [head = ""] = /^---\r?\n.*?^---/ms.exec(readClientFile(file)?.text ?? "") ?? [];
  const namesOnlyThere = (key: string, server: string) => {
    const listed: string[] = new RegExp(`^${key}:.*(\\s*\\n[ \\t-].*)*`, "m").exec(head)?.[0].match(/[\w*-]+/g) ?? [];
    const names = (prefix: string) => listed.some((tool) => `${tool}__`.startsWith(`${prefix}${plainName(server)}__`));
    return names("mcp__") && !names("mcp__repomux__");
  };
  const key = "disallowedTools";
  return {
    file,
    folders,
    rules: (server) => (namesOnlyThere(key, server) ? [{ tools: "*", effect: "conditional", key }] : []),
    needs: (server) => namesOnlyThere("tools", server),
  };
}
