import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SETTLE_MS } from "./memory.mjs";
import { repomuxWith, withLaunched } from "./subjects.mjs";

const CLONES = 1000;
/** One-off work after the start is a large share of a short window. */
const MEASURE_MS = 120_000;

/** CPU time does not depend on what else runs, so the builds go side by side. */
export async function measureIdleFolder(builds, home, report) {
  const [template, folder] = [join(home, "clone-template"), join(home, "clones")];
  execFileSync("git", ["init", "--quiet", "--template=", template], { stdio: "ignore" });
  execFileSync("git", ["-C", template, "read-tree", "--empty"], { stdio: "ignore" });
  for (let index = 0; index < CLONES; index++) cpSync(template, join(folder, `clone-${index}`), { recursive: true });
  const measure = async ({ name, cpuMs }) => {
    await sleep(SETTLE_MS);
    const before = cpuMs();
    if (before === undefined) return;
    await sleep(MEASURE_MS);
    report.add("Idle gateway, 1,000 clones in a folder: % of a core", name, (100 * (cpuMs() - before)) / MEASURE_MS);
  };
  const subjectOf = (build) => repomuxWith(join(home, `${build.name}-clones`), build, { repositoryFolders: [folder] });
  await Promise.all(builds.map((build) => withLaunched(subjectOf(build), home, measure)));
}
