// Where an entry ran in its client, which is what its relative paths and folder variables mean.

import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { PlainEntry } from "../../config/entry/plain-entry.js";
import { portablePath } from "../../config/load.js";
import type { RepoSettings } from "../../config/settings.js";
import { escapeVariables } from "../../config/variables/variables.js";
import { nearestCheckout } from "../../git/checkout.js";
import { isSameFile } from "../../util/paths.js";
import { parseClientFile } from "../config-files/document.js";
import { userLevelFiles } from "../config-files/table.js";

/** The project that an entry was written for. */
export interface Project {
  folder: string;
  /** The top of the git checkout that the folder lies in, unless that is the home folder. */
  checkout?: string;
  /** The configured repository that the folder lies in, also through a worktree. */
  repo?: string;
  /** The folder's path inside that repository's checkout, as in a monorepo. Empty for the top. */
  subfolder: string;
  /** The entry was only typed in this folder, so it runs there only if a relative path needs that. */
  isOnlyForPaths?: boolean;
}

/** The folder in which a client keeps a project's settings, such as `.vscode` or `.kiro/settings`. */
const SETTINGS_FOLDER =
  /\/\.(vscode|cursor|gemini|codex|zed|amp|claude|opencode|roo|continue(\/mcpServers)?|kiro\/settings|devcontainer)$/;
const PLUGIN_MANIFEST_FOLDER = /\/\.\w+-plugin$/;

export async function projectAt(folder: string, repos: RepoSettings[]): Promise<Project> {
  const checkoutOf = (path: string) => (existsSync(path) ? nearestCheckout(path) : undefined);
  const checkout = await checkoutOf(folder);
  if (!checkout) return { folder, subfolder: "" };
  const configured = await Promise.all(repos.map(({ path }) => checkoutOf(path)));
  const exact = configured.findIndex((other) => other?.root === checkout.root);
  const index = exact >= 0 ? exact : configured.findIndex((other) => other?.commonDir === checkout.commonDir);
  const repo = repos[index]?.name;
  const subfolder = relative(checkout.root, realpathSync(folder));
  const top = isSameFile(checkout.root, homedir()) ? undefined : checkout.root;
  return { folder, checkout: top, repo, subfolder: repo === undefined || subfolder.startsWith("..") ? "" : subfolder };
}

/** The project of a client's file. A user-level file has none, even inside a repository of dotfiles. */
export async function projectOfFile(file: string, repos: RepoSettings[]): Promise<Project | undefined> {
  if (userLevelFiles().some((userLevel) => isSameFile(userLevel, file))) return undefined;
  const project = await projectAt(dirname(file).replace(SETTINGS_FOLDER, "") || "/", repos);
  // A plugin's servers run in the folder that the client was opened in, not in the plugin's.
  return isPluginFile(file) ? { ...project, subfolder: "" } : project;
}

/** The folder that `${CLAUDE_PLUGIN_ROOT}` and its like stand for in this file. */
export function pluginRootOf(file: string): string {
  return dirname(file).replace(PLUGIN_MANIFEST_FOLDER, "");
}

/** The name by which Claude Code's rules know the plugin that a file belongs to. */
export function pluginNameOf(file: string): string | undefined {
  const name = parseClientFile(join(pluginRootOf(file), ".claude-plugin/plugin.json"))?.name;
  return typeof name === "string" ? name : undefined;
}

export function isPluginFile(file: string): boolean {
  return (
    basename(file) === "gemini-extension.json" || existsSync(join(pluginRootOf(file), ".claude-plugin/plugin.json"))
  );
}

/** Sets `cwd` where the entry would otherwise start in another folder than it did in its client. */
export function withProjectCwd(
  entry: PlainEntry,
  project: Project | undefined,
  destination?: RepoSettings,
): PlainEntry {
  const { command, cwd = "" } = entry;
  if (!project || !command || /^[/~$]/.test(cwd)) return entry;
  const isOnlyInProject = (path: string) =>
    isFile(resolve(project.folder, cwd, path)) && !(destination && isFile(resolve(destination.path, cwd, path)));
  const paths = [command, ...(entry.args ?? [])].map((word) => word.replace(/^--[\w-]+=/, ""));
  const needsProject = paths.some((path) => !isAbsolute(path) && isOnlyInProject(path));
  if (!destination || destination.name !== project.repo)
    return needsProject ? { ...entry, cwd: join(portablePath(project.folder), cwd) } : entry;
  if (!project.subfolder || (project.isOnlyForPaths && !needsProject)) return entry;
  const inCheckout = join(escapeVariables(project.subfolder), cwd);
  // A shared server's relative `cwd` would start at the config file.
  return { ...entry, cwd: entry.scope === "shared" ? `\${repo.path}/${inCheckout}` : inCheckout };
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
