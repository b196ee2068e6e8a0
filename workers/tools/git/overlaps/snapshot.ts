// A worktree as it is on disk, as a commit in the scratch folder.
import { randomUUID } from "node:crypto";
import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { plural } from "../../../../src/util/wording.js";
import type { CheckoutContext } from "../../context.js";
import { entriesOf, git, parseEntries, type TreeEntry } from "../git.js";
import { describeOperation, isSparseCheckout } from "../git-dir.js";
import type { Scratch } from "./scratch.js";

export interface Snapshot {
  head: string;
  /** A child of `head` with what is not committed yet, or `head` itself. */
  commit: string;
  uncommitted: Set<string>;
  /** What it leaves out. */
  gap?: string;
}

const STATUS = [
  "status",
  "--porcelain=v2",
  "-z",
  "--branch",
  "--no-ahead-behind",
  "--no-renames",
  "--untracked-files=all",
  "--ignore-submodules=dirty",
];
/** A file that is staged as it is, any other changed one, one in conflict, whose second stage is HEAD's, and an untracked one. */
const STATUS_ENTRIES = [
  /^1 .\. \S+ \d+ (?<modeOnDisk>\d+) \d+ \w+ (?<stagedId>\w+) (?<path>.*)/s,
  /^1 \S+ \S+ (?<mode>\d+) \d+ (?<modeOnDisk>\d+) (?<id>\w+) \w+ (?<path>.*)/s,
  /^u \S+ \S+ \d+ (?<mode>\d+) \d+ (?<modeOnDisk>\d+) \w+ (?<id>\w+) \w+ (?<path>.*)/s,
  /^\? (?<path>.*)/s,
];
const NO_FILE = "000000";
/** Each file is hashed and copied, and a worktree may hold a data set that nobody has ignored. */
const MAX_FILES = 5000;
const MAX_BYTES = 128 * 1024 * 1024;
/** The first two would write beside the real index, or leave files out. */
const PLAIN_INDEX = [
  "core.splitIndex=false",
  "core.sparseCheckout=false",
  "core.safecrlf=false",
  "core.looseCompression=0",
];
const LIST_ATTRIBUTES = ["ls-files", "-z", "--stage", "--cached", "--ignored", "--exclude=.gitattributes"];
const PLAIN_IMPORT = ["fastimport.unpackLimit=0", "core.fsync=none", "core.ignoreCase=false"];

/** Undefined before the first commit. */
export async function takeSnapshot(context: CheckoutContext, scratch: Scratch): Promise<Snapshot | undefined> {
  const { head, removed, staged, written, inHead } = await readStatus(context);
  if (!head) return undefined;
  const taken = await withinLimits(context, written);
  const leftOut = written.length - taken.length;
  const operation = await describeOperation(context);
  const gaps = [
    operation && `whatever is still to come of its ${operation}`,
    leftOut > 0 && `${plural(leftOut, "uncommitted file")} left out, as too large, too many or unreadable`,
  ];
  const gap = gaps.filter(Boolean).join("; ") || undefined;
  const uncommitted = new Set([...removed, ...staged.map(({ path }) => path), ...taken]);
  if (uncommitted.size === 0) return { head, commit: head, uncommitted, gap };

  const entries = staged.concat(taken.length > 0 ? await storeFiles(context, scratch, taken, inHead) : []);
  // Unlike read-tree and write-tree, this opens only the folders that have changed.
  const script = [
    // Two worktrees with the same changes must not write the same pack: the second would fail on its .keep file.
    ...["commit snapshot", "mark :1", `committer repomux <${randomUUID()}> now`, "data 0", `from ${head}`],
    ...[...uncommitted].map((path) => `D ${quoted(path)}`),
    ...entries.map(({ mode, id, path }) => `M ${mode} ${id} ${quoted(path)}`),
    // The reset leaves no ref, on which the worktrees would collide.
    ...["", "get-mark :1", "reset snapshot", ""],
  ];
  const options = { input: script.join("\n"), settings: PLAIN_IMPORT };
  const commit = (await git(scratch.apart(context), ["fast-import", "--quiet", "--date-format=now"], options)).trim();
  return { head, commit, uncommitted, gap };
}

/** Stores files as `git add` would, which needs the repository's config, and their old modes and line endings. */
async function storeFiles(context: CheckoutContext, scratch: Scratch, paths: string[], inHead: string[]) {
  const withIndex = { ...context, gitEnv: scratch.newIndex() };
  const update = (options: string[], lines: string[]) =>
    git(withIndex, ["update-index", "-z", ...options], {
      input: `${lines.join("\0")}\0`,
      settings: [...PLAIN_INDEX, `lfs.storage=${scratch.lfsStorage}`],
    });
  // Git takes a .gitattributes that is not on disk from the index.
  const attributes = (await isSparseCheckout(context)) ? entriesOf(await git(context, LIST_ATTRIBUTES)) : [];
  const known = [...attributes, ...inHead];
  if (known.length > 0) await update(["--index-info"], known);
  await update(["--add", "--remove", "--replace", "--stdin"], paths);
  const stored = new Set(paths);
  return parseEntries(await git(withIndex, ["ls-files", "-z", "--stage"])).filter(({ path }) => stored.has(path));
}

/** https://git-scm.com/docs/git-fast-import#_filemodify */
function quoted(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

async function readStatus(context: CheckoutContext) {
  const removed: string[] = [];
  const staged: TreeEntry[] = [];
  const written: string[] = [];
  /** What HEAD has of the written files, as lines for `update-index --index-info`. */
  const inHead: string[] = [];
  const entries = entriesOf(await git(context, STATUS));
  for (const entry of entries) {
    const fields = STATUS_ENTRIES.map((form) => form.exec(entry)?.groups).find(Boolean);
    const { path, mode = NO_FILE, id, modeOnDisk = "", stagedId } = fields ?? {};
    // Git lists a nested repository or worktree as a folder.
    if (!path || path.endsWith("/")) continue;
    if (modeOnDisk === NO_FILE) removed.push(path);
    else if (stagedId) staged.push({ mode: modeOnDisk, id: stagedId, path });
    else {
      written.push(path);
      if (mode !== NO_FILE) inHead.push(`${mode} ${id}\t${path}`);
    }
  }
  return { head: /^# branch\.oid (\w+)$/.exec(entries[0] ?? "")?.[1], removed, staged, written, inHead };
}

/** Git lists tracked files first, so those are the last to be left out. */
async function withinLimits({ checkout }: CheckoutContext, paths: string[]): Promise<string[]> {
  const infos = await Promise.all(
    paths.slice(0, MAX_FILES).map((path) => lstat(join(checkout, path)).catch(() => undefined)),
  );
  let room = MAX_BYTES;
  return paths.filter((_, index) => {
    const size = infos[index]?.size ?? Infinity;
    if (size > room) return false;
    room -= size;
    return true;
  });
}
