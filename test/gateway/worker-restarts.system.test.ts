import { describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { freePort, isAlive, until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { gate, linesOf, probe, slowGitEnv } from "../support/servers.js";

test("after kill -9 of the master every worker goes, with its git, and the next start reports it", async () => {
  const box = sandbox();
  const slow = gate(box);
  const repositories = { api: box.repo("api"), web: { path: box.repo("web"), eager: true } };
  const gateway = await box.serve({ repositories }, { env: slowGitEnv(box, slow) });
  const call = expect((await gateway.connect("legacy")).call("git_log", { repo: "api" })).rejects.toThrow();
  await slow.reached();
  const pids = [...(await gateway.status()).repos.map(({ pid }) => pid), linesOf(`${slow.file}.reached`)[0]];
  expect(pids.filter(isAlive)).toHaveLength(3);

  await gateway.stop("SIGKILL");
  await call;
  await until(() => !pids.some(isAlive), 5000);
  const next = await box.serve();
  expect((await next.status()).lastCrash).toMatchObject({ pid: gateway.pid });
  expect(next.output.stderr).toContain(`The previous run (pid ${gateway.pid}`);
});

test("a fatal V8 error reaches the caller, the status and the log", async () => {
  const box = sandbox();
  const hog = box.write("hog.cjs", "const held = []; for (;;) held.push(new Array(1e5).fill(1));");
  const env = { NODE_OPTIONS: `--max-old-space-size=16 --require "${hog}"` };
  const gateway = await box.serve({ repositories: { api: { path: box.repo("api"), env } } });
  expect(await (await gateway.connect("modern")).error("git_status")).toMatch(/SIGABRT[\s\S]*heap out of memory/);
  expect(await gateway.repo("api")).toMatchObject({
    state: "backoff",
    error: expect.stringContaining("out of memory"),
  });
  await expect.poll(() => gateway.log()).toMatch(/"repo":"api","msg":"FATAL ERROR/);
});

test("an unused worker stops and comes back on use, and an eager one stays", async () => {
  const box = sandbox();
  const repositories = { lazy: box.repo("lazy"), eager: { path: box.repo("eager"), eager: true } };
  const gateway = await box.serve({ repositories, timeouts: { idle: 0.2 } });
  await expect.poll(() => gateway.repo("eager")).toMatchObject({ state: "ready" });
  const { pid } = await gateway.repo("eager");
  const client = await gateway.connect("modern");
  for (let round = 0; round < 4; round++) {
    await client.text("git_status", { repo: "lazy" });
    await expect.poll(() => gateway.repo("lazy")).toMatchObject({ state: "idle", pid: null, restarts: 0 });
  }
  expect(await gateway.repo("eager")).toMatchObject({ state: "ready", pid });
});

describe.each([["any"], ["a pinned"]])("restart on %s port", (kind) => {
  test("replaces the worker without failing a running or arriving call", async () => {
    const box = sandbox();
    const slow = gate(box);
    const port = kind === "any" ? undefined : await freePort();
    const gateway = await box.serve({
      repositories: { api: { path: box.repo("api"), port } },
      mcpServers: { probe: probe({}, { scope: "checkout" }) },
    });
    const clients = await Promise.all(ERAS.map((era) => gateway.connect(era)));
    const running = clients[0].text("probe__wait", { gate: slow.file });
    await slow.reached();
    const before = await gateway.repo("api");

    let isDone = false;
    const traffic = clients.map(async (client) => {
      for (let count = 0; !isDone; count++)
        expect(await client.text("probe__echo", { text: `${count}` })).toBe(`${count}`);
    });
    for (let round = 0; round < 3; round++) {
      expect(await box.cli(["restart"])).toMatchObject({
        code: 0,
        stdout: expect.stringContaining("finishing its calls"),
      });
    }
    isDone = true;
    await Promise.all(traffic);

    const after = await gateway.repo("api");
    expect(after).toMatchObject({ state: "ready", restarts: 3, port: port ?? expect.any(Number) });
    expect(after.pid).not.toBe(before.pid);
    slow.open();
    expect(await running).toBe("done");
    await until(() => !isAlive(before.pid));
  });
});

test("restart keeps the old worker when the new one cannot start", async () => {
  const box = sandbox();
  const preload = box.write("preload.cjs", "");
  const gateway = await box.serve({
    repositories: { api: { path: box.repo("api"), env: { NODE_OPTIONS: `--require "${preload}"` } } },
  });
  const client = await gateway.connect("modern");
  await client.text("git_status");
  const { pid } = await gateway.repo("api");
  box.write(preload, 'throw new Error("broken upgrade");');
  expect(await box.cli(["restart"])).toMatchObject({ code: 1, stderr: expect.stringContaining("broken upgrade") });
  await client.text("git_status");
  expect(await gateway.repo("api")).toMatchObject({ state: "ready", pid });
});
