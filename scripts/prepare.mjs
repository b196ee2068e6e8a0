// Readies a checkout for the build when npm packs or installs it. npm runs this twice for a git URL.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = realpathSync(fileURLToPath(new URL("..", import.meta.url)));

if (root.includes("/_cacache/tmp/")) undoGlobalLink();
if (!existsSync(join(root, "node_modules/typescript"))) installBuildTools();

/**
 * npm prepares its temporary clone of a git URL with a nested "npm install", which inherits --global. That one installs
 * no dependency, and replaces the folder that the outer install is about to fill with a link to the clone.
 *
 * Nothing is lost with that folder, because package.json has "bundleDependencies": npm unpacks such a package first
 * and alone, and would otherwise be writing its dependencies there meanwhile. The one named is a dev dependency,
 * which npm never packs.
 */
function undoGlobalLink() {
  const { npm_config_global_prefix: prefix = "", npm_package_name: name = "" } = process.env;
  const installed = join(prefix, "lib/node_modules", name);
  if (!existsSync(installed) || realpathSync(installed) !== root) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

/** The flags override what the npm that runs this script has put in the environment. */
function installBuildTools() {
  const here = [`--prefix=${root}`, "--global=false", "--location=project", "--dry-run=false"];
  const args = ["ci", ...here, "--include=dev", "--include=optional", "--ignore-scripts", "--no-audit", "--no-fund"];
  // On stdout, "npm pack" prints only the tarball's name.
  const { status, error } = spawnSync("npm", args, { stdio: ["ignore", process.stderr, process.stderr] });
  if (status === 0) return;
  console.error(`repomux cannot be built, since "npm ci" failed in ${root}${error ? `: ${error.message}` : "."}`);
  process.exit(1);
}
