import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { freePort, isAlive } from "../support/processes.js";
import { sharedSandbox } from "../support/sandbox.js";
import { fakeServiceManager } from "./support.js";

const box = sharedSandbox();
let manager;
let run;
let answerRestart;
let healthDelayMs = 0;

const recordRun = (changes) => box.write(join(box.stateDir, "run.json"), JSON.stringify({ ...run, ...changes }));

// The commands find a stand-in in the run record, which is healthy and fails only the request to restart.
beforeAll(async () => {
  manager = fakeServiceManager(box);
  box.writeConfig({ listen: { port: await freePort() } });
  expect((await manager.cli(["service", "install", "--platform", "systemd"])).code).toBe(0);
  const standIn = createServer(({ url }, response) =>
    url === "/healthz" ? setTimeout(() => response.end(), healthDelayMs) : answerRestart(response),
  );
  await once(standIn.listen(0, "127.0.0.1"), "listening");
  box.defer(() => standIn.close());
  run = JSON.parse(readFileSync(join(box.stateDir, "run.json"), "utf8"));
  run.url = `http://127.0.0.1:${standIn.address().port}`;
  // Without a config, the commands do not compare its port with the gateway's.
  box.write(box.configFile, "{");
});

async function expectNoRestart(cause) {
  manager.takeCalls();
  const { code, stderr } = await manager.cli(["service", "restart"]);
  expect(stderr).toContain(cause);
  expect(stderr).toContain('"repomux service stop"');
  expect(code).toBe(1);
  expect(manager.takeCalls()).not.toContain("systemctl --user restart repomux.service");
  expect(isAlive(run.pid)).toBe(true);
}

test.each([
  ["out of memory", (response) => response.writeHead(500).end('{"error": {"message": "out of memory"}}')],
  ["HTTP 404", (response) => response.writeHead(404).end("Not found")],
  ["does not answer", (response) => response.destroy()],
])("service restart leaves the gateway serving when its request ends in: %s", async (cause, answer) => {
  answerRestart = answer;
  recordRun({});
  await expectNoRestart(cause);
});

test("a gateway of an older repomux is named as such", async () => {
  recordRun({ commandToken: undefined });
  await expectNoRestart("The running gateway is an older repomux");
});

test("a gateway that is only slow is asked to hand over, and is not replaced by force", async () => {
  healthDelayMs = 6000;
  answerRestart = (response) => response.writeHead(500).end('{"error": {"message": "was asked"}}');
  recordRun({});
  await expectNoRestart("was asked");
});
