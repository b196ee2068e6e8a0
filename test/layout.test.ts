import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/sandbox.js";

const LAYERS = [
  "cli",
  "doctor",
  "stdio",
  "service",
  "dashboard",
  "gateway",
  "supervisor",
  "config",
  "protocol",
  "system",
];

function isAllowed(file, target) {
  const [[root, from], [targetRoot, to]] = [file.split("/"), target.split("/")];
  if (targetRoot === "workers") return root === "workers" || file === "src/cli/failures.ts";
  return LAYERS.indexOf(to) >= LAYERS.indexOf(root === "workers" ? "config" : from);
}

test("imports point one way, and respect the process boundary", () => {
  const files = ["src", "workers"].flatMap((root) =>
    readdirSync(join(ROOT, root), { recursive: true }).map((file) => join(root, file)),
  );
  const imports = files
    .filter((file) => file.endsWith(".ts"))
    .flatMap((file) =>
      [...readFileSync(join(ROOT, file), "utf8").matchAll(/(?:from |import\()"(\.\.\/[^"]+)"/g)].map(([, path]) => [
        file,
        relative(".", join(dirname(file), path)),
      ]),
    );
  expect(imports.length).toBeGreaterThan(100);
  expect(imports.filter(([file, target]) => !isAllowed(file, target))).toEqual([]);
});
