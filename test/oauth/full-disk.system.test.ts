// The state directory is a small tmpfs in a mount namespace, which the test really fills.
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RunningGateway } from "../support/gateway.js";
import { until } from "../support/processes.js";
import { CLI, sandbox } from "../support/sandbox.js";
import { BROWSER, holdNextRefresh, logIn, loginFiles, setUp, storedLogins } from "./support.js";

async function loggedInOnSmallDisk() {
  const box = sandbox();
  const { provider } = await setUp(box);
  const { stateDir } = box;
  mkdirSync(stateDir, { recursive: true });
  const mount = 'mount -t tmpfs -o size=2m,nr_inodes=200 small "$0" && echo mounted && read _';
  const holder = box.spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", mount, stateDir]);
  await until(() => holder.output.stdout || holder.output.stderr);
  expect(holder.output).toEqual({ stdout: "mounted\n", stderr: "" });
  const enter = ["--target", holder.child.pid, "--user", "--mount", "--preserve-credentials"];
  const run = (...args) => box.spawn("nsenter", [...enter, process.execPath, CLI, ...args], { env: { BROWSER } });
  const disk = `/proc/${holder.child.pid}/root${stateDir}`;
  Object.defineProperty(box, "stateDir", { value: disk });
  expect(await run("login", "issues").exited).toMatchObject({ code: 0 });

  const file = join(disk, "logins", readdirSync(join(disk, "logins"))[0]);
  const filler = join(disk, "filler");
  let count = 0;
  const add = (size) => writeFileSync(join(filler, String(count++)), Buffer.alloc(size));
  const serve = async () => {
    const gateway = await RunningGateway.start(box, run("serve"));
    const client = await gateway.connect("modern");
    const refresh = () => provider.dropAccessTokens().then(() => client.text("issues__read"));
    expect(await client.text("issues__read")).toBe("did read");
    return { gateway, client, refresh };
  };
  return {
    provider,
    file,
    run,
    serve,
    free: () => rmSync(filler, { recursive: true }),
    fill(what = "blocks") {
      mkdirSync(filler, { recursive: true });
      expect(() => add(4 << 20)).toThrow("ENOSPC");
      if (what === "inodes") expect(() => Array.from({ length: 200 }, () => add(0))).toThrow("ENOSPC");
    },
  };
}

/** Makes the text and the file end at `size`. */
function removeRoom(file, size) {
  const record = { ...JSON.parse(readFileSync(file, "utf8")), note: "" };
  record.note = "x".repeat(size - JSON.stringify(record).length);
  writeFileSync(file, JSON.stringify(record));
}

test.each(["blocks", "inodes"])("a login outlasts refreshes and a crash on a disk without %s", async (what) => {
  const { provider, file, run, serve, fill, free } = await loggedInOnSmallDisk();
  const { gateway, refresh } = await serve();
  // The disk fills during the first refresh, and is full before the others.
  const held = holdNextRefresh(provider);
  const answer = refresh();
  await held.reached;
  fill(what);
  held.release();
  expect(await answer).toBe("did read");
  for (let round = 0; round < 2; round++) {
    expect(readFileSync(file, "utf8")).toContain(provider.issued.at(-1));
    fill(what);
    expect(await refresh()).toBe("did read");
  }

  process.kill(gateway.pid, "SIGKILL");
  await gateway.exited;
  free();
  const next = await serve();
  expect(await next.refresh()).toBe("did read");
  expect([provider.redeemed.length, new Set(provider.redeemed).size]).toEqual([4, 4]);

  fill(what);
  expect(await run("logout", "issues").exited).toMatchObject({ code: 0 });
  expect(readFileSync(file, "utf8")).not.toContain(provider.issued.at(-1));
});

test("a token is not spent while its file has no room for the next", async () => {
  const { provider, file, serve, fill, free } = await loggedInOnSmallDisk();
  const { client, refresh } = await serve();
  removeRoom(file, 65536);
  fill();
  await provider.dropAccessTokens();
  expect(await client.error("issues__read")).toMatch(/ENOSPC.*Free some space.*The login is kept/);
  expect(provider.redeemed).toEqual([]);
  free();
  expect(await refresh()).toBe("did read");
});

test("a login that was stored without room gets it, and lasts through restarts on a full disk", async () => {
  const { provider, file, run, serve, fill } = await loggedInOnSmallDisk();
  removeRoom(file, 16384);
  let { gateway, refresh } = await serve();
  for (const end of [() => run("stop").exited, () => process.kill(gateway.pid, "SIGKILL")]) {
    fill();
    expect(await refresh()).toBe("did read");
    await end();
    await gateway.exited;
    fill();
    ({ gateway, refresh } = await serve());
  }
  expect(await refresh()).toBe("did read");
  expect([provider.redeemed.length, new Set(provider.redeemed).size]).toEqual([3, 3]);
  expect(await run("stop").exited).toMatchObject({ code: 0, stdout: expect.stringContaining("Stopped") });
});

test("a token is stored under a file size limit and in a read-only folder, or else not spent", async () => {
  const box = sandbox();
  const { provider } = await setUp(box);
  await logIn(box);
  // Root could write in any folder.
  const unprivileged = ["--map-root-user", "setpriv", "--bounding-set=-dac_override"];
  const serve = box.spawn("unshare", [...unprivileged, process.execPath, CLI, "serve"]);
  const gateway = await RunningGateway.start(box, serve);
  const client = await gateway.connect("modern");
  const limitFiles = (bytes) => execFileSync("prlimit", [`--pid=${gateway.pid}`, `--fsize=${bytes}:`]);
  const expectStoredRefresh = async () => {
    await provider.dropAccessTokens();
    expect(await client.text("issues__read")).toBe("did read");
    expect(JSON.parse(storedLogins(box)).grant.tokens.refreshToken).toBe(provider.issued.at(-1));
  };
  limitFiles(8192);
  await expectStoredRefresh();

  limitFiles(512);
  await provider.dropAccessTokens();
  expect(await client.error("issues__read")).toMatch(/EFBIG.*ulimit -f.*The login is kept/);
  expect(provider.redeemed).toHaveLength(1);
  limitFiles("unlimited");

  const folders = ["logins", "locks/logins"].map((folder) => join(box.stateDir, folder));
  for (const folder of folders) chmodSync(folder, 0o500);
  await expectStoredRefresh().finally(() => {
    for (const folder of folders) chmodSync(folder, 0o700);
  });
});

test("a file that was torn by a crash asks for a login, which mends it", async () => {
  const box = sandbox();
  const { provider } = await setUp(box);
  await logIn(box);
  const text = storedLogins(box);
  writeFileSync(loginFiles(box)[0], text.slice(0, 512).padEnd(text.length));
  const client = await (await box.serve()).connect("modern");
  expect(await client.error("issues__read")).toContain('Run "repomux login issues"');
  await logIn(box);
  expect(await client.text("issues__read")).toBe("did read");
  expect(provider.redeemed).toEqual([]);
});
