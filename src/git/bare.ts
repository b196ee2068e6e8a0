// A bare repository has no files of its own, so it is served through its worktrees.

import { basename, dirname, join } from "node:path";
import { readOrEmpty, readPointerFile } from "./pointer-file.js";
import { worktreeGitDirsOf } from "./worktrees.js";

export async function isBare(gitDir: string): Promise<boolean> {
  // With per-worktree settings on, git keeps `core.bare` in the second file.
  for (const name of ["config", "config.worktree"])
    if (/^\s*bare\s*=\s*true\s*$/im.test(await readOrEmpty(join(gitDir, name)))) return true;
  return false;
}

/** A mirror is kept as a copy, and nobody works in it. `mirror = true` is no sign: a backup remote has that too. */
export async function isMirror(gitDir: string): Promise<boolean> {
  return /^\s*fetch\s*=\s*\+refs\/\*:refs\/\*\s*$/im.test(await readOrEmpty(join(gitDir, "config")));
}

/** The worktree that stands for a bare repository: the one on its default branch or named after it. */
export async function defaultWorktreeOf(gitDir: string): Promise<{ root: string; isArbitrary: boolean } | undefined> {
  const worktrees: { root: string; head: string }[] = [];
  for (const worktreeGitDir of await worktreeGitDirsOf(gitDir)) {
    // This fails for a worktree whose folder was deleted.
    const dotGit = await readPointerFile(join(worktreeGitDir, "gitdir")).catch(() => undefined);
    if (dotGit) worktrees.push({ root: dirname(dotGit), head: await readOrEmpty(join(worktreeGitDir, "HEAD")) });
  }
  const defaultHead = await readOrEmpty(join(gitDir, "HEAD"));
  // With reftable, every HEAD file holds the same placeholder.
  const namesBranch = !defaultHead.endsWith("/.invalid");
  const chosen =
    worktrees.find(({ head }) => namesBranch && head === defaultHead) ??
    worktrees.find(({ root }) => [basename(defaultHead), "main", "master"].includes(basename(root)));
  const root = (chosen ?? worktrees[0])?.root;
  return root === undefined ? undefined : { root, isArbitrary: !chosen && worktrees.length > 1 };
}
