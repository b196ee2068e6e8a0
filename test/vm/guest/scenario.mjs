// The steps that run inside the guest, under its real systemd. The argument says which boot this is.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, HOME, ORIGIN, repomux, run, status, unitProperty, until } from "./user.mjs";

const INSTALLED = "/payload/node_modules/repomux";
const UNITS = `${HOME}/.config/systemd/user`;
const SERVICE = "repomux.service";
const CLIENTS = 4;
const PROBE = { command: "node", args: ["/payload/probe.mjs"] };

const FIRST_BOOT = {
  async "install the last release"() {
    const config = {
      timeouts: { start: 500, drain: 200, call: 500 },
      repositories: { api: `${HOME}/api` },
      mcpServers: { probe: { ...PROBE, scope: "checkout" }, own: PROBE },
      profiles: { reviewer: { readOnly: true } },
    };
    writeFile(`${HOME}/.config/repomux/config.json`, JSON.stringify(config));
    writeFile(`${UNITS}/${SERVICE}.d/slow-machine.conf`, "[Service]\nTimeoutStartSec=500\n");
    execFileSync("chown", ["-R", "user:user", HOME]);
    await run("git", "init", "api");
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    await run("git", "-C", "api", ...identity, "commit", "--allow-empty", "--message", "Start api");

    assert.match(await repomux("service", "install"), /repomux runs at/);
    assert.equal(await unitProperty(SERVICE, "ActiveState"), "active");
    assert.match(await gitLog(), /Start api/);
  },

  "unattended upgrade": () =>
    underCalls("own__echo", async (call) => {
      const tokens = () => Promise.all([repomux("token"), repomux("token", "--profile", "reviewer")]);
      const [{ pid }, tokensBefore] = [await status(), await tokens()];
      replacePackageWith("/payload/current");
      await until(async () => (await status()).pid !== pid);
      await until(async () => (await unitProperty(SERVICE, "ActiveState")) === "active");

      assert.equal((await status()).lastCrash ?? null, null);
      assert.deepEqual(await tokens(), tokensBefore);
      // The last release has neither this tool nor a history.
      await call("git_overlaps");
      assert.match(await repomux("calls", "--tool", "git_overlaps"), /git_overlaps/);
      await repomux("service", "status");
    }),

  async crash() {
    const call = await connect();
    const server = JSON.parse(await call("probe__whoami"));
    await call("own__echo", { text: "x" });
    const { pid } = await status();
    process.kill(pid, "SIGKILL");
    const [health, log] = await Promise.all([sleep(500).then(status), gitLog()]);
    assert.equal(health.lastCrash.pid, pid);
    assert.match(log, /Start api/);
    assert.match(await call("git_log"), /Start api/);
    assert.equal(existsSync(`/proc/${server.pid}`), false);
    await assert.rejects(call("own__echo", { text: "x" }), /state/);
  },

  "restart under calls": () =>
    underCalls("probe__echo", async (call) => {
      const { pid, lastCrash } = await status();
      const gate = `${HOME}/gate`;
      const longCall = call("probe__wait", { gate });
      await until(() => existsSync(`${gate}.reached`));
      const logged = gatewayLog().length;
      const restart = repomux("service", "restart");
      await until(() => gatewayLog().includes("at the next quiet moment", logged));
      await sleep(12_000);
      assert.equal((await status()).pid, pid);
      writeFileSync(gate, "");
      assert.equal(await longCall, "done");
      assert.match(await gitLog(), /Start api/);
      await restart;
      const after = await status();
      assert.notEqual(after.pid, pid);
      assert.deepEqual(after.lastCrash, lastCrash);
    }),

  "broken upgrade, then a good one": () =>
    underCalls("probe__echo", async () => {
      const { pid } = await status();
      const workerMain = "dist/workers/main.js";
      const working = readFileSync(`/payload/next/${workerMain}`);
      writeFileSync(`/payload/next/${workerMain}`, "throw new Error('a bad release');");
      replacePackageWith("/payload/next");
      await until(async () => /cannot start.*a bad release/s.test((await status()).upgrade));
      assert.match(await repomux("restart"), /is now pid/);
      assert.equal((await status()).pid, pid);

      writeFileSync(`${INSTALLED}/${workerMain}`, working);
      await until(async () => (await status()).version === "99.0.0");
      await until(async () => (await unitProperty(SERVICE, "ActiveState")) === "active");
    }),
};

const SECOND_BOOT = {
  async "start at boot"() {
    // Nothing has connected yet, so it is not the socket that starts it.
    await until(async () => (await unitProperty(SERVICE, "ActiveState")) === "active");
    const { pid, since, lastCrash } = await status();
    assert.equal(pid, Number(await unitProperty(SERVICE, "MainPID")));
    // The reboot stopped the previous gateway cleanly.
    assert.notEqual(lastCrash?.noticedAt, since);
  },

  async uninstall() {
    const { pid } = await status();
    await repomux("service", "uninstall");
    assert.deepEqual([`/proc/${pid}`, `${UNITS}/${SERVICE}`, `${UNITS}/repomux.socket`].filter(existsSync), []);
    await assert.rejects(fetch(`${ORIGIN}/healthz`), ({ cause }) => cause.code === "ECONNREFUSED");
    assert.equal(await run("systemctl", "--user", "list-units", "--all", "--no-legend", "repomux*"), "");
  },
};

/** Runs `act` while clients call `tool` without pause, and fails if any of their calls does. */
async function underCalls(tool, act) {
  const failures = [];
  let [calls, isDone] = [0, false];
  const keepCalling = async () => {
    const call = await connect();
    for (; !isDone; calls++) {
      await call(tool, { text: "x" }).catch((error) => failures.push(`${error} ${error.cause ?? ""}`));
      await sleep(500);
    }
  };
  const callers = Array.from({ length: CLIENTS }, keepCalling);
  try {
    await until(() => calls > CLIENTS);
    await act(await connect());
  } finally {
    isDone = true;
  }
  await Promise.all(callers);
  console.log(`  ${calls} calls, ${failures.length} failed`);
  assert.deepEqual(failures, []);
}

/** As npm does it. */
function replacePackageWith(folder) {
  renameSync(INSTALLED, "/payload/retired");
  renameSync(folder, INSTALLED);
  rmSync("/payload/retired", { recursive: true });
}

function gitLog() {
  return repomux("call", "git_log", "--repo", "api");
}

function gatewayLog() {
  return readFileSync(`${HOME}/.local/state/repomux/logs/repomux.log`, "utf8");
}

function writeFile(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

let hasFailed = false;
for (const [name, step] of Object.entries(process.argv[2] === "first-boot" ? FIRST_BOOT : SECOND_BOOT)) {
  const startedAt = Date.now();
  try {
    await step();
    console.log(`ok: ${name} (${Math.round((Date.now() - startedAt) / 1000)} s)`);
  } catch (error) {
    // A boot takes minutes, so the later steps still run.
    hasFailed = true;
    console.log(`FAILED: ${name}\n${error.stack}`);
    execFileSync("journalctl", ["_UID=1000", "--lines=60", "--no-pager"], { stdio: "inherit" });
  }
}
process.exit(hasFailed ? 1 : 0);
