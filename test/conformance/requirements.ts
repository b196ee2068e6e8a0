import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { ROOT, sharedSandbox } from "../support/sandbox.js";
import { nodeForSuite, requiredScenarios, runSuite } from "./suite.js";

const node = nodeForSuite();
const fixture = {
  command: process.execPath,
  args: [join(ROOT, "test/conformance/fixture/server.mjs")],
  scope: "shared",
  prefix: "",
};

describe.each([
  { revision: "2025-11-25", count: 30 },
  { revision: "2026-07-28", count: 37 },
])("$revision", ({ revision, count }) => {
  const box = sharedSandbox();
  const scenarios = requiredScenarios(revision);
  let run;

  beforeAll(async () => {
    const gateway = await box.serve({ auth: "none", mcpServers: { fixture } });
    // Some scenarios wait only half a second, which is too little for a first start.
    await (await gateway.connect("modern")).text("test_simple_text");
    run = await runSuite(box, node, gateway.url, revision);
  });

  // Stricter than the suite, which lets a warning or a scenario that checked nothing pass.
  test.each(scenarios)("%s", (scenario) => {
    const checks = run.checks.get(scenario) ?? [];
    expect(checks.filter(({ status }) => status === "FAILURE" || status === "WARNING")).toEqual([]);
    expect(checks.map(({ status }) => status)).toContain("SUCCESS");
  });

  test(`the suite requires ${count} scenarios, and its own verdict is a pass`, () => {
    expect(scenarios).toHaveLength(count);
    expect(run.code, run.output).toBe(0);
  });
});
