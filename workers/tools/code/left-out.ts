// The parts of a project that a walk of the checkout passes over without a word, so that an answer can name them.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { CheckoutContext, ToolContext } from "../context.js";
import { entriesOf, tryGit } from "../git/git.js";
import { isSparseCheckout } from "../git/git-dir.js";
import { listSubmodules } from "../git/submodules.js";
import { isPlainFile } from "../source-file.js";
import { forEachYielding } from "./for-each-yielding.js";
import type { Ignored } from "./ignored.js";
import { forIgnoredFiles, optionsOf, type Pattern } from "./pattern.js";
import { ripgrep } from "./ripgrep.js";
import { listOversized } from "./served-files.js";
import type { SkippedFiles } from "./wording.js";

interface Search {
  pattern?: Pattern;
  isWanted(path: string): boolean;
  ignored: Ignored;
  /** Nothing was found. Only then is it worth the time to look for every file that was left out. */
  isEmpty: boolean;
}

const PATHS_IN_ONE_COMMAND = 1000;
const LIST_TRACKED_BUT_IGNORED = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];

export async function noteLeftOut(context: ToolContext, search: Search, skipped: SkippedFiles): Promise<void> {
  const { pattern, isWanted, ignored, isEmpty } = search;
  const { isForbidden } = ignored;
  const [submodules, isSparse, oversized] = await Promise.all([
    listAllSubmodules(context, ""),
    isSparseCheckout(context),
    isEmpty ? listOversized(context, ignored) : [],
  ]);
  skipped.isSparse = isSparse;
  for (const path of oversized.filter(isWanted)) skipped.addUnsearched("huge", path);
  let { tracked } = ignored;
  for (const folder of submodules.filter((path) => !isForbidden(path))) {
    const entries = await readdir(join(context.checkout, folder)).catch(() => undefined);
    if (entries?.length === 0) skipped.addUnsearched("submodule that is not checked out", folder);
    else if (ignored.tracked.includes(folder)) skipped.addUnsearched("tracked but ignored", folder);
    else if (isEmpty && entries?.includes(".git")) tracked = tracked.concat(await listIgnoredIn(context, folder));
  }

  const files: string[] = [];
  await forEachYielding(tracked, (path) => {
    // Ripgrep follows a symlink in a path that it is given, and would wait on a pipe.
    if (isWanted(path) && !isForbidden(path) && isPlainFile(join(context.checkout, path))) files.push(path);
  });
  const word = pattern && forIgnoredFiles(pattern);
  for (const path of word ? await matchingAmong(context, word, files) : []) skipped.add("tracked but ignored", path);
  if (isEmpty && !pattern?.isWord) for (const path of files) skipped.addUnsearched("tracked but ignored", path);
}

async function listAllSubmodules(context: CheckoutContext, folder: string): Promise<string[]> {
  const own = (await listSubmodules({ ...context, checkout: join(context.checkout, folder) })).map((path) =>
    join(folder, path),
  );
  return [...own, ...(await Promise.all(own.map((path) => listAllSubmodules(context, path)))).flat()];
}

async function listIgnoredIn(context: CheckoutContext, folder: string): Promise<string[]> {
  const { stdout } = await tryGit({ ...context, checkout: join(context.checkout, folder) }, LIST_TRACKED_BUT_IGNORED);
  return entriesOf(stdout).map((path) => `${folder}/${path}`);
}

async function matchingAmong(context: CheckoutContext, pattern: Pattern, paths: string[]): Promise<string[]> {
  const matching: string[] = [];
  for (let start = 0; start < paths.length; start += PATHS_IN_ONE_COMMAND) {
    const some = paths.slice(start, start + PATHS_IN_ONE_COMMAND).map((path) => `./${path}`);
    const { stdout } = await ripgrep(context, ["--files-with-matches", "--null", ...optionsOf(pattern), "--", ...some]);
    matching.push(...entriesOf(stdout).map((path) => path.slice("./".length)));
  }
  return matching;
}
