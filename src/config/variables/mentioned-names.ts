import { dirname, join } from "node:path";
import { checkoutRootsOf, listFolder, readSavedFile, readSmallFile } from "../../git/repo-reads.js";
import { resolveUserPath } from "../../state/locations.js";

const TOOL_FILE = /^(\.envrc.*|\.?mise(\.[\w.]+)?\.toml)$/;
/** Before `=` or `:`, or after `export`. */
const ASSIGNED_NAME = /\b\w+(?=["']?[ \t]*[=:])|(?<=\bexport[ \t][\w \t]{0,200})\w+/g;
const DOTENV_FILE = /^\.env(\.(?!example|sample|template|dist).+)?$/;
/** The path after a shell's `source` or `.`, direnv's `source_env` or `dotenv`, or mise's `_.file` or `_.source`. */
const LOADED_PATH = /(?<![\w.])(?:source\w*|dotenv\w*|_\.file|_\.source|\.)[ \t=]+["'[]*(?:\$\{?PWD\}?\/)?([\w.~/-]+)/g;
const MAX_FILES_PER_FOLDER = 64;

/** Only direnv and mise know what their files set, and the master runs neither. A name that they mention may be set. */
export async function namesInEnvFiles(repoPath: string, configuredFiles: string[]): Promise<string[]> {
  const roots = await checkoutRootsOf(repoPath, { skipsUnreadable: true });
  const names = new Set<string>();
  const addNames = async (reading: Promise<string | undefined>) => {
    const text = (await reading.catch(() => "")) ?? "";
    for (const name of text.match(ASSIGNED_NAME) ?? []) names.add(name);
    return text;
  };
  for (const root of roots)
    for (const file of configuredFiles) await addNames(readSavedFile(resolveUserPath(file, root)));
  // direnv and mise also load the files of the folder around a checkout.
  for (const folder of new Set([...roots, ...roots.slice(0, 1).map(dirname)])) {
    const files = new Set(await toolFilesIn(folder));
    for (const file of files)
      for (const [, path = ""] of (await addNames(readSmallFile(file))).matchAll(LOADED_PATH))
        if (files.size < MAX_FILES_PER_FOLDER) for (const loaded of meaningsOf(path, file, folder)) files.add(loaded);
  }
  return [...names].sort();
}

/** `source` stays in the folder where `source_env` enters that of its file, and the latter also takes a folder. */
function meaningsOf(path: string, loadedBy: string, folder: string): string[] {
  const paths = [folder, dirname(loadedBy)].map((from) => resolveUserPath(path, from));
  return paths.flatMap((loaded) => [loaded, join(loaded, ".envrc")]);
}

async function toolFilesIn(folder: string): Promise<string[]> {
  const names = await listFolder(folder).catch(() => []);
  if (!names.some((name) => TOOL_FILE.test(name))) return [];
  return names.filter((name) => TOOL_FILE.test(name) || DOTENV_FILE.test(name)).map((name) => join(folder, name));
}
