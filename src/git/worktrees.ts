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
    const root = await recordedRootOf(gitDir);
    if (root) roots.push(root);
  }
  return roots;
}

/** The linked worktrees that `git worktree lock` has given a reason. */
export async function worktreeLocks(commonDir: string): Promise<{ root: string; reason: string }[]> {
  const locks = [];
  for (const gitDir of await worktreeGitDirsOf(commonDir)) {
    const reason = await readMetadataFile(join(gitDir, "locked")).catch(() => "");
    const root = reason && (await recordedRootOf(gitDir));
    if (root) locks.push({ root, reason });
  }
  return locks;
}

async function recordedRootOf(gitDir: string): Promise<string | undefined> {
  const dotGit = await readMetadataFile(join(gitDir, "gitdir")).catch(() => "");
  return dotGit ? dirname(resolve(gitDir, dotGit)) : undefined;
}
