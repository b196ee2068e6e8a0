// The real clients after a plain `repomux connect`. The tests build on each other: every client opens two windows in
// one worktree, and the windows stay open through a gateway restart until the browsers have been tried.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { beforeAll, describe, expect, test } from "vitest";
import { freePort } from "../support/processes.js";
import { sharedSandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";
import { assertLoopbackOnly, openWindow } from "./agent-window.js";
import { installed, PROGRAMS } from "./programs.js";

const BRANCH = "agents-branch";

const box = sharedSandbox();
/** Two windows for each client's name. */
const windows = {};
let gateway;
let mainCheckout;
let worktree;

beforeAll(async () => {
  assertLoopbackOnly();
  mainCheckout = box.repo("api");
  // A second repository, so that the gateway cannot choose a checkout by elimination.
  const web = box.repo("web");
  worktree = box.path("my tree 100% %41 é日本");
  box.git(mainCheckout, "worktree", "add", "-b", BRANCH, worktree);
  for (const folder of [`${worktree}/src`, box.path("elsewhere"), box.path("tmp")]) mkdirSync(folder);

  gateway = await box.serve({
    listen: { port: await freePort() },
    repositories: { api: mainCheckout, web },
    mcpServers: {
      checkout: probe({}, { scope: "checkout" }),
      session: probe({}, { scope: "session" }),
      browser: playwrightServer(),
    },
  });
  // Listing the tools once fills the catalog, so that no client's start-up waits for these servers.
  expect((await box.cli(["tools"])).stdout).toContain("browser__browser_navigate");
  for (const [file, text] of PROGRAMS.flatMap(({ files = {} }) => Object.entries(files))) box.write(file, text);
  expect(await box.cli(["connect", ...PROGRAMS.map(({ name }) => name)])).toMatchObject({ code: 0, stderr: "" });
});

describe("a call without a repo runs in the client's worktree", () => {
  test.for(PROGRAMS)("$name", async (program) => {
    const cwd = `${worktree}/src`;
    const env = { PWD: program.worksInPwd ? cwd : mainCheckout };
    windows[program.name] = [];
    for (const options of [{ cwd, env }, { cwd }]) {
      const window = await openWindow(box, program, options);
      windows[program.name].push(window);
      await expectCallsInWorktree(window);
    }
  });
});

test("opencode moves to the folder that PWD names, and its calls run where its own shell does", async () => {
  const program = PROGRAMS.find(({ worksInPwd }) => worksInPwd);
  for (const [cwd, PWD, branch] of [
    [worktree, mainCheckout, "main"],
    [mainCheckout, worktree, BRANCH],
  ]) {
    const window = await openWindow(box, program, { cwd, env: { PWD } });
    expect((await window.call("bash", { command: "pwd -P", description: "Show the folder" })).trim()).toBe(PWD);
    expect(await window.call("git_status")).toContain(`on branch ${branch}`);
    await window.close();
  }
});

describe("and still does after a gateway restart", () => {
  beforeAll(async () => {
    await gateway.stop();
    gateway = await box.serve();
  });

  test.for(PROGRAMS)("$name", ({ name }) => expectCallsInWorktree(windows[name][0]));
});

describe("two windows in one checkout each keep an instance of a session server", () => {
  test.for(PROGRAMS)("$name", async ({ name }) => {
    const [first, second] = windows[name];
    const instance = await whoami(first, "session");
    expect(instance.cwd).toBe(worktree);
    expect((await whoami(second, "session")).pid).not.toBe(instance.pid);
    expect((await whoami(first, "session")).pid).toBe(instance.pid);
  });
});

describe("with @playwright/mcp, each window sees only its own page", () => {
  let site;
  beforeAll(async () => {
    site = await serveHeadings();
  });

  test.for(PROGRAMS)("$name", async ({ name }) => {
    const pages = windows[name].map((window, index) => ({ window, heading: `page-of-${name}-${index}` }));
    for (const { window, heading } of pages)
      await window.call("browser__browser_navigate", { url: `${site}/${heading}` });
    for (const { window, heading } of pages) {
      const snapshot = await window.call("browser__browser_snapshot");
      expect(new Set(snapshot.match(/page-of-\w+-\d/g)), snapshot).toEqual(new Set([heading]));
    }
    expect(browserProcesses()).not.toEqual([]);
    for (const { window } of pages) expect((await window.close()).code).toBe(0);
  });
});

describe("a session server answers a client outside every repository", () => {
  test.for(PROGRAMS)("$name", async (program) => {
    const window = await openWindow(box, program, { cwd: box.path("elsewhere") });
    expect([mainCheckout, worktree]).not.toContain((await whoami(window, "session")).cwd);
    await window.close();
  });
});

test("no browser is left once the windows are gone, while the gateway runs on", async () => {
  await expect.poll(browserProcesses, { timeout: 120_000, interval: 500 }).toEqual([]);
  expect((await gateway.status()).state).toBe("ready");
});

async function expectCallsInWorktree(window) {
  const status = await window.call("git_status");
  expect(status).toContain(worktree);
  expect(status).toContain(BRANCH);
  expect((await whoami(window, "checkout")).cwd).toBe(worktree);
}

/** Clients put their own text around a result, so the probe's JSON is cut out of it. */
async function whoami(window, server) {
  const text = await window.call(`${server}__whoami`);
  expect(text).toContain('"pid"');
  return JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
}

function playwrightServer() {
  const chromium = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  // In the user namespace everyone is root, and Chromium's sandbox refuses root.
  const flags = ["--isolated", "--headless", "--no-sandbox", `--executable-path=${chromium}`];
  return {
    command: process.execPath,
    args: [installed("@playwright/mcp/cli.js"), ...flags],
    env: { TMPDIR: box.path("tmp") },
  };
}

/** A browser's processes name their profile, which lies in the test's home. */
function browserProcesses() {
  const commands = execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" }).split("\n");
  return commands.filter((command) => command.includes("chrom") && command.includes(box.home));
}

/** Serves a page for any path, with the path as its heading. Resolves with the site's URL. */
async function serveHeadings() {
  const server = createServer(({ url }, response) => {
    response.writeHead(200, { "content-type": "text/html" }).end(`<h1>${url.replace(/[^\w-]/g, "")}</h1>`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  box.defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
