// How the master reads from a repository's disk. Each rejects with `DiskNotAnswering` if that hangs.
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf, Failure } from "../util/failure.js";
import { readTextFile } from "../util/text-file.js";
import { exists, nearestCheckout, realPathSoFar } from "./checkout.js";
import { guardedRead } from "./guarded-reads.js";
import { readMetadataFile } from "./pointer-file.js";
import { recordedWorktrees, worktreeLocks } from "./worktrees.js";

export const checkoutAround = guardedRead("routing", nearestCheckout);
export const resolveLinks = guardedRead("routing", realPathSoFar);
export const pathExists = guardedRead("routing", exists);
export const worktreeLocksOf = guardedRead("routing", worktreeLocks);

/** Whether git knows of a linked worktree or a submodule. */
export const hasLinkedCheckouts = guardedRead("routing", async (commonDir) => {
  const entries = await readdir(commonDir).catch((): string[] => []);
  return entries.includes("worktrees") || entries.includes("modules");
});

export const worktreeRootsOf = guardedRead("checks", async (commonDir) =>
  (await recordedWorktrees(commonDir)).map(({ root }) => root),
);
export const listFolder = guardedRead("checks", (folder) => readdir(folder));
export const readSmallFile = guardedRead("checks", readMetadataFile);
export const creationTimeOf = guardedRead("checks", async (path) => (await stat(path)).birthtimeMs);

/** The text of a file that a person saved. The read blocks, so `stat` first shows that the disk answers. */
export const readSavedFile = guardedRead("checks", async (file) => {
  await stat(file).catch(() => {});
  return readTextFile(file)?.text;
});

const checkoutIfThere = guardedRead("checks", async (path) =>
  (await exists(path)) ? nearestCheckout(path) : undefined,
);

/** Undefined for a checkout that is gone. */
const realRootOf = guardedRead("checks", async (root) => {
  try {
    return dirname(await realpath(join(root, ".git")));
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw new Failure(`the checkout ${root} cannot be read (${codeOf(error)}). Repair it, or remove that worktree.`);
  }
});

/**
 * The configured checkout, and then the main one and each linked worktree, as far as they exist. Any of them may hold a
 * limit, so one that cannot be read makes this reject, unless the caller can do without it.
 */
export async function checkoutRootsOf(repoPath: string, { skipsUnreadable = false } = {}): Promise<string[]> {
  const orSkip = <T>(reading: Promise<T>) => (skipsUnreadable ? reading.catch(() => undefined) : reading);
  const checkout = await orSkip(checkoutIfThere(repoPath));
  if (!checkout) return [];
  const { root, commonDir, kind } = checkout;
  const main = kind === "linked" && basename(commonDir) === ".git" ? [dirname(commonDir)] : [];
  const linked = (await orSkip(worktreeRootsOf(commonDir))) ?? [];
  const others = await Promise.all([...main, ...linked].map((other) => orSkip(realRootOf(other))));
  return [...new Set([root, ...others.filter((other) => other !== undefined)])];
}
