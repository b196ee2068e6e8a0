// Reading past commits, under the rules that hold for files on disk: what is ignored now is not served from history.
import { relative } from "node:path";
import { Failure } from "../../../src/util/failure.js";
import type { ToolContext } from "../context.js";
import { checkedText, MAX_FILE_BYTES, tooLarge } from "../file-lines.js";
import { notServed, quote } from "../paths.js";
import { secretsFileIn } from "../secrets-file.js";
import { ignoreFilesIn } from "../source-file.js";
import { entriesOf, git } from "./git.js";
import { notesOnSubmodule } from "./submodules.js";

/** Those files of the index or of `tree` that are ignored, lie in another configured repository or hold our secrets. */
export async function listHidden(context: ToolContext, tree: string, path = "."): Promise<string[]> {
  const { checkout, otherRepos } = context;
  const rules = [
    ...ignoreFilesIn(checkout).map((name) => `--exclude-from=${name}`),
    ...otherRepos.map((root) => `--exclude=/${relative(checkout, root).replace(/[\\*?[]/g, "\\$&")}/`),
    "--exclude-standard",
  ];
  const command = ["ls-files", "-z", "--cached", "--ignored", ...rules, `--with-tree=${tree}`, "--", path];
  return [...entriesOf(await git(context, command)), ...(await secretsFileIn(context))];
}

export async function refuseHidden(context: ToolContext, commit: string, path: string): Promise<void> {
  if ((await listHidden(context, commit, path)).includes(path)) throw notServed(path);
}

/** A text file as it was in a commit. `path` is relative to the checkout. */
export async function readFileAt(context: ToolContext, commit: string, path: string, tool: string): Promise<Buffer> {
  const [entry] = await Promise.all([
    git(context, ["ls-tree", "--long", commit, "--", path]),
    refuseHidden(context, commit, path),
  ]);
  const [, type, blob = "", size] = entry.split(/\s+/);
  if (!type) {
    const [advice = 'git_log with this "path" shows its earlier names.'] = await notesOnSubmodule(context, path);
    throw new Failure(`${quote(path)} does not exist in commit ${commit.slice(0, 12)}. ${advice}`);
  }
  if (type !== "blob" || path === ".") throw new Failure(`${quote(path)} is a folder or submodule. Name a file.`);
  if (Number(size) > MAX_FILE_BYTES) throw tooLarge(path, Number(size), MAX_FILE_BYTES, tool);
  // Latin-1 maps each byte to one character, so the file's own bytes come back.
  return checkedText(
    path,
    Buffer.from(await git(context, ["cat-file", "blob", blob], { encoding: "latin1" }), "latin1"),
  );
}

/** Whether a commit that git shows without parents has some that a shallow clone left out. */
export async function lacksParents(context: ToolContext, commit: string): Promise<boolean> {
  return /^tree \w+\nparent /.test(await git(context, ["cat-file", "commit", commit]));
}
