import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Deliberate defects, to show that the harness can fail. Each is a list of edits to compiled files. */
export const BREAKAGES = {
  drain: [
    ["src/supervisor/shutdown.js", "front.whenIdle()", "Promise.resolve()"],
    ["src/system/supervised.js", "if (this.leases === 0)", "if (true)"],
  ],
  "group-kill": [["src/system/process-group.js", "process.kill(-", "process.kill("]],
};

/** `dist` is the run's own copy. */
export function applyBreakage(name, dist) {
  for (const [file, sound, broken] of BREAKAGES[name]) {
    const code = readFileSync(join(dist, file), "utf8");
    if (!code.includes(sound)) throw new Error(`Cannot break the ${name}: ${file} no longer contains ${sound}`);
    writeFileSync(join(dist, file), code.replace(sound, broken));
  }
}
