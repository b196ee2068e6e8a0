import { existsSync, realpathSync } from "node:fs";

/** Whether `path` is the folder or lies in it. Both are absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return folder === "/" || `${path}/`.startsWith(`${folder}/`);
}

/** Whether two paths lead to one file or folder that exists. */
export function isSameFile(a: string, b: string): boolean {
  return existsSync(a) && existsSync(b) && realpathSync(a) === realpathSync(b);
}
