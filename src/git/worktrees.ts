import { readdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { readMetadataFile } from "./pointer-file.js";

/** The git directory of each linked worktree, by name. */
export async function worktreeGitDirsOf(commonDir: string): Promise<string[]> {
  const names = await readdir(join(commonDir, "worktrees")).catch((): string[] => []);
  return names.sort().map((name) => join(commonDir, "worktrees", name));
}

/** The folders that a repository lists as its linked worktrees, whether or not they still are. */
export async function recordedWorktreeRoots(commonDir: string): Promise<string[]> {
  const roots: string[] = [];
  for (const gitDir of await worktreeGitDirsOf(commonDir)) {
    const dotGit = await readMetadataFile(join(gitDir, "gitdir")).catch(() => "");
    if (dotGit) roots.push(dirname(resolve(gitDir, dotGit)));
  }
  return roots;
}
