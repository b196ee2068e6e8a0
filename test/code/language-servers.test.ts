import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { isAlive, until } from "../support/processes.js";
import { ROOT, sandbox, sharedSandbox } from "../support/sandbox.js";

const FIXTURE = join(ROOT, "test/fixtures/servers/language-server.mjs");
const FILES = { "a.ts": "function save() {}\nsave();\n", "a.py": "def load(): pass\nload()\n" };
const fake = (...args) => ({ typescript: { command: process.execPath, args: [FIXTURE, ...args] } });
const USE = { symbol: "save", path: "a.ts", line: 2 };

describe("one gateway", () => {
  const box = sharedSandbox();
  let gateway;
  let client;
  let config;
  const references = (repo, args = USE) => client.text("code_references", { repo, ...args });
  const statusOf = async (repo) => (await gateway.repo(repo)).languageServers[0];

  beforeAll(async () => {
    const path = (name) => box.repo(name, FILES);
    config = {
      languageServers: fake("record", box.path("settings")),
      repositories: { good: path("good"), odd: path("odd") },
      repositoryFolders: [dirname(path("found/copied"))],
    };
    gateway = await box.serve(config);
    client = await gateway.connect("modern");
  });

  /** Gives the repository "odd" a language server of its own. */
  async function useInOdd(languageServers) {
    const odd = { path: box.path("odd"), languageServers };
    box.writeConfig({ ...config, repositories: { ...config.repositories, odd } });
    await gateway.reload();
  }

  test("starts a server on first use, for its own language only, and shows it in status", async () => {
    expect(await references("good", { symbol: "load" })).toMatch(/by name.*\nDefined at/);
    expect(await statusOf("good")).toMatchObject({ name: "typescript", state: "idle", pid: null });
    const text = await references("good");
    expect(text).toContain("1 reference in 1 file, exact, from the typescript language server.");
    expect(text).toContain("Not shown: 1 in files that are ignored or outside the checkout.");
    expect(text).toContain('Not counted: 1 line where the server did not resolve "save": a.ts:1.');
    const { pid } = await statusOf("good");
    expect((await box.cli(["status"])).stdout).toMatch(new RegExp(`typescript \\(language server\\) +ready +${pid}`));
    expect(gateway.children()).toContain(pid);
    expect(JSON.parse(readFileSync(box.path("settings"), "utf8"))).toMatchObject([
      { disableAutomaticTypeAcquisition: true },
    ]);
  });

  test.each([
    [fake("broken"), /failed to start: it exited with code 3.*no licence/],
    [fake("chatty"), /not the language server protocol/],
    [fake("refusing"), /failed: no project/],
    [{ typescript: { command: "no-such-server" } }, /"no-such-server" was not found on PATH/],
    [{ typescript: { command: "$" + "{UNSET_SERVER}" } }, /is disabled: .*UNSET_SERVER/],
  ])("answers by name, and says why, with bad server %#", async (languageServers, reason) => {
    await useInOdd(languageServers);
    const [, summary, why, ...rest] = (await references("odd")).split("\n");
    expect(summary).toContain("1 reference in 1 file, by name");
    expect(why).toMatch(reason);
    expect(rest).toContain("  2: save();");
  });

  test("puts a query that a crash cut off to the restarted server", async () => {
    await useInOdd(fake("crash-once", box.path("crashed")));
    expect(await references("odd")).toContain("exact, from");
    expect(await statusOf("odd")).toMatchObject({ state: "ready", restarts: 1 });
  });

  test("waits for a server that says it is loading", async () => {
    await useInOdd(fake("loading"));
    expect(await references("odd")).toContain("exact, from");
  });

  test("stops a server when its entry is disabled, or its worktree removed", async () => {
    await useInOdd(fake());
    await references("odd");
    const { pid } = await statusOf("odd");
    await useInOdd({ typescript: { disabled: true } });
    await until(() => !isAlive(pid));
    expect(await references("odd")).toMatch(/by name.*\nDefined at/);

    box.git(box.path("good"), "worktree", "add", box.path("side"));
    await references(box.path("side"));
    const side = (await gateway.repo("good")).languageServers.find(({ cwd }) => cwd === box.path("side"));
    box.git(box.path("good"), "worktree", "remove", box.path("side"));
    await until(() => !isAlive(side.pid));
  });

  test("starts one in a discovered repository only for a call to that repository", async () => {
    expect(await references("*")).toMatch(/copied: .*\n.*by name.*\nNot exact: .*only discovered.*Pass it as repo/);
    expect(await statusOf("copied")).toMatchObject({ state: "idle", pid: null });
    expect(await references("copied")).toContain("exact, from the typescript language server");
  });

  test.each([
    ["typescript", USE, "web/node_modules/left/index.js", "web/node_modules/.cache/a"],
    [
      "python",
      { symbol: "load" },
      ".venv/lib/python3.12/site-packages/left-1.0.dist-info/RECORD",
      ".venv/lib/python3.12/site-packages/__pycache__/a.pyc",
    ],
  ])("starts the %s server again once a package is installed", async (name, args, installed, cached) => {
    await useInOdd({ [name]: fake().typescript });
    box.write("odd/.gitignore", "node_modules/\n.venv/\n");
    const pidAfterWriting = async (path) => {
      box.write(`odd/${path}`, "");
      expect(await references("odd", args)).toContain("exact, from");
      return (await gateway.repo("odd")).languageServers.find((server) => server.name === name).pid;
    };
    const first = await pidAfterWriting("notes.txt");
    const second = await pidAfterWriting(installed);
    expect(second).not.toBe(first);
    expect(await pidAfterWriting(cached)).toBe(second);
  });

  test("leaves no server behind when its worker is killed", async () => {
    await references("good");
    const { pid, languageServers } = await gateway.repo("good");
    process.kill(pid, "SIGKILL");
    await until(() => !isAlive(languageServers[0].pid));
    expect(await references("good")).toContain("exact, from");
  });
});

test("doctor suggests the servers on PATH, and names an entry that cannot work", async () => {
  const box = sandbox();
  box.write("bin/gopls", "#!/bin/sh\n", 0o755);
  box.write("bin/tsc", "#!/bin/sh\necho Version 5.9.2\n", 0o755);
  const doctor = async () =>
    (await box.cli(["doctor"], { env: { PATH: `${box.path("bin")}:${box.env.PATH}` } })).stdout;
  const repositories = { api: box.repo("api") };
  box.writeConfig({ repositories, languageServers: { python: { command: "no-such-server" } } });
  const report = await doctor();
  expect(report).toContain('"languageServers":{"go":{"command":"gopls","args":[]}}');
  expect(report).not.toContain("--lsp");
  expect(report).toContain('The command of "python", no-such-server, is not on PATH');
  box.writeConfig({ repositories, languageServers: { pyright: { command: "x" } } });
  expect(await doctor()).toContain("name it for its language: typescript, python");
});
