// Two windows of each real client, in one checkout, on entries with no `scope`. The tests of a client build on each other.
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { freePort, until } from "../support/processes.js";
import { ROOT, sharedSandbox } from "../support/sandbox.js";
import { assertLoopbackOnly, openWindow } from "./agent-window.js";
import { PROGRAMS } from "./programs.js";

const DATABASE_SERVER = join(ROOT, "test/fixtures/servers/database.mjs");
const STATE_LOST = /has lost its state, so this call was not run\. Set up again .* repeat this call/;
const SERVERS = ["local", "remote"];
/** What each window picks. */
const DATABASES = ["scratch", "customers"];

const box = sharedSandbox();
let gateway;
let checkout;
let remoteUrl;

beforeAll(async () => {
  assertLoopbackOnly();
  checkout = box.repo("api");
  const { output } = box.spawn(process.execPath, [DATABASE_SERVER, "--http"]);
  remoteUrl = await until(() => /^http\S+(?=\n)/.exec(output.stdout)?.[0]);
  gateway = await box.serve({
    listen: { port: await freePort() },
    repositories: { api: checkout },
    mcpServers: { local: { command: process.execPath, args: [DATABASE_SERVER] }, remote: { url: remoteUrl } },
  });
  // Listing the tools once fills the catalog, so that no client's start-up waits for these servers.
  await until(async () => {
    const { stdout } = await box.cli(["tools"]);
    return SERVERS.every((server) => stdout.includes(`${server}__use`));
  });
  for (const [file, text] of PROGRAMS.flatMap(({ files = {} }) => Object.entries(files))) box.write(file, text);
  expect(await box.cli(["connect", ...PROGRAMS.map(({ name }) => name)])).toMatchObject({ code: 0, stderr: "" });
});

describe.each(PROGRAMS)("$name", (program) => {
  const windows = [];
  /** Of each window's stdio server. */
  const pids = [];
  const pick = (index, server) => windows[index].call(`${server}__use`, { name: DATABASES[index] });
  /** Its answer is the database that it ran on. */
  const drop = (index, server) => windows[index].call(`${server}__drop_table`);

  async function expectToldOfLoss(index, server) {
    const seen = await drop(index, server);
    expect(seen).toMatch(STATE_LOST);
    expect(seen).not.toContain("production");
    await pick(index, server);
    expect(await drop(index, server)).toContain(DATABASES[index]);
  }

  afterAll(() => Promise.all(windows.map((window) => window.close())));

  test("each window keeps its own state, at a stdio server and at a remote one", async () => {
    for (const index of DATABASES.keys()) {
      const before = await ownInstancePids();
      windows.push(await openWindow(box, program, { cwd: checkout }));
      for (const server of SERVERS) await pick(index, server);
      pids.push((await ownInstancePids()).find((pid) => !before.includes(pid)));
    }
    for (const [index, database] of DATABASES.entries())
      for (const server of SERVERS) expect(await drop(index, server)).toContain(database);
  });

  test("when one window's server is killed, its model is told, and the other window keeps its state", async () => {
    const [pid] = pids;
    process.kill(pid, "SIGKILL");
    await until(async () => !(await ownInstancePids()).includes(pid));
    await expectToldOfLoss(0, "local");
    expect(await drop(1, "local")).toContain(DATABASES[1]);
  });

  test("when the remote server forgets its sessions, both models are told", async () => {
    await (await fetch(`${remoteUrl}/forget`)).text();
    for (const index of DATABASES.keys()) await expectToldOfLoss(index, "remote");
  });

  test("after a gateway restart, both models are told, for each server", async () => {
    await gateway.stop();
    gateway = await box.serve();
    for (const index of DATABASES.keys()) for (const server of SERVERS) await expectToldOfLoss(index, server);
  });
});

async function ownInstancePids() {
  const { servers } = await gateway.repo("api");
  return servers.filter(({ agent, pid }) => agent && pid).map(({ pid }) => pid);
}
