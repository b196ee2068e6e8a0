// Installs the package as a user would, which needs the npm registry.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { RunningGateway } from "../support/gateway.js";
import { ROOT, sandbox, sharedSandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";
import { jobFrom, PLATFORMS } from "./support.js";

const INSTALL_MS = 600_000;
const buildBox = sharedSandbox();
let source;

/** With the developer's own npm settings and cache. */
async function npm(cwd, ...args) {
  const options = { cwd, env: process.env };
  const { code, stdout, stderr } = await buildBox.spawn("npm", [...args, "--prefer-offline"], options).exited;
  expect(code, stderr).toBe(0);
  return stdout;
}

// A copy, since packing builds, and other tests are running from this checkout's dist.
beforeAll(() => {
  source = buildBox.repo("source", {});
  const listing = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  const files = String(listing)
    .split("\0")
    .filter((file) => file && existsSync(join(ROOT, file)));
  for (const file of files) cpSync(join(ROOT, file), join(source, file));
  buildBox.commit(source, "The working tree", {});
});

test(
  "the tarball has nothing stale, and works from an empty prefix with no install script",
  async () => {
    symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
    for (const stale of ["dist/src/cli/renamed.js", "dist/src/removed/old.js"]) buildBox.write(join(source, stale), "");
    await npm(source, "pack", "--pack-destination", buildBox.home);
    const tarball = buildBox.path(readdirSync(buildBox.home).find((name) => name.endsWith(".tgz")));
    const packed = execFileSync("tar", ["-tzf", tarball], { encoding: "utf8" });
    expect(packed).not.toMatch(/renamed|removed|package\/(test|node_modules)\//);

    const box = sandbox();
    // light-my-request is a dependency only to hold fastify to a version of it that supports Node 20.
    await npm(
      box.home,
      "install",
      "--global",
      "--ignore-scripts",
      "--engine-strict",
      "--prefix",
      box.path("prefix"),
      tarball,
    );
    await expectWorking(box, box.path("prefix/bin/repomux"));
  },
  INSTALL_MS,
);

test(
  "the git URL works from an empty prefix",
  async () => {
    const box = sandbox();
    await npm(box.home, "install", "--prefix", box.path("prefix"), `git+file://${source}`);
    await expectWorking(box, box.path("prefix/node_modules/.bin/repomux"));
  },
  INSTALL_MS,
);

test(
  "the git URL works under --global, as a copy that a second install replaces",
  async () => {
    const box = sandbox();
    const globally = (...args) => npm(box.home, ...args, "--global", "--prefix", box.path("prefix"));
    for (const _time of ["first", "again"]) {
      await globally("install", `git+file://${source}`);
      const installed = readdirSync(box.path("prefix/lib/node_modules"), { withFileTypes: true });
      expect(installed.map((entry) => [entry.name, entry.isDirectory()])).toEqual([["repomux", true]]);
      // Fails for a dependency that is missing.
      await globally("ls", "--all");
    }
    await expectWorking(box, box.path("prefix/bin/repomux"));
  },
  INSTALL_MS,
);

// Without it, a global install from git loses files only when the registry is slow. scripts/prepare.mjs says why.
test("npm is made to unpack the package before its dependencies", () => {
  const { bundleDependencies, devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(bundleDependencies.map((name) => name in devDependencies)).toEqual([true]);
});

test("no dependency compiles or downloads anything when it is installed", () => {
  const { packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
  expect(Object.keys(packages).filter((name) => packages[name].hasInstallScript && !packages[name].dev)).toEqual([]);
});

async function expectWorking(box, repomux) {
  const api = box.repo("api", { "cart.py": "def checkout_total():\n    return 0\n" });
  const run = async (...args) => {
    const { code, stdout, stderr } = await box.spawn(repomux, args, { cwd: api }).exited;
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  };
  box.writeConfig({ mcpServers: { probe: probe() } });
  await run("add", api);
  const gateway = await RunningGateway.start(box, box.spawn(repomux, ["serve"]));

  expect(await run("call", "git_log")).toContain("Start api");
  expect(await (await gateway.connect("modern")).text("probe__echo", { text: "hosted" })).toBe("hosted");
  // These need ripgrep's binary, and a thread with its grammars.
  expect(await run("call", "code_search", '{"query": "return 0"}')).toContain("cart.py");
  expect(await run("call", "code_symbols", '{"query": "checkout"}')).toContain("checkout_total");
  const page = await (await gateway.fetch("/")).text();
  const assets = page.match(/(?<=(?:href|src)=")dashboard\/[^"]+/g);
  expect(assets).toContain("dashboard/main.js");
  for (const asset of assets) expect((await gateway.fetch(`/${asset}`)).status, asset).toBe(200);
  for (const platform of PLATFORMS) {
    const { argv } = jobFrom[platform](await run("service", "install", "--print", "--platform", platform));
    expect(argv[1]).toContain(box.path("prefix"));
  }
}
