import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./processes.js";
import { ROOT } from "./sandbox.js";

export const PROBE_SERVER = join(ROOT, "test/fixtures/servers/probe.mjs");

/** A config entry for the probe server. `behaviour` becomes its flags; see that file. */
export function probe(behaviour = {}, entry = {}) {
  const flags = Object.entries(behaviour).map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));
  return { command: process.execPath, args: [PROBE_SERVER, ...flags], ...entry };
}

export function linesOf(file) {
  return existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
}

let gates = 0;

/** Holds a call to the probe's `wait` tool, or a wrapped git, until the test opens it. */
export function gate(box) {
  const file = box.path(`gate-${++gates}`);
  return {
    file,
    reached: (count = 1) => until(() => linesOf(`${file}.reached`).length >= count),
    cancelled: () => until(() => existsSync(`${file}.cancelled`)),
    open: () => box.write(file, ""),
  };
}

/** Environment in which `git log` waits at a gate and then runs the real git. */
export function slowGitEnv(box, { file }) {
  const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  const wait = `echo $$ >> '${file}.reached'; until [ -e '${file}' ]; do sleep 0.05; done`;
  box.write("slow-bin/git", `#!/bin/sh\ncase " $* " in *" log "*) ${wait};; esac\nexec '${git}' "$@"\n`, 0o755);
  return { PATH: `${box.path("slow-bin")}:${box.env.PATH}` };
}
