// npm run bench [-- calls|starts|memory ...]
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { measureMemory } from "./memory.mjs";
import { Report } from "./report.mjs";
import { measureCalls, measureStarts } from "./speed.mjs";
import { FLOOR, MCP_PROXY, repomux, SUPERGATEWAY } from "./subjects.mjs";

const NAMESPACE = ["--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
const hasOnlyLoopback = Object.values(networkInterfaces())
  .flat()
  .every(({ internal }) => internal);
const isInNamespace = process.env.REPOMUX_BENCH_NAMESPACE === "1" && hasOnlyLoopback;

if (!process.env.REPOMUX_BENCH_NAMESPACE && spawnSync("unshare", [...NAMESPACE, "true"]).status === 0) {
  const env = { ...process.env, REPOMUX_BENCH_NAMESPACE: "1" };
  process.exit(spawnSync("unshare", [...NAMESPACE, ...process.argv], { env, stdio: "inherit" }).status ?? 1);
}
if (!isInNamespace) console.error("There is no loopback-only network namespace here, so supergateway is left out.");

const home = mkdtempSync(join(tmpdir(), "repomux-bench-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));
process.on("SIGINT", () => process.exit(130));

const peers = [MCP_PROXY, ...(isInNamespace ? [SUPERGATEWAY] : []), FLOOR];
const report = new Report(["repomux", ...peers.map(({ name }) => name)]);
const PARTS = {
  calls: () => measureCalls([repomux(home), ...peers], home, report),
  starts: () => measureStarts(peers, home, report),
  memory: () => measureMemory(home, report),
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
for (const part of chosen) {
  if (!PARTS[part]) throw new Error(`There is no part "${part}". There are: ${Object.keys(PARTS).join(", ")}.`);
  console.error(`Measuring ${part}...`);
  await PARTS[part]();
}
console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}\n`);
report.print();
