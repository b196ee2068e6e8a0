// The state directory is a small tmpfs in a mount namespace, which the test really fills.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RunningGateway } from "../support/gateway.js";
import { until } from "../support/processes.js";
import { CLI, sandbox } from "../support/sandbox.js";
import { BROWSER, holdNextRefresh, setUp } from "./support.js";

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
  // It ends where a block does, on any page size.
  const record = { ...JSON.parse(readFileSync(file, "utf8")), note: "" };
  record.note = "x".repeat(65536 - JSON.stringify(record).length);
  writeFileSync(file, JSON.stringify(record));
  fill();
  await provider.dropAccessTokens();
  expect(await client.error("issues__read")).toMatch(/ENOSPC.*Free some space.*The login is kept/);
  expect(provider.redeemed).toEqual([]);
  free();
  expect(await refresh()).toBe("did read");
});
