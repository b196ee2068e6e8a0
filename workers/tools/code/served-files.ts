// Which files the code tools may show: those that neither ripgrep nor git ignores.
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { LRUCache } from "lru-cache";
import { Failure } from "../../../src/util/failure.js";
import type { CheckoutContext, ToolContext } from "../context.js";
import { entriesOf } from "../git/git.js";
import { notServed, quote } from "../paths.js";
import { ignoreFilesIn, readSource, stampOf } from "../source-file.js";
import { listOnDisk } from "./files-on-disk.js";
import { forEachYielding } from "./for-each-yielding.js";
import { hiddenIn, type Ignored, listIgnored } from "./ignored.js";
import { ripgrep } from "./ripgrep.js";

const WALK = ["--hidden", "--no-ignore-parent", "--no-ignore-dot", "--glob=!.git", "--null"];
/** Ripgrep is given "./", since without a path it would search its stdin. Each path in its output then starts so. */
const LEADING_DOT_SLASH = /(?<=^|\0(?:\d+\r?\n)?)\.\//g;

/** A search does not open a larger file. */
export const MAX_OPENED_BYTES = 64 * 1024 * 1024;

/** The paths that ripgrep last listed, by the checkout and the text of its .ignore and .rgignore. */
const lastListed = new LRUCache<string, Set<string>>({ max: 32 });

export interface Walk {
  /** Relative to the checkout and in no order. */
  paths: string[];
  ignored: Ignored;
  hasUnreadable: boolean;
}

/**
 * Runs ripgrep over the checkout, and keeps the served ones of the paths that `pathsIn` finds in its output.
 * `args` must hold no path and no glob that includes files, since ripgrep lets either override the ignore files.
 *
 * Git has the last word on what is ignored. Ripgrep misses some rules: all after a line that is not UTF-8, those
 * that need core.ignoreCase, a submodule's info/exclude, and a core.excludesFile outside the user's main config.
 */
export async function walk(context: ToolContext, args: string[], pathsIn = entriesOf): Promise<Walk> {
  const [{ output, hasUnreadable }, ignored] = await Promise.all([runWalk(context, args), listIgnored(context)]);
  const found = pathsIn(output).filter((path) => !ignored.isForbidden(path));
  const paths = withoutHidden(ignored.entries, found);
  const nested = await findNestedCheckouts(context, paths);
  const hidden = await Promise.all(nested.map((folder) => hiddenIn(context, folder)));
  return { paths: withoutHidden(hidden.flat(), paths), ignored, hasUnreadable };
}

/**
 * Git and the disk are asked every time, and ripgrep only when there is a file that it has not listed before. It knows
 * two things that git has not said: whether a file made since is ignored, and what .ignore names in a nested checkout.
 */
export async function listServed(context: ToolContext): Promise<Walk> {
  const { checkout } = context;
  const ignored = await listIgnored(context);
  const { paths, hasUnreadable } = await listOnDisk(context, ignored);
  const key = [checkout, ...ignoreFilesIn(checkout).map((file) => readSource(checkout, file))].join("\0");
  const before = lastListed.get(key);
  if (before && paths.every((path) => before.has(path))) return { paths, ignored, hasUnreadable };
  const listed = new Set(entriesOf((await runWalk(context, ["--files"])).output));
  lastListed.set(key, listed);
  return { paths: paths.filter((path) => listed.has(path)), ignored, hasUnreadable };
}

/** The served files that are too large for a search to open. */
export async function listOversized(context: ToolContext, ignored: Ignored): Promise<string[]> {
  const oversized = new Set<string>();
  await forEachYielding((await listOnDisk(context, ignored)).paths, (path) => {
    if ((stampOf(`${context.checkout}/${path}`)?.size ?? 0) > MAX_OPENED_BYTES) oversized.add(path);
  });
  return oversized.size > 0 ? (await listServed(context)).paths.filter((path) => oversized.has(path)) : [];
}

/** Fails unless `path`, which comes from `resolveInside`, is a served file. */
export async function requireServed(context: ToolContext, path: string): Promise<void> {
  if (statSync(join(context.checkout, path)).isDirectory())
    throw new Failure(`${quote(path)} is a folder. Name a file; code_symbols outlines a folder.`);
  const { paths } = await walk(context, ["--files", `--max-depth=${path.split("/").length}`]);
  if (!paths.includes(path)) throw notServed(path);
}

async function runWalk(context: ToolContext, args: string[]) {
  // Ripgrep by itself would rank these files above .gitignore, and people put "!node_modules" in them for editors.
  const rules = ignoreFilesIn(context.checkout).map((file) => `--ignore-file=${file}`);
  const { stdout, hasUnreadable } = await ripgrep(context, [...WALK, ...rules, ...args, "--", "./"]);
  return { output: stdout.replace(LEADING_DOT_SLASH, ""), hasUnreadable };
}

function withoutHidden(hidden: Ignored["entries"], paths: string[]): string[] {
  if (hidden.length === 0) return paths;
  const entries = new Set(hidden);
  return paths.filter((written) => {
    const path = written.normalize();
    for (let end = path.indexOf("/") + 1; end > 0; end = path.indexOf("/", end) + 1)
      if (entries.has(path.slice(0, end))) return false;
    return !entries.has(path);
  });
}

async function findNestedCheckouts({ checkout }: CheckoutContext, paths: string[]): Promise<string[]> {
  const folders = new Set(["."]);
  const nested: string[] = [];
  await forEachYielding(paths, (path) => {
    for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) {
      folders.add(folder);
      if (existsSync(`${checkout}/${folder}/.git`)) nested.push(folder);
    }
  });
  return nested;
}
