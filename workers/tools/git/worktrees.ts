// `git worktree list` fails whole while one worktree is half made, so each is read by itself from git's files.
import { basename, dirname, join, resolve } from "node:path";
import { checkoutAt, exists, realPathSoFar } from "../../../src/git/checkout.js";
import { readOrEmpty } from "../../../src/git/pointer-file.js";
import { recordedWorktrees } from "../../../src/git/worktrees.js";
import type { CheckoutContext, ToolContext } from "../context.js";
import { git, tryGit } from "./git.js";

export interface Worktree {
  path: string;
  /** The branch, or "detached at" and a commit. Empty if it has neither yet. */
  position: string;
  /** Why git is not to be run there. */
  problem?: "missing" | "not checked out yet";
}

/** What a HEAD file holds where the refs are in a reftable. */
const REFTABLE_HEAD = "ref: refs/heads/.invalid";

/** The repository's working trees other than the call's own checkout, and than those in `otherRepos`. */
export async function listOtherWorktrees(context: ToolContext): Promise<Worktree[]> {
  const commonDir = await findCommonDir(context);
  const linked = await Promise.all(
    (await recordedWorktrees(commonDir)).map((found) => inspectLinked(found, commonDir)),
  );
  if (linked.length === 0) return [];
  const main = await findMainWorktree(context, commonDir);
  const all = [
    ...(main ? [{ path: main, gitDir: commonDir, problem: await missingAt(main, commonDir) }] : []),
    ...linked.sort((a, b) => (a.path < b.path ? -1 : 1)),
  ];
  const others = all.filter(({ path }) => path !== context.checkout && !context.otherRepos.includes(path));
  return Promise.all(
    others.map(async ({ gitDir, ...found }) => ({ ...found, position: await positionOf(context, gitDir) })),
  );
}

export async function findCommonDir(context: CheckoutContext): Promise<string> {
  return resolve(context.checkout, (await git(context, ["rev-parse", "--git-common-dir"])).replace(/\n$/, ""));
}

async function inspectLinked({ root, gitDir }: { root: string; gitDir: string }, commonDir: string) {
  const path = await realPathSoFar(root).catch(() => root);
  const isCheckedOut = await exists(join(gitDir, "index"));
  const problem: Worktree["problem"] = isCheckedOut ? await missingAt(path, commonDir) : "not checked out yet";
  return { path, gitDir, problem };
}

/** The folder that git has recorded may be a checkout of another repository. */
async function missingAt(path: string, commonDir: string): Promise<"missing" | undefined> {
  return (await checkoutAt(path))?.commonDir === (await realPathSoFar(commonDir)) ? undefined : "missing";
}

/** Where the git folder is kept apart from the files, as for a submodule, they are at core.worktree, or unknown. */
async function findMainWorktree(context: CheckoutContext, commonDir: string): Promise<string | undefined> {
  const setting = async (...args: string[]) =>
    (await tryGit(context, [`--git-dir=${commonDir}`, "config", ...args])).stdout.replace(/\n$/, "");
  if (commonDir === join(context.checkout, ".git")) return context.checkout;
  if (basename(commonDir) === ".git")
    return (await setting("--type=bool", "core.bare")) === "true" ? undefined : dirname(commonDir);
  const files = await setting("core.worktree");
  return files ? resolve(commonDir, files) : undefined;
}

async function positionOf(context: CheckoutContext, gitDir: string): Promise<string> {
  let head = await readOrEmpty(join(gitDir, "HEAD"));
  if (head === REFTABLE_HEAD) {
    const ask = async (...args: string[]) =>
      (await tryGit(context, [`--git-dir=${gitDir}`, ...args, "--quiet", "HEAD"])).stdout.trim();
    head = (await ask("symbolic-ref")) || (await ask("rev-parse", "--verify"));
  }
  const branch = /^(?:ref: )?refs\/heads\/(.*)$/.exec(head)?.[1];
  return branch ?? (/^(?!0+$)[0-9a-f]{40,}$/.test(head) ? `detached at ${head.slice(0, 12)}` : "");
}
