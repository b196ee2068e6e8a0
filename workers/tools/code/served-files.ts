// Which files the code tools may show. All three go by one walk, ripgrep's, so they cannot disagree.
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { nearestCheckout } from "../../../src/system/checkout.js";
import { codeOf, Failure } from "../../../src/system/failure.js";
import { type GitContext, pathspec, tryGit } from "../git/git.js";
import { forEachPaced } from "./pace.js";
import { ripgrep } from "./ripgrep.js";
import { stampOf } from "./source-file.js";

const WALK = ["--hidden", "--no-ignore-parent", "--no-ignore-dot", "--glob=!.git", "--null"];

let lastExcludes: string | undefined;

/**
 * Runs ripgrep over the checkout. `args` must hold no path and no glob that includes files, since ripgrep lets
 * either override the ignore files. What it names must then pass `keepServed`.
 */
export async function walk(context: GitContext, args: string[]): Promise<string> {
  // Left to ripgrep, these would outrank .gitignore, and people do put "!.env" in them for their editor.
  const dotFiles = [".ignore", ".rgignore"].filter((name) => stampOf(join(context.checkout, name)));
  const walkWith = (excludes: string | undefined) => {
    const ignoreFiles = excludes ? [...dotFiles, excludes] : dotFiles;
    return ripgrep(context, [...WALK, ...ignoreFiles.map((file) => `--ignore-file=${file}`), ...args]);
  };
  // The setting hardly ever changes, so the walk does not wait for git to confirm it.
  const assumed = lastExcludes;
  const [output, actual] = await Promise.all([walkWith(assumed), findExcludes(context)]);
  lastExcludes = actual;
  return actual === assumed ? output : walkWith(actual);
}

/** Ripgrep looks for this setting in the user's main config file only, not in includes or the repository's. */
async function findExcludes(context: GitContext): Promise<string | undefined> {
  const file = (await tryGit(context, ["config", "--path", "core.excludesFile"])).stdout.replace(/\n$/, "");
  return file && existsSync(resolve(context.checkout, file)) ? file : undefined;
}

/** Leaves out worktrees inside the checkout, which would repeat every result. Submodules stay. */
export async function keepServed({ checkout }: GitContext, walked: string[]): Promise<string[]> {
  const folders = new Set(["."]);
  const nested: string[] = [];
  await forEachPaced(walked, (path) => {
    for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) {
      folders.add(folder);
      if (existsSync(`${checkout}/${folder}/.git`)) nested.push(folder);
    }
  });
  const worktrees: string[] = [];
  for (const folder of nested) {
    const root = join(checkout, folder);
    const found = await nearestCheckout(root);
    if (found?.root === root && found.isVouchedFor && found.commonDir !== join(root, ".git"))
      worktrees.push(`${folder}/`);
  }
  return walked.filter((path) => !worktrees.some((folder) => path.startsWith(folder)));
}

/** Relative to the checkout, in no order. */
export async function listServed(context: GitContext, args: string[] = []): Promise<string[]> {
  return keepServed(context, (await walk(context, ["--files", ...args])).split("\0").slice(0, -1));
}

/** The real path of a file or folder, relative to the checkout, whose root is ".". It may yet be ignored. */
export async function resolveInside(context: GitContext, given: string): Promise<string> {
  if (given.includes("\0")) throw new Failure('"path" holds a NUL character. Remove it.');
  const [, written = "."] = await pathspec(context, given);
  const real = await realpath(join(context.checkout, written)).catch((error) => {
    const problem = ["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "")
      ? "does not exist"
      : `cannot be opened (${codeOf(error)})`;
    throw new Failure(`${quote(given)} ${problem} in ${context.checkout}. Give a path relative to that checkout.`);
  });
  const [, inside = "."] = await pathspec(context, real);
  return inside;
}

export function notServed(path: string): Failure {
  return new Failure(
    `${quote(path)} is not served: it is ignored, in .git or another worktree, or not a regular file. Name another.`,
  );
}

/** For an error message, which must stay short whatever was given. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
}
