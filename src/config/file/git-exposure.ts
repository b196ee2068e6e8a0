// People link their configs into a repository of dotfiles, where a secret is one `git add -A` from being published.
import { spawnSync } from "node:child_process";
import { appendFileSync, type Dirent, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { xdgHome } from "../../state/locations.js";
import { Failure } from "../../util/failure.js";
import { shellWord } from "../../util/wording.js";
import { followLinks } from "./edit.js";

export interface GitExposure {
  /** The top of the checkout. */
  root: string;
  /** The file's real path inside it. */
  path: string;
  isTracked: boolean;
  /** The repository, if it is a bare one that has the home folder as its checkout. */
  gitDir?: string;
}

/** macOS asks the user before a program may look into these, or into what they hold. */
const PRIVATE_FOLDER = /\/(Desktop|Documents|Downloads|Library|Movies|Music|Pictures|\.Trash)$/;

/** Where git would commit a file, which need not exist yet. Undefined if it is ignored, or in no checkout. */
export function gitExposureOf(file: string): GitExposure | undefined {
  const real = realPathOf(followLinks(file));
  return exposureInCheckout(real) ?? exposureInBareDotfiles(real);
}

function exposureInCheckout(real: string): GitExposure | undefined {
  let root = dirname(real);
  for (; !existsSync(join(root, ".git")); root = dirname(root)) if (root === "/") return undefined;
  const path = relative(root, real);
  // A tracked file counts as not ignored, and so does one in a checkout that git cannot read.
  if (git(root, "check-ignore", "--quiet", "--", `./${path}`).status === 0) return undefined;
  return { root, path, isTracked: tracks(root, path) };
}

/** Nothing in the home folder points at such a repository, so it is looked for, also where yadm and vcsh put theirs. */
function exposureInBareDotfiles(real: string): GitExposure | undefined {
  const root = realPathOf(homedir());
  const path = relative(root, real);
  if (path.startsWith("../")) return undefined;
  const [config, data] = [xdgHome("XDG_CONFIG_HOME", ".config"), xdgHome("XDG_DATA_HOME", ".local/share")];
  // A mount that has lost its server would hang whatever touches it, also through a link.
  const mounts = mountPoints();
  const foldersIn = (parent: string) =>
    entriesOf(parent)
      .filter(
        (entry) => entry.isDirectory() || (entry.isSymbolicLink() && parent === root && entry.name.startsWith(".")),
      )
      .map(({ name }) => join(parent, name))
      .filter((folder) => !mounts.includes(folder) && !PRIVATE_FOLDER.test(folder));
  const inHome = foldersIn(root);
  const gitDir = [...inHome, ...[...inHome, data, join(data, "yadm"), join(config, "vcsh/repo.d")].flatMap(foldersIn)]
    .filter((folder) => basename(folder) !== ".git" && ["index", "HEAD"].every((one) => existsSync(join(folder, one))))
    .find((folder) => tracks(root, path, `--git-dir=${folder}`, "--work-tree=."));
  return gitDir === undefined ? undefined : { root, path, isTracked: true, gitDir };
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function mountPoints(): string[] {
  const table = process.platform === "linux" ? readFileSync("/proc/self/mounts", "utf8") : "";
  return table.split("\n").map((line) => line.split(" ")[1]?.replaceAll("\\040", " ") ?? "");
}

function tracks(root: string, path: string, ...options: string[]): boolean {
  return Boolean(git(root, ...options, "--literal-pathspecs", "ls-files", "--", path).stdout);
}

/** Has git ignore a file that is about to hold secrets, in the one list of rules that is never committed itself. */
export function keepOutOfGit(file: string): void {
  const exposure = gitExposureOf(file);
  if (!exposure) return;
  const { root, path, isTracked } = exposure;
  const { status, stdout } = git(root, "rev-parse", "--git-path", "info/exclude");
  if (!isTracked && status === 0) {
    const rules = resolve(root, stdout.trim());
    mkdirSync(dirname(rules), { recursive: true });
    appendFileSync(rules, `\n# repomux keeps secrets here.\n/${path.replace(/[\\*?[ ]/g, "\\$&")}\n`);
    if (!gitExposureOf(file)) return;
  }
  throw new Failure(`Nothing was saved, because git would commit the secrets in ${file}. ${howToHide(exposure)}`);
}

export function howToHide({ root, path, isTracked, gitDir }: GitExposure): string {
  const options = `-C ${shellWord(root)}${gitDir ? ` --git-dir ${shellWord(gitDir)} --work-tree .` : ""}`;
  const untrack = isTracked ? `Run "git ${options} rm --cached ${shellWord(path)}". ` : "";
  return `${untrack}Add /${path} to ${join(root, ".gitignore")}, or set "envFile" to a file outside that repository.`;
}

function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPathOf(dirname(path)), basename(path));
}

function git(root: string, ...args: string[]) {
  // A hook or an alias sets variables that would point git at another repository.
  const env = { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  return spawnSync("git", ["-c", "core.fsmonitor=false", ...args], { cwd: root, env, encoding: "utf8" });
}
