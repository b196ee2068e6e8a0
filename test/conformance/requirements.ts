import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { bothEras } from "../fixtures/servers/both-eras.mjs";
import { ROOT, sharedSandbox } from "../support/sandbox.js";
import { listen } from "../support/scripted.js";
import { makeServer } from "./fixture/make-server.mjs";
import { nodeForSuite, requiredScenarios, runSuite } from "./suite.js";

const node = nodeForSuite();

/** Each gives a config entry. Over stdio the fixture asks only in the 2026 way, so older clients need our translation. */
const FIXTURES = {
  stdio: () => ({ command: process.execPath, args: [join(ROOT, "test/conformance/fixture/server.mjs")] }),
  async http(box) {
    const { server, notify } = bothEras(() => makeServer({ asksTheOlderWay: true, notify }));
    return { url: `http://127.0.0.1:${await listen(box, server)}/mcp` };
  },
};

describe.each([
  { revision: "2025-11-25", count: 30, transport: "stdio" },
  { revision: "2026-07-28", count: 37, transport: "stdio" },
  { revision: "2025-11-25", count: 30, transport: "http" },
  { revision: "2026-07-28", count: 37, transport: "http" },
])("$revision over $transport", ({ revision, count, transport }) => {
  const box = sharedSandbox();
  const scenarios = requiredScenarios(revision);
  let run;

  beforeAll(async () => {
    const fixture = { ...(await FIXTURES[transport](box)), scope: "shared", prefix: "" };
    const gateway = await box.serve({ auth: "none", mcpServers: { fixture } });
    // Some scenarios wait only half a second, which is too little for a first start.
    await (await gateway.connect("modern")).text("test_simple_text");
    run = await runSuite(box, node, gateway.url, revision);
  });

  // Stricter than the suite, which lets a warning or a scenario that checked nothing pass.
  // It does not require the last one yet, which limits how far schemas may be repaired.
  test.each([...scenarios, "json-schema-2020-12"])("%s", (scenario) => {
    const checks = run.checks.get(scenario) ?? [];
    expect(checks.filter(({ status }) => status === "FAILURE" || status === "WARNING")).toEqual([]);
    expect(checks.map(({ status }) => status)).toContain("SUCCESS");
  });

  test(`the suite requires ${count} scenarios, and its own verdict is a pass`, () => {
    expect(scenarios).toHaveLength(count);
    expect(run.code, run.output).toBe(0);
  });
});
