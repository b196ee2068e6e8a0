import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { textOf } from "../support/clients.js";
import { until } from "../support/processes.js";
import { ROOT, sandbox, sharedSandbox } from "../support/sandbox.js";
import { times } from "./support.js";

const cacheOf = (box) => join(box.stateDir, "symbols");
const entriesOf = (box) =>
  (existsSync(cacheOf(box)) ? readdirSync(cacheOf(box), { recursive: true }) : [])
    .filter((name) => name.endsWith(".json"))
    .map((name) => join(cacheOf(box), name));

test("the index is built on first use, and shows each change in the next call", async () => {
  const box = sandbox();
  const repo = box.repo("app", { "a.py": "def job_one(): pass\n" });
  const client = await (await box.serve({ repositories: { app: { path: repo, eager: true } } })).connect("legacy");
  const jobs = async () => (await client.text("code_symbols", { query: "job" })).match(/^\S+\.py$|job_\w+(?=:)/gm);
  await client.text("code_search", { query: "job" });
  expect(existsSync(cacheOf(box))).toBe(false);
  const file = join(repo, "a.py");
  utimesSync(file, 1000, 1000);
  // Only after this long is a file's stamp trusted, which is the harder case for the edit below.
  await until(() => Date.now() - statSync(file).ctimeMs > 2100);
  expect(await jobs()).toEqual(["a.py", "job_one"]);

  box.write(file, "def job_two(): pass\n");
  utimesSync(file, 1000, 1000);
  expect(await jobs()).toEqual(["a.py", "job_two"]);
  renameSync(file, join(repo, "b.py"));
  expect(await jobs()).toEqual(["b.py", "job_two"]);
  box.git(repo, "switch", "--create", "other");
  box.commit(repo, "Rename", {});
  box.git(repo, "switch", "--detach", "main");
  expect(await jobs()).toEqual(["a.py", "job_one"]);
  expect(await client.text("code_symbols", { query: "job" })).toContain("with HEAD detached at");
  box.write("app/.gitignore", "a.py\n");
  expect(await jobs()).toBeNull();
  box.git(repo, "switch", "other");
  expect(await jobs()).toEqual(["b.py", "job_two"]);
  rmSync(join(repo, "b.py"));
  expect(await jobs()).toBeNull();
});

describe("the cache", () => {
  const box = sharedSandbox();
  let gateway;
  let client;
  let entry;

  beforeAll(async () => {
    gateway = await box.serve({ repositories: { app: box.repo("app", { "a.go": "package a\nfunc Cached() {}\n" }) } });
    client = await gateway.connect("modern");
    await expectFound();
    [entry] = entriesOf(box);
  });

  async function expectFound(repo = "app") {
    expect(await client.text("code_symbols", { query: "Cached", repo })).toContain(
      "\n  2 function Cached: func Cached()",
    );
  }

  async function restart() {
    const { pid } = await gateway.repo("app");
    expect((await box.cli(["restart"])).code).toBe(0);
    expect((await gateway.repo("app")).pid).not.toBe(pid);
  }

  test("serves a new worktree and a new worker without another parse", async () => {
    // A parse would write the entry again, without the space.
    const sound = readFileSync(entry, "utf8");
    box.write(entry, `${sound} `);
    box.git(box.path("app"), "worktree", "add", box.path("beside"));
    await expectFound(box.path("beside"));
    await restart();
    await expectFound();
    expect(entriesOf(box).map((file) => readFileSync(file, "utf8"))).toEqual([`${sound} `]);
    box.write(entry, sound);
  });

  test.each([
    ["cut off", (text) => text.slice(0, 40)],
    ["changed but still JSON", (text) => text.replace('"line":2', '"line":7')],
    ["of another format", (text) => text.replace(/"format":\d+/, '"format":0')],
  ])("an entry that is %s is rebuilt", async (_, damage) => {
    const sound = readFileSync(entry, "utf8");
    expect(damage(sound)).not.toBe(sound);
    box.write(entry, damage(sound));
    await restart();
    await expectFound();
    expect(readFileSync(entry, "utf8")).toBe(sound);
  });

  test("drops its oldest entries at the bound", async () => {
    const old = times(4, (age) => {
      const file = box.write(join(dirname(entry), `${age}.json`), Buffer.alloc(1024 * 1024));
      utimesSync(file, 1000 - age, 1000 - age);
      return file;
    });
    rmSync(entry);
    await restart();
    await expectFound();
    expect([entry, ...old].map(existsSync)).toEqual([true, true, false, false, false]);
  });

  test("stays within its bound while a large generated file is rebuilt", async () => {
    const folder = join(cacheOf(box), "large");
    truncateSync(box.write(join(folder, "full.json"), ""), 63 * 1024 ** 2);
    const bytesOnDisk = () => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
    for (const build of [1, 2, 3]) {
      box.write("app/generated.py", times(15_000, (n) => `def built_${build}_${n}(): pass\n`).join(""));
      expect(await client.text("code_read", { path: "generated.py", symbol: `built_${build}_9` })).toContain("9: def");
      expect(bytesOnDisk()).toBeLessThanOrEqual(64 * 1024 ** 2);
      expect(readdirSync(folder)).toHaveLength(build);
    }
    rmSync(box.path("app/generated.py"));
  });

  test("is done without when it cannot be written", async () => {
    rmSync(cacheOf(box), { recursive: true });
    box.write(cacheOf(box), "not a folder");
    await restart();
    await expectFound();
  });
});

