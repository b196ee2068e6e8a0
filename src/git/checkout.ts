import { access, lstat, realpath, stat } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { codeOf } from "../util/failure.js";
import { defaultWorktreeOf, isBare } from "./bare.js";
import { readPointerFile } from "./pointer-file.js";

/** A working tree: a repository's main one, a linked worktree or a submodule. */
export interface Checkout {
  root: string;
  /** The git directory that all worktrees of one repository share, and so that repository's identity. */
  commonDir: string;
  /** The repository itself lists this folder as a working tree. A .git file alone proves nothing: anyone can write one. */
  isListedByRepo: boolean;
  /** git cannot work in the last two: a bare repository that has no worktree, and a jj workspace without `.git`. */
  kind: "main" | "linked" | "bare" | "jj";
  /** Set when this worktree was found through the folder of its bare repository, such as one with `.bare` in it. */
  bareRoot?: string;
  /** That bare repository has several worktrees, and nothing marks this one as its default. */
  isArbitrary?: boolean;
}

/** The checkout around a path. It reads git's pointer files, one at a time, and runs no git. */
export async function nearestCheckout(path: string): Promise<Checkout | undefined> {
  for (let folder = await realPathSoFar(path); ; folder = dirname(folder)) {
    const checkout = await checkoutAt(folder);
    if (checkout || folder === dirname(folder)) return checkout;
  }
}

/** The folder that a repository is configured by: its checkout, or the folder of its bare repository. */
export function topFolderOf({ root, bareRoot }: Checkout): string {
  return bareRoot ?? root;
}

/** The checkout whose top is this real path. The folder of a bare repository gives its default worktree. */
export async function checkoutAt(root: string): Promise<Checkout | undefined> {
  const dotGit = join(root, ".git");
  const info = await lstat(dotGit).catch(() => undefined);
  if (!info) return jjWorkspaceAt(root);
  const gitDir = info.isDirectory() ? dotGit : await followDotGit(dotGit).catch(() => undefined);
  if (gitDir === undefined) return undefined;
  if (gitDir !== dotGit) {
    const follow = (name: string) => readPointerFile(join(gitDir, name)).catch(() => undefined);
    const commonDir = await follow("commondir");
    if (commonDir) return { root, commonDir, isListedByRepo: (await follow("gitdir")) === dotGit, kind: "linked" };
  }
  // A bare repository has no index, so most checkouts are told apart without reading their config.
  if (!(await exists(join(gitDir, "index"))) && (await isBare(gitDir))) return bareCheckout(root, gitDir);
  return { root, commonDir: gitDir, isListedByRepo: gitDir === dotGit, kind: "main" };
}

export async function bareCheckout(bareRoot: string, gitDir: string): Promise<Checkout> {
  const worktree = await defaultWorktreeOf(gitDir);
  return worktree === undefined
    ? { root: bareRoot, commonDir: gitDir, isListedByRepo: false, kind: "bare" }
    : { ...worktree, commonDir: gitDir, isListedByRepo: true, kind: "linked", bareRoot };
}

async function followDotGit(dotGit: string): Promise<string> {
  return (await stat(dotGit)).isDirectory() ? realpath(dotGit) : readPointerFile(dotGit, "gitdir: ");
}

/** A jj workspace has files of its own, so it must not be taken for a part of the checkout around it. */
async function jjWorkspaceAt(root: string): Promise<Checkout | undefined> {
  const jjDir = join(root, ".jj");
  return (await exists(jjDir)) ? { root, commonDir: jjDir, isListedByRepo: false, kind: "jj" } : undefined;
}

export function exists(path: string): Promise<boolean> {
  return access(path).then(
    () => true,
    () => false,
  );
}

/** Resolves symlinks as far as the path exists, so that the error for a deleted path can name its checkout. */
export async function realPathSoFar(path: string): Promise<string> {
  for (let candidate = path; ; candidate = dirname(candidate)) {
    try {
      return join(await realpath(candidate), relative(candidate, path));
    } catch (error) {
      if (codeOf(error) !== "ENOENT" || candidate === dirname(candidate)) throw error;
    }
  }
}
