// Removes what tsc built from sources that are gone. Emptying dist first would break a gateway that runs from it.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

for (const path of readdirSync(join(root, "dist"), { recursive: true })) {
  const hasSource = [path, path.replace(/\.js$/, ".ts")].some((source) => existsSync(join(root, source)));
  if (!hasSource) rmSync(join(root, "dist", path), { recursive: true, force: true });
}
