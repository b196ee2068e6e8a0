import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** The folders that the system searches when PATH is not set. */
const DEFAULT_PATH = "/usr/bin:/bin";

/** The file that running `command` would start, or undefined if there is none. */
export function findProgram(command: string, cwd: string, path?: string): string | undefined {
  return placesOfProgram(command, cwd, path).find(isExecutableFile);
}

/** Where the system looks for `command`, in order. */
export function placesOfProgram(command: string, cwd: string, path = DEFAULT_PATH): string[] {
  const folders = command.includes("/") ? [""] : path.split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, command));
}

function isExecutableFile(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
