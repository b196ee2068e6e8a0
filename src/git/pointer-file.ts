import { readFile, realpath, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";

const MAX_METADATA_BYTES = 1024 * 1024;

/** Reads one of git's own small files, such as HEAD. */
export async function readMetadataFile(file: string): Promise<string> {
  const info = await stat(file);
  // Reading a pipe would never end.
  if (!info.isFile() || info.size > MAX_METADATA_BYTES) throw new Error(`${file} is not one of git's files`);
  return (await readFile(file, "utf8")).replace(/\r?\n$/, "");
}

export function readOrEmpty(metadataFile: string): Promise<string> {
  return readMetadataFile(metadataFile).catch(() => "");
}

/** The real path that a file such as `.git` or `commondir` points to. */
export async function readPointerFile(pointerFile: string, prefix = ""): Promise<string> {
  const pointer = await readMetadataFile(pointerFile);
  if (!pointer.startsWith(prefix)) throw new Error(`${pointerFile} is not a pointer file`);
  return realpath(resolve(dirname(pointerFile), pointer.slice(prefix.length)));
}
