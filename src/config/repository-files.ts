// The few files of a repository that bear on the settings. They are read apart from the config, as a disk may hang.
import { readdir, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { guardedRead } from "../git/guarded-reads.js";
import { readMetadataFile, readPointerFile } from "../git/pointer-file.js";
import { checkRepo } from "../git/repo-check.js";
import { messageOf } from "../util/failure.js";
import { readTextFile } from "../util/text-file.js";
import { type TrustedEntries, trustedEntriesOf } from "./trust-store.js";

/** One of a repository's `serverFiles`, as its main checkout has it. It has neither text nor problem if it is missing. */
export interface ServerFile {
  /** Relative to the checkout. */
  name: string;
  path: string;
  text?: string;
  problem?: string;
  trusted: TrustedEntries;
}

export interface RepositoryFiles {
  serverFiles: ServerFile[];
  /** The variables that the env files of its checkouts mention. */
  variableNames: string[];
}

const TOOL_FILE = /^(\.envrc.*|\.?mise(\.[\w.]+)?\.toml)$/;
/** Before `=` or `:`, or after `export`. */
const ASSIGNED_NAME = /\b\w+(?=["']?[ \t]*[=:])|(?<=\bexport[ \t][\w \t]{0,200})\w+/g;
const DOTENV_FILE = /^\.env(\.(?!example|sample|template|dist).+)?$/;

const readUnlessHung = guardedRead("checks", async (file) => {
  await stat(file).catch(() => {});
  return readTextFile(file)?.text;
});
const listUnlessHung = guardedRead("checks", (folder) => readdir(folder));
const namesUnlessHung = guardedRead(
  "checks",
  async (file) => (await readMetadataFile(file)).match(ASSIGNED_NAME) ?? [],
);
const pointerUnlessHung = guardedRead("checks", readPointerFile);

export async function readServerFiles(repoPath: string, names: string[]): Promise<ServerFile[]> {
  const root = (await checkRepo(repoPath))?.checkout?.root ?? repoPath;
  const read = async (name: string): Promise<ServerFile> => {
    const file = { name, path: join(root, name), trusted: trustedEntriesOf(repoPath, name) };
    return readUnlessHung(file.path).then(
      (text) => ({ ...file, text }),
      (error) => ({ ...file, problem: messageOf(error) }),
    );
  };
  return Promise.all(names.map(read));
}

/** Only direnv and mise know what their files set, and the master runs neither. A name that they mention may be set. */
export async function namesInEnvFiles(repoPath: string, configuredFiles: string[]): Promise<string[]> {
  const roots = await checkoutRootsOf(repoPath);
  const names = new Set<string>();
  const files = roots.flatMap((root) => configuredFiles.map((file) => resolve(root, file)));
  // direnv and mise also load the files of the folder around a checkout.
  for (const folder of new Set([...roots, ...roots.slice(0, 1).map(dirname)]))
    files.push(...(await toolFilesIn(folder)));
  for (const file of files) for (const name of await namesUnlessHung(file).catch(() => [])) names.add(name);
  return [...names].sort();
}

/** The configured checkout, and then each linked worktree. */
export async function checkoutRootsOf(repoPath: string): Promise<string[]> {
  const checkout = (await checkRepo(repoPath))?.checkout;
  return checkout ? [checkout.root, ...(await worktreesOf(checkout.commonDir))] : [];
}

async function toolFilesIn(folder: string): Promise<string[]> {
  const names = await listUnlessHung(folder).catch(() => []);
  if (!names.some((name) => TOOL_FILE.test(name))) return [];
  return names.filter((name) => TOOL_FILE.test(name) || DOTENV_FILE.test(name)).map((name) => join(folder, name));
}

async function worktreesOf(commonDir: string): Promise<string[]> {
  const folder = join(commonDir, "worktrees");
  const rootOf = (name: string) => pointerUnlessHung(join(folder, name, "gitdir")).then(dirname, () => []);
  return (await Promise.all((await listUnlessHung(folder).catch(() => [])).map(rootOf))).flat();
}
