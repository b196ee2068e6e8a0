import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, beforeEach, expect } from "vitest";
import { textOf } from "../support/clients.js";
import { sharedSandbox } from "../support/sandbox.js";
import { StandIn } from "./stand-in/server.js";

export const TOKEN = "secret-of-shop";
export const TOKENS = [TOKEN, "secret-of-github-com", "secret-of-enterprise", "secret-of-gh", "secret-of-other"];

/**
 * One gateway and stand-in for a file's tests. Each test starts in a fresh checkout of acme/shop, on the pushed
 * branch "cents" with pull request 42. `configure` gives more config, once the stand-in runs.
 */
export function shop(configure = async (_scene) => ({})) {
  const box = sharedSandbox();
  const hub = new StandIn(TOKENS);
  const git = (...args) => box.git(box.path("shop"), ...args);
  const scene = { box, hub, git, text: (...call) => answer(false, ...call), error: (...call) => answer(true, ...call) };

  /** Checks what every answer promises. */
  async function answer(isError, tool, args = {}, options = {}) {
    const result = await scene.client.call(`github_${tool}`, { repo: "shop", ...args }, options);
    const text = textOf(result);
    expect(Boolean(result.isError), text).toBe(isError);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(8192);
    expect(text.split("\n")[0]).toMatch(/^\w+: \/.+ (on branch \S+|with HEAD detached at \w+)$/);
    expect(text).not.toContain("secret-of-");
    return text;
  }

  scene.pages = async (tool, args = {}) => {
    const pages = [];
    let cursor;
    do {
      pages.push(await scene.text(tool, { ...args, cursor }));
      cursor = /cursor: "(.+)"\]$/.exec(pages.at(-1))?.[1];
    } while (cursor);
    return pages;
  };

  beforeAll(async () => {
    await hub.start();
    box.defer(() => hub.stop());
    scene.github = { apiUrl: `${hub.origin}/api/v3`, token: TOKEN };
    // Newer versions of git would otherwise still be at work in .git, in the background, when it is removed.
    box.write(".gitconfig", "[maintenance]\nauto = false\n");
    const path = box.repo("shop");
    const config = await configure(scene);
    const repositories = { shop: { path, github: scene.github }, ...config.repositories };
    scene.gateway = await box.serve({ ...config, repositories }, { env: scene.env });
    scene.client = await scene.gateway.connect("modern");
  });

  beforeEach(() => {
    hub.reset();
    const leftovers = [box.path("shop/.git"), join(box.stateDir, "cache"), join(box.stateDir, "replies")];
    for (const folder of leftovers) rmSync(folder, { recursive: true, force: true });
    box.repo("shop", { "packages/cart/src/total.ts": "" });
    git("remote", "add", "origin", "https://127.0.0.1/acme/shop.git");
    git("checkout", "-b", "cents");
    scene.sha = scene.commit();
    scene.repo = hub.addRepo("acme/shop");
    scene.pull = scene.repo.addPull(42, "cents", scene.sha);
  });

  // Two tests within one second would otherwise make the same commit, and share the worker's cached reads.
  let commits = 0;
  scene.commit = () => {
    git("commit", "--allow-empty", "--message", "Round totals", "--message", `Attempt ${++commits}`);
    return git("rev-parse", "HEAD");
  };

  afterEach(() => {
    expect(hub.mistakes).toEqual([]);
    expect(scene.gateway.log()).not.toContain("secret-of-");
  });
  return scene;
}

/** A failed step as the runner logs it: with a byte-order mark, timestamps and colours. */
export function jobLog(command, output) {
  const lines = [
    `##[group]Run ${command}`,
    `\x1b[36;1m${command}\x1b[0m`,
    "shell: /usr/bin/bash -e {0}",
    "##[endgroup]",
    ...output,
    "##[error]Process completed with exit code 1.",
  ];
  return `\uFEFF${lines.map((line) => `2026-03-02T09:30:00.0000000Z ${line}\n`).join("")}`;
}

export const TYPE_ERROR = jobLog("npm run typecheck", [
  "src/total.ts(14,9): error TS2322: Type 'string' is not assignable to type 'number'.",
]);

export const TEST_FAILURE = jobLog("pytest -q", [
  "=================================== FAILURES ===================================",
  "_________________________________ test_rounding ________________________________",
  "",
  "    def test_rounding():",
  ">       assert total([0.1, 0.2]) == 0.3",
  "E       assert 0.30000000000000004 == 0.3",
  "",
  "tests/test_total.py:8: AssertionError",
  "=========================== short test summary info ============================",
  "FAILED tests/test_total.py::test_rounding - assert 0.30000000000000004 == 0.3",
  "1 failed, 31 passed in 0.42s",
]);

export const refuse =
  (status, message, headers = {}) =>
  () => ({ status, body: { message }, headers });
