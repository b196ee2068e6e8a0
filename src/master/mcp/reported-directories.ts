// How clients say where they work.

import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import { type Fields, fieldsOf, isText, metaOf } from "../../protocol/messages.js";
import { ELSEWHERE } from "../context/request-context.js";

export const ROOTS_REQUEST = { method: "roots/list" };

/** Each directory costs a few file system calls on every call that needs it. */
const MAX_DIRECTORIES = 64;
const MAX_PATH_LENGTH = 4096;
/** What no encoded path holds. */
const UNENCODED = /[#?]|%(?![\da-f]{2})/i;

/** The folders in an answer to `roots/list`. Roots that are no local folder are left out, and so may leave `ELSEWHERE`. */
export function directoriesInRoots(answer: unknown): string[] {
  const { roots } = fieldsOf(answer);
  if (!Array.isArray(roots)) return [ELSEWHERE];
  const paths = usablePaths(roots.slice(0, MAX_DIRECTORIES).map((root) => pathOfRoot(fieldsOf(root).uri)));
  return paths.length === 0 && roots.length > 0 ? [ELSEWHERE] : paths;
}

/** Codex has no roots, and names its workspaces in each call's `_meta` instead. */
export function directoriesInMeta(params: Fields | undefined): string[] {
  const { workspaces } = fieldsOf(metaOf(params)["x-codex-turn-metadata"]);
  return usablePaths(Object.keys(fieldsOf(workspaces)).slice(0, MAX_DIRECTORIES));
}

function pathOfRoot(uri: unknown): string {
  if (!isText(uri)) return "";
  // Cursor sends bare paths.
  if (isAbsolute(uri)) return uri;
  // Some clients put "file://" before a path without encoding it. Read as a URL, "api#2" would be the folder "api".
  if (uri.startsWith("file:///") && UNENCODED.test(uri)) return uri.slice("file://".length);
  try {
    return fileURLToPath(uri);
  } catch {
    return "";
  }
}

function usablePaths(paths: string[]): string[] {
  return paths.filter((path) => isAbsolute(path) && path.length <= MAX_PATH_LENGTH);
}
