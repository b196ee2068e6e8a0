import { Failure } from "../../../src/util/failure.js";
import type { CommandResult } from "../../../src/util/run-command.js";
import { shellWord } from "../../../src/util/wording.js";
import type { CheckoutContext, ToolContext } from "../context.js";
import { quote } from "../paths.js";
import { type GitOptions, tryGit } from "./runner.js";

export { tryGit };

/** Git's output, or a failure in git's own words. With `maxBytes`, the output may stop soon after that many. */
export async function git(context: CheckoutContext, args: string[], options: GitOptions = {}): Promise<string> {
  const result = await tryGit(context, args, options);
  const subcommand = args.find((arg) => !arg.startsWith("-"));
  if (result.isTruncated && options.maxBytes === undefined)
    throw new Failure(`git ${subcommand} wrote more than can be held. Narrow the call.`);
  if (!hasFailed(result)) return result.stdout;
  const cause = result.stderr || `exit code ${result.code}`;
  throw new Failure(`git ${subcommand} failed in ${context.checkout}: ${cause}${await partialCloneAdvice(context)}`);
}

export function hasFailed({ code, isTruncated }: CommandResult): boolean {
  return code !== 0 && !isTruncated;
}

/** The remote from which a partial clone gets what it lacks. Undefined in a full clone. */
export async function findPromisor(context: CheckoutContext): Promise<string | undefined> {
  const keys = "^(remote\\..*\\.promisor|extensions\\.partialclone)$";
  const { stdout } = await tryGit(context, ["config", "--get-regexp", keys]);
  const [, marked, named] = /^remote\.(.*)\.promisor true$|^extensions\.partialclone (.*)$/m.exec(stdout) ?? [];
  return marked ?? named;
}

/** A line to add when git has failed. Git has no exit code for an object that it was not allowed to fetch. */
export async function partialCloneAdvice(context: CheckoutContext): Promise<string> {
  const remote = await findPromisor(context);
  if (!remote) return "";
  const why = context.repo.isDiscovered ? ", and nothing is fetched in a repository that was only discovered" : "";
  return `\nThis partial clone may lack the files' contents${why}. \`git fetch --refetch --no-filter ${shellWord(remote)}\` gets them all.`;
}

export async function isShallow(context: CheckoutContext): Promise<boolean> {
  return (await git(context, ["rev-parse", "--is-shallow-repository"])).trim() === "true";
}

/** The full id of the commit that a ref names. */
export async function findCommit(context: CheckoutContext, ref: string): Promise<string | undefined> {
  const { code, stdout } = await tryGit(context, ["rev-parse", "--verify", "--quiet", `${checkedRef(ref)}^{commit}`]);
  // For a negated ref such as ^main, git succeeds and prints the id after a caret.
  return code === 0 && !stdout.startsWith("^") ? stdout.trim() : undefined;
}

export async function requireCommit(context: CheckoutContext, ref: string): Promise<string> {
  const commit = await findCommit(context, ref);
  if (commit) return commit;
  throw new Failure(
    `${quote(ref)} is not a branch, tag or commit in ${context.checkout}. Try "origin/main", or fetch it.`,
  );
}

export interface Head {
  /** Undefined when HEAD is detached. */
  branch?: string;
  /** Undefined before the first commit. */
  commit?: string;
}

export async function readHead(context: CheckoutContext): Promise<Head> {
  const [branch, commit] = await Promise.all([
    tryGit(context, ["symbolic-ref", "--quiet", "HEAD"]),
    findCommit(context, "HEAD"),
  ]);
  if (branch.code !== 0 && !commit) throw new Failure(`git cannot read ${context.checkout}: ${branch.stderr}`);
  return { branch: branch.stdout.trim().replace(/^refs\/heads\//, "") || undefined, commit };
}

/** The first line of every built-in answer: which checkout and branch it read. */
export function heading({ repo, checkout }: ToolContext, { branch, commit }: Head): string {
  return `${repo.name}: ${checkout} ${branch ? `on branch ${branch}` : `with HEAD detached at ${commit?.slice(0, 12)}`}`;
}

/** Refuses a ref that starts with a dash, which git would take for an option. */
export function checkedRef(ref: string): string {
  if (ref.startsWith("-")) throw new Failure('A ref cannot start with "-". Name a branch, tag or commit.');
  return ref;
}

/** Splits output in which each entry ends with a NUL. */
export function entriesOf(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

export interface TreeEntry {
  mode: string;
  id: string;
  path: string;
}

/** Reads the output of `ls-tree -z` or `ls-files -z --stage`. */
export function parseEntries(output: string): TreeEntry[] {
  return entriesOf(output).map((entry) => {
    const [, mode = "", id = "", path = ""] = /^(\d+) (?:\w+ )?(\w{40,})(?: \d)?\t(.*)/s.exec(entry) ?? [];
    return { mode, id, path };
  });
}
