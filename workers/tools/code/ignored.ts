// What the code tools must not show, by git's word and by ours.
import { join, relative } from "node:path";
import { nearestCheckout } from "../../../src/git/checkout.js";
import type { ToolContext } from "../context.js";
import { entriesOf, git, tryGit } from "../git/git.js";
import { secretsFileIn } from "../secrets-file.js";
import { ignoreFilesIn } from "../source-file.js";

const LIST_IGNORED = ["ls-files", "-z", "--cached", "--others", "--ignored", "--directory"];
/** With `-t`, this stands before an untracked path, and another letter and a space before a tracked one. */
const UNTRACKED = "? ";

export interface Ignored {
  /** A folder ends with a slash. They are normalized, since git on macOS composes accents that the disk may keep apart. */
  entries: string[];
  /** These are not served, but an answer says so, since they are part of the project. */
  tracked: string[];
  isForbidden(path: string): boolean;
}

/** It says nothing of the files in a nested checkout. */
export async function listIgnored(context: ToolContext): Promise<Ignored> {
  const rules = [...ignoreFilesIn(context.checkout).map((file) => `--exclude-from=${file}`), "--exclude-standard"];
  const [output, isForbidden] = await Promise.all([
    git(context, [...LIST_IGNORED, "-t", ...rules]),
    forbiddenIn(context),
  ]);
  const tagged = entriesOf(output);
  const untag = (entry: string) => entry.slice(UNTRACKED.length);
  const tracked = tagged.filter((entry) => !entry.startsWith(UNTRACKED)).map(untag);
  const entries = tagged.map((entry) => untag(entry).normalize());
  return { entries, tracked: tracked.filter((path) => !isForbidden(path)), isForbidden };
}

/**
 * What to hide in a nested checkout. A worktree is hidden whole, since it would repeat every result.
 * In a submodule or clone, only what its own git ignores is hidden.
 */
export async function hiddenIn(context: ToolContext, folder: string): Promise<Ignored["entries"]> {
  const root = join(context.checkout, folder);
  const found = await nearestCheckout(root);
  if (found?.root === root && found.isListedByRepo && found.commonDir !== join(root, ".git"))
    return [`${folder}/`.normalize()];
  // A .git that git cannot read, as in a test fixture, makes no repository and must not fail the search.
  const { stdout } = await tryGit({ ...context, checkout: root }, [...LIST_IGNORED, "--exclude-standard"]);
  return entriesOf(stdout).map((entry) => `${folder}/${entry}`.normalize());
}

/** Tells the paths that an answer must not even count: the secrets file, and those of another configured repository. */
export async function forbiddenIn(context: ToolContext): Promise<(path: string) => boolean> {
  const others = context.otherRepos.map((root) => relative(context.checkout, root));
  const roots = [...(await secretsFileIn(context)), ...others].map((root) => `${root.normalize()}/`);
  return (path) => roots.some((root) => `${path.normalize()}/`.startsWith(root));
}
