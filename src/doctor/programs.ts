import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import type { Setup } from "./setup.js";

/** gh may be waiting for a keychain prompt, and git for a hung mount. */
export const ANSWER_MS = 20_000;
/** Where a process with no PATH looks. */
const DEFAULT_PATH = "/usr/bin:/bin";

/** Looks for a command as starting it would, without starting it. */
export function findProgram(command: string, cwd: string, path = DEFAULT_PATH): string | undefined {
  const folders = command.includes("/") ? [""] : path.split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, command)).find(isExecutableFile);
}

export function pathFix({ service }: Setup): string {
  return service
    ? 'Install it, then run "repomux service install" in a shell that finds it, to record that PATH.'
    : "Install it, or add its folder to PATH.";
}

function isExecutableFile(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
