// These wait out the real heartbeats, side by side.
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "vitest";
import { isAlive } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { gate, probe } from "../support/servers.js";

test.concurrent("a hung worker is replaced, and a call that it never read goes to the replacement", async ({
  expect,
  onTestFinished,
}) => {
  const box = sandbox(onTestFinished);
  const gateway = await box.serve({
    repositories: { api: box.repo("api") },
    mcpServers: { probe: probe({}, { scope: "checkout" }) },
  });
  const client = await gateway.connect("legacy");
  await client.text("probe__echo", { text: "warm" });
  const { pid } = await gateway.repo("api");
  process.kill(pid, "SIGSTOP");
  expect(await client.text("probe__echo", { text: "still here" })).toBe("still here");
  expect(isAlive(pid)).toBe(false);
  await expect.poll(() => gateway.log()).toContain("hung: it missed every heartbeat");
});

test.concurrent("a suspension that outlasts the heartbeats and a call's timeout fails and restarts nothing", async ({
  expect,
  onTestFinished,
}) => {
  const box = sandbox(onTestFinished);
  const mcpServers = { probe: probe({}, { timeouts: { call: 20 } }) };
  const gateway = await box.serve({ repositories: { api: box.repo("api") }, mcpServers });
  const slow = gate(box);
  const running = (await gateway.connect("legacy")).text("probe__wait", { gate: slow.file }, { timeout: 120_000 });
  await slow.reached();
  const pidsNow = async () => [(await gateway.repo("api")).pid, (await gateway.server("api", "probe")).pid];
  const pids = await pidsNow();
  const signalAll = (signal) => [gateway.pid, ...pids].map((pid) => process.kill(pid, signal));
  signalAll("SIGSTOP");
  await sleep(25_000);
  signalAll("SIGCONT");
  await (await gateway.connect("modern")).text("probe__echo", { text: "awake" });
  slow.open();
  expect(await running).toBe("done");
  expect(await pidsNow()).toEqual(pids);
});
