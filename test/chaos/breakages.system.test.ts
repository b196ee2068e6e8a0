import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, sandbox } from "../support/sandbox.js";

test.each([
  { part: "drain", fault: "stop-master", red: /^FAIL 3\..*\n.*The gateway stopped before this call had finished/m },
  { part: "drain", fault: "restart-all", red: /^FAIL 3\..*\n.*during restart-all/m },
  { part: "group-kill", fault: "stop-master", red: /^FAIL 6\..*\n.*processes are left over/m },
])("with the $part broken, $fault turns the chaos run red", { timeout: 300_000 }, async ({ part, fault, red }) => {
  const args = [join(ROOT, "test/chaos/main.mjs"), "--seed", "1", "--break", part, "--only", fault];
  const { code, stdout } = await sandbox().spawn(process.execPath, args).exited;
  expect(stdout).toMatch(red);
  expect(code).toBe(1);
});
