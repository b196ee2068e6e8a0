// State that git shows only as files in its directory.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { findIndexLock } from "../../../src/git/index-lock.js";
import type { CheckoutContext } from "../context.js";
import { readBytes } from "../source-file.js";
import { findCommit, tryGit } from "./git.js";

/** The file that each operation keeps in the git folder while it is under way. */
const MARKER_FILES = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-apply/applying": "git am",
  BISECT_LOG: "bisect",
};
/** These markers are refs, so a repository that keeps its refs in a reftable has no files for them. */
const MARKER_REFS = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];

const MAX_POINTER_BYTES = 8192;

/** Reads one of git's one-line files, such as HEAD. Empty if there is none. */
export function readPointer(file: string): string {
  return readBytes(file, MAX_POINTER_BYTES)?.toString() ?? "";
}

export function gitDirOf(checkout: string): string {
  return resolve(checkout, /^gitdir: (.+)/.exec(readPointer(join(checkout, ".git")))?.[1] ?? ".git");
}

/** The file of patterns stays when sparse checkout is turned off, so its absence only saves a run of git. */
export async function isSparseCheckout(context: CheckoutContext): Promise<boolean> {
  if (!existsSync(join(gitDirOf(context.checkout), "info/sparse-checkout"))) return false;
  return (await tryGit(context, ["config", "--type=bool", "core.sparseCheckout"])).stdout.trim() === "true";
}

/** Names the merge, rebase or other operation that is under way. Empty if there is none. */
export async function describeOperation(context: CheckoutContext): Promise<string> {
  const gitDir = gitDirOf(context.checkout);
  const read = (name: string) => readPointer(join(gitDir, name)).trim();
  for (const [folder, step, steps] of [
    ["rebase-merge", "msgnum", "end"],
    ["rebase-apply", "next", "last"],
  ]) {
    const branch = read(`${folder}/head-name`).replace(/^refs\/heads\//, "");
    if (!branch) continue;
    const progress = `step ${read(`${folder}/${step}`)} of ${read(`${folder}/${steps}`)}`;
    return `rebase of ${branch} onto ${read(`${folder}/onto`).slice(0, 12)}, ${progress}`;
  }
  const hasReftable = existsSync(join(gitDir, "reftable"));
  const operations: string[] = [];
  for (const [marker, operation] of Object.entries(MARKER_FILES)) {
    const isRef = hasReftable && MARKER_REFS.includes(marker);
    if (isRef ? await findCommit(context, marker) : existsSync(join(gitDir, marker))) operations.push(operation);
  }
  return operations.join(", ");
}

export async function describeLock({ checkout }: CheckoutContext): Promise<string> {
  const lock = await findIndexLock(gitDirOf(checkout));
  if (!lock) return "";
  return lock.isStale
    ? `Stale lock: ${lock.path}, there since ${lock.since}, blocks every write. If no git command is running, delete it.`
    : `Lock: ${lock.path} is fresh, so a git command is probably running.`;
}