test("while the index builds, answers say how far it is and git_status is served", async () => {
  const box = sandbox();
  const hold = box.write(
    "hold.cjs",
    `const isHeld = () => require("node:worker_threads").threadId > 1 && !require("node:fs").existsSync(__dirname + "/go");
    while (isHeld()) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);`,
  );
  const path = box.repo("big", Object.fromEntries(times(40, (n) => [`m${n}.py`, `def f${n}(): pass\n`])));
  // Every thread but the first waits for the test.
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(hold)}` };
  // A call waits for the index for a part of its time, here 0.3 s. On a busy machine some calls run out of time.
  const gateway = await box.serve({ timeouts: { call: 1 }, repositories: { big: { path, env } } });
  const client = await gateway.connect("modern");
  const ask = (tool, args, pattern) => until(async () => pattern.exec(textOf(await client.call(tool, args))));

  const [, done] = await ask("code_symbols", { query: "f" }, /still building: ([1-9]\d*) of 40 files/);
  await ask("git_status", {}, /working tree is clean/);
  const everywhere = await ask("code_symbols", { repo: "*", query: "absent" }, /^Asked .* 0 failed/);
  expect(everywhere.input).toBe(
    "Asked 1 repository: 0 with matches, 0 without, 1 still indexing, 0 failed.\n\nStill indexing, with no match so far, so call again for: big",
  );
  expect(entriesOf(box).length).toSatisfy((count) => count >= Number(done) && count < 40);

  box.write("go", "");
  await until(() => entriesOf(box).length === 40);
  expect((await ask("code_symbols", { query: "f" }, /40 by prefix/)).input).not.toContain("still building");
});

test("the files that a call needs are read before the rest of a build", async () => {
  const box = sandbox();
  // A thread takes 0.1 s for each of the build's files, so their queue outlasts the test.
  const slow = box.write(
    "slow.cjs",
    `const { slice } = String.prototype;
    if (!require("node:worker_threads").isMainThread) String.prototype.slice = function (...range) {
      if (range[0] === 0 && this.startsWith("def bulk")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
      return slice.apply(this, range);
    };`,
  );
  const bulk = times(2000, (n) => [`m${n}.py`, `def bulk${n}(): pass\n`]);
  const path = box.repo("big", { ...Object.fromEntries(bulk), "z.py": "def needed(): pass\nneeded()\n" });
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(slow)}` };
  const client = await (await box.serve({ repositories: { big: { path, env } } })).connect("modern");
  const controller = new AbortController();
  const building = client.call("code_symbols", { kind: "function" }, { signal: controller.signal });
  await until(() => entriesOf(box).length > 0);
  controller.abort();
  await expect(building).rejects.toThrow();
  expect(await client.text("code_references", { symbol: "needed" })).toContain("\n1 reference in 1 file, by name");
  expect(await client.text("code_definition", { symbol: "needed" })).toContain("\n1 definition, by name.");
  expect(await client.text("code_read", { symbol: "needed" })).toContain("\n1: def needed(): pass");
  expect(await client.text("code_symbols", { query: "needed" })).toContain("\n1 definition (1 exact).");
  expect(entriesOf(box).length).toBeLessThan(2000);
});

