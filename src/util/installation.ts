import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** A path in the installed package, given from its root. This file runs from dist/src/util. */
export function packagePath(path: string): string {
  return fileURLToPath(new URL(`../../../${path}`, import.meta.url));
}

const manifest = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));

export const VERSION: string = manifest.version;

/** The folders that the package consists of. */
export const PACKAGE_FILES: string[] = manifest.files;

/** How repomux introduces itself to a server. */
export const CLIENT_INFO = { name: "repomux", version: VERSION };
