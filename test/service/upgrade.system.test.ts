import { once } from "node:events";
import { appendFileSync, mkdirSync, readdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { isAlive, until } from "../support/processes.js";
import { probe } from "../support/servers.js";
import { LaunchdJob } from "./launchd-job.js";

/** Has `upgrade` happen under twenty clients and a 12 s call. It must fail none, nor the first call to a repository. */
async function expectSeamless(job, upgrade) {
  const { pid } = await job.status();
  const clients = await job.busyClients();
  const long = await job.longCall();
  const twelveSeconds = sleep(12_000);
  await upgrade();
  expect(await (await job.connect("modern")).text("git_log", { repo: "asleep" })).toContain("Start asleep");
  await Promise.all([twelveSeconds, until(() => job.log().includes("at the next quiet moment"))]);
  expect(await job.status()).toMatchObject({ pid, upgrade: expect.stringContaining("restarts at a quiet moment") });
  await long.finish();
  await until(() => !isAlive(pid));
  expect(await clients.stop()).toEqual([]);
  expect(await job.status()).toMatchObject({ upgrade: null, lastCrash: null });
}

test("an upgrade in place finishes by itself", async () => {
  const job = await LaunchdJob.install();
  await expectSeamless(job, async () => {
    // While npm downloads, the package is gone. New workers start all the same, and load what they need.
    rmSync(job.packageRoot, { recursive: true });
    const client = await job.connect("legacy");
    expect(await client.text("code_search", { repo: "api", query: "api" })).toContain("README.md");
    job.installPackage("99.0.0");
  });
  expect((await job.status()).version).toBe("99.0.0");
  expect(readdirSync(join(job.box.stateDir, "snapshots"))).toHaveLength(1);
}, 240_000);

test("a replaced Node is taken up by itself", async () => {
  const job = await LaunchdJob.install();
  await expectSeamless(job, () => job.installNode("22.0.0"));
  if (process.platform === "linux") expect(readlinkSync(`/proc/${(await job.status()).pid}/exe`)).toBe(job.node);
}, 240_000);

test("a new version that is broken or not whole leaves the old one serving, until a good one arrives", async () => {
  const job = await LaunchdJob.install();
  const { pid, version } = await job.status();
  const client = await job.connect("legacy");
  const path = (file) => join(job.packageRoot, file);
  const damages = {
    "its check failed": () => writeFileSync(path("dist/src/cli/main.js"), ""),
    "a bad release": () => writeFileSync(path("dist/workers/main.js"), "throw new Error('a bad release');"),
    "git/log.js": () => rmSync(path("dist/workers/tools/git/log.js")),
    "The dependency still-downloading is missing": () => {
      job.editManifest({ dependencies: { "still-downloading": "1" } });
      mkdirSync(path("../still-downloading"));
    },
  };
  for (const [cause, damage] of Object.entries(damages)) {
    job.installPackage("99.0.0");
    damage();
    await until(async () => (await job.status()).upgrade?.includes(cause));
    expect((await job.box.cli(["status"])).stdout).toContain(`cannot start, so version ${version} keeps serving`);
    expect((await job.box.cli(["restart"])).code).toBe(0);
    expect(await client.text("git_log", { repo: "api" })).toContain("Start api");
  }
  expect(await job.cli("service", "restart")).toMatchObject({ code: 1, stderr: expect.stringContaining("missing") });
  expect((await job.cli("doctor")).stdout).toMatch(/warning +gateway +The upgrade cannot start/);
  expect((await job.status()).pid).toBe(pid);

  // The download's arrival changes no file of repomux itself.
  writeFileSync(path("../still-downloading/package.json"), "{}");
  await until(async () => (await job.status()).version === "99.0.0");
  expect(await client.text("git_log", { repo: "api" })).toContain("Start api");
}, 300_000);

test("an upgrade does not give up a working port for a saved one that is taken", async () => {
  const job = await LaunchdJob.install();
  const { pid } = await job.status();
  const occupant = createServer().listen(0, "127.0.0.1");
  job.box.defer(() => occupant.close());
  await once(occupant, "listening");
  const { port } = occupant.address();
  job.box.writeConfig({ ...job.config, listen: { port } });
  job.installPackage("99.0.0");
  await until(async () => (await job.status()).upgrade?.includes(`Port ${port} on 127.0.0.1 is in use`));
  expect(await job.status()).toMatchObject({ pid, state: "ready" });
}, 240_000);

test("an upgrade waits until no agent has state in an instance of its own, and status says for whom", async () => {
  const job = await LaunchdJob.install({ mcpServers: { own: probe() } });
  const { pid } = await job.status();
  const agent = await job.connect("legacy");
  const serverPid = async () => JSON.parse(await agent.text("own__whoami", { repo: "api" })).pid;
  const before = await serverPid();
  job.installPackage("99.0.0");
  await until(async () => /waits for \S+ \S+ in "own"/.test((await job.status()).upgrade));
  // Nothing marks a restart that does not happen. This is longer than the service's poll.
  await sleep(6000);
  expect([(await job.status()).pid, await serverPid()]).toEqual([pid, before]);

  await agent.transport.terminateSession();
  await until(async () => (await job.status()).version === "99.0.0");
}, 240_000);

test("a restart is refused if another installation arrives during the check", async () => {
  const job = await LaunchdJob.install();
  const { pid } = await job.status();
  job.installPackage("99.0.0");
  const check = join(job.packageRoot, "dist/src/cli/serve-bundle.js");
  appendFileSync(check, `(await import("node:fs")).appendFileSync(${JSON.stringify(check)}, "\\n");`);
  const refusal = { code: 1, stderr: expect.stringContaining("its files changed during the check") };
  expect(await job.cli("service", "restart")).toMatchObject(refusal);
  expect((await job.status()).pid).toBe(pid);
}, 240_000);
