import { readdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { readOrEmpty } from "./pointer-file.js";

/** The git directory of each linked worktree, by name. */
export async function worktreeGitDirsOf(commonDir: string): Promise<string[]> {
  const names = await readdir(join(commonDir, "worktrees")).catch((): string[] => []);
  return names.sort().map((name) => join(commonDir, "worktrees", name));
}

/** The folders that a repository lists as its linked worktrees, whether or not they still are. */
export async function recordedWorktrees(commonDir: string): Promise<{ root: string; gitDir: string }[]> {
  const worktrees = [];
  for (const gitDir of await worktreeGitDirsOf(commonDir)) {
    const dotGit = await readOrEmpty(join(gitDir, "gitdir"));
    if (dotGit) worktrees.push({ root: dirname(resolve(gitDir, dotGit)), gitDir });
  }
  return worktrees;
}

/** The linked worktrees that `git worktree lock` has given a reason. */
export async function worktreeLocks(commonDir: string): Promise<{ root: string; reason: string }[]> {
  const locks = [];
  // Calls wait for this, so a worktree without a lock costs one look.
  for (const gitDir of await worktreeGitDirsOf(commonDir)) {
    const reason = await readOrEmpty(join(gitDir, "locked"));
    const dotGit = reason && (await readOrEmpty(join(gitDir, "gitdir")));
    if (dotGit) locks.push({ root: dirname(resolve(gitDir, dotGit)), reason });
  }
  return locks;
}
