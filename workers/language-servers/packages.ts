// A server reads a project's packages once, and no file event tells it of an ignored folder.
import { lstatSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";

/** A text that changes when a package is installed into one of the checkout's `ignored` folders, or removed. */
export function describePackages(language: string, checkout: string, ignored: string[]): string {
  const packagesIn = { typescript: nodePackagesIn, python: pythonPackagesIn }[language];
  return packagesIn ? ignored.flatMap((path) => packagesIn(join(checkout, path))).join("\n") : "";
}

function nodePackagesIn(folder: string): string[] {
  if (basename(folder) !== "node_modules") return [];
  // Build tools keep their caches in dot folders.
  const packages = namesIn(folder).filter((name) => !name.startsWith("."));
  return packages.map((name) => `${name} ${lstatSync(join(folder, name), { throwIfNoEntry: false })?.ctimeMs}`);
}

function pythonPackagesIn(folder: string): string[] {
  const names = namesIn(join(folder, "lib")).flatMap((python) => namesIn(join(folder, "lib", python, "site-packages")));
  return names.filter((name) => name.endsWith(".dist-info"));
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