test("worktrees share the definitions in memory, and a removed one's are freed", async () => {
  const box = sandbox();
  const report = box.write("heap.txt", "");
  const probe = box.write(
    "probe.cjs",
    `process.on("SIGUSR2", () => {
      gc();
      require("node:fs").appendFileSync(${JSON.stringify(report)}, process.memoryUsage().heapUsed + "\\n");
    });
    require("node:v8").setFlagsFromString("--expose-gc");
    const gc = require("node:vm").runInNewContext("gc");`,
  );
  const source = (name) => times(8000, (n) => `def ${name}${n}(${"a".repeat(150)}): pass\n`).join("");
  const path = box.repo("app", { "a.py": source("shared") });
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(probe)}` };
  const gateway = await box.serve({ repositories: { app: { path, env } } });
  const client = await gateway.connect("modern");
  const index = (repo) =>
    until(async () => !(await client.text("code_symbols", { repo, kind: "enum" })).includes("building"));
  async function heapMegabytes() {
    box.write(report, "");
    process.kill((await gateway.repo("app")).pid, "SIGUSR2");
    return Number(await until(() => readFileSync(report, "utf8"))) / 1e6;
  }
  await index(path);
  const alone = await heapMegabytes();
  const worktrees = times(3, (n) => box.path(`side${n}`));
  for (const worktree of worktrees) {
    box.git(path, "worktree", "add", worktree);
    await index(worktree);
  }
  // One copy of the definitions takes over 2 MB.
  expect(await heapMegabytes()).toBeLessThan(alone + 2);
  for (const [number, worktree] of worktrees.entries()) {
    box.write(join(worktree, "a.py"), source(`own${number}_`));
    await index(worktree);
  }
  expect(await heapMegabytes()).toBeGreaterThan(alone + 6);
  for (const worktree of worktrees) box.git(path, "worktree", "remove", "--force", worktree);
  await until(async () => (await heapMegabytes()) < alone + 2);
});

test("a build's threads end, but for one that is ready for the next edit", async () => {
  const box = sandbox();
  const log = box.write("threads.log", "");
  const spy = box.write(
    "spy.cjs",
    `const note = (sign) => require("node:fs").appendFileSync(${JSON.stringify(log)}, sign);
    process.on("worker", (thread) => note("+") ?? thread.on("exit", () => note("-")));`,
  );
  const count = (sign) => readFileSync(log, "utf8").split(sign).length - 1;
  const files = times(40, (n) => [`m${n}.py`, `def old${n}(): pass\n`]);
  const path = box.repo("app", Object.fromEntries(files));
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(spy)}` };
  const client = await (await box.serve({ repositories: { app: { path, env } } })).connect("modern");
  await until(async () => (await client.text("code_symbols", { query: "old" })).includes("40 by prefix)."));
  const started = count("+");
  expect(started).toBeGreaterThan(1);
  await until(() => count("-") >= started - 1);

  // As a formatter does, this also saves the files that it leaves as they were.
  for (const [file, content] of files) box.write(`app/${file}`, content);
  for (const n of [1, 2, 3]) box.write(`app/m${n}.py`, `def edited(number${n}): pass\n`);
  expect(await client.text("code_symbols", { query: "edited" })).toContain("3 exact");
  expect([count("+"), count("-")]).toEqual([started, started - 1]);
});

test("a file that crashes the parser costs only that file", async () => {
  const box = sandbox();
  // The parser reads its input through `slice`.
  const trap = box.write(
    "trap.cjs",
    `const { slice } = String.prototype;
    if (!require("node:worker_threads").isMainThread) String.prototype.slice = function (...range) {
      if (this.startsWith("def job_trap")) throw new WebAssembly.RuntimeError("unreachable");
      return slice.apply(this, range);
    };`,
  );
  const path = box.repo("app", { "a.py": "def job_trap(): pass\n", "b.py": "def job_fine(): pass\n" });
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(trap)}` };
  const client = await (await box.serve({ repositories: { app: { path, env } } })).connect("modern");
  expect((await client.text("code_symbols", { query: "job" })).match(/job_\w+(?=:)/g)).toEqual(["job_fine"]);
});

test("the package holds every query file", () => {
  // A copy without scripts, since some versions of npm build before they pack whatever they are told.
  const box = sandbox();
  const { scripts: _scripts, ...manifest } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  box.write("package.json", JSON.stringify(manifest));
  cpSync(join(ROOT, "workers"), box.path("workers"), { recursive: true });
  const options = { cwd: box.home, env: box.env, stdio: "pipe" };
  const packed = execFileSync("npm", ["pack", "--dry-run", "--json", "--offline", "--no-update-notifier"], options);
  const folder = "workers/symbols/queries";
  expect(JSON.parse(packed)[0].files.map(({ path }) => path)).toEqual(
    expect.arrayContaining(readdirSync(join(ROOT, folder)).map((name) => `${folder}/${name}`)),
  );
});
