// The real filesystem server shows what a wrong guess would cost: a file is overwritten.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { eventsOf, messagesOf, openSession, request } from "../support/raw.js";
import { ROOT, sandbox, sharedSandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";

const FILES = { command: join(ROOT, "node_modules/.bin/mcp-server-filesystem"), args: ["."] };
const OVERWRITE = { path: "README.md", content: "overwritten" };

const withRoots = (...paths) => ({
  answers: { roots: () => ({ roots: paths.map((path) => ({ uri: pathToFileURL(path).href })) }) },
});

describe("with one repository", () => {
  const box = sharedSandbox();
  let gateway;
  let api;
  let project;

  beforeAll(async () => {
    [api, project] = [box.repo("api"), box.repo("never added")];
    box.write("api/README.md", "uncommitted");
    gateway = await box.serve({
      repositories: { api },
      mcpServers: { files: FILES, absolute: { ...FILES, args: [api] } },
    });
  });

  async function refusalOfWrite(agent, args = {}) {
    const refusal = await agent.error("files__write_file", { ...OVERWRITE, ...args });
    expect(readFileSync(join(api, "README.md"), "utf8")).toBe("uncommitted");
    return refusal;
  }

  describe.each(ERAS)("a %s agent in a project that was never added", (era) => {
    test.each([
      ["a header", () => ({ cwd: project })],
      ["its roots", () => withRoots(project)],
      ["its first root", () => withRoots(project, api)],
    ])("is refused by %s, unless it passes repo", async (_, options) => {
      const agent = await gateway.connect(era, options());
      expect(await refusalOfWrite(agent)).toContain(`repomux add '${project}'`);
      expect(await agent.error("git_status")).toContain("repomux add");
      expect(await agent.text("files__read_text_file", { path: "README.md", repo: "api" })).toContain("uncommitted");
    });
  });

  test.each([
    ["fails to give its roots", () => Promise.reject(new Error("No workspace"))],
    ["works on another machine", () => ({ roots: [{ uri: "file://laptop/home/u/api" }] })],
  ])("a client that %s is refused", async (_, roots) => {
    expect(await refusalOfWrite(await gateway.connect("legacy", { answers: { roots } }))).toContain(
      "Say which repository",
    );
  });

  test("a client that had only listed its tools is refused in the folder of its removed worktree", async () => {
    const cwd = box.path("api/.worktrees/listed");
    box.git(api, "worktree", "add", "--detach", cwd);
    const agent = await gateway.connect("modern", withRoots(cwd));
    const known = () => readFileSync(join(box.stateDir, "worktrees.json"), "utf8");
    await expect.poll(() => agent.toolNames().then(known)).toContain(cwd);
    box.git(api, "worktree", "remove", cwd);
    box.write(join(cwd, "node_modules/.vite/deps.json"), "{}");
    expect(await refusalOfWrite(agent)).toContain("was a worktree");
  });

  test("a server that was given the repository's path follows the agent into its worktree", async () => {
    const cwd = box.path("followed");
    box.git(api, "worktree", "add", "--detach", cwd);
    const agent = await gateway.connect("legacy", { cwd });
    await expect.poll(() => agent.text("absolute__list_allowed_directories")).toBe(`Allowed directories:\n${cwd}`);
  });

  test("a client that is too slow to give its roots is refused", async () => {
    const { send } = await openSession(gateway, "2025-06-18", { roots: {} });
    const call = request(1, "tools/call", { name: "files__write_file", arguments: OVERWRITE });
    const [, { result }] = await messagesOf(eventsOf(await send(call)));
    expect(result._meta["repomux/error"]).toEqual({ code: "repo_required", ran: "no" });
  });

  describe.each(["beside", "api/.claude/worktrees/inside"])("the folder of the removed worktree %s", (name) => {
    const remake = (path) => box.write(join(path, "node_modules/.vite/deps.json"), "{}");

    test("is refused however the agent names it, also by a restarted gateway", async () => {
      const cwd = box.path(name);
      box.git(api, "worktree", "add", "--detach", cwd);
      await (await gateway.connect("legacy", { cwd })).text("files__write_file", OVERWRITE);
      box.git(api, "worktree", "remove", "--force", cwd);
      remake(cwd);
      await gateway.stop();
      gateway = await box.serve();

      const refusal = `"${cwd}" was a worktree`;
      for (const options of [{ cwd }, { cwd: join(cwd, "node_modules") }, { cwd, repo: "api" }, withRoots(cwd)])
        expect(await refusalOfWrite(await gateway.connect("legacy", options))).toContain(refusal);
      const agent = await gateway.connect("modern", { cwd });
      for (const repo of ["api", ".", cwd]) expect(await refusalOfWrite(agent, { repo })).toContain(refusal);
      expect(await agent.text("git_status", { repo: api })).toContain(`api: ${api} on`);

      rmSync(cwd, { recursive: true });
      box.git(api, "worktree", "add", "--detach", cwd);
      expect(await agent.text("git_status")).toContain(`api: ${cwd} `);
    });
  });
});

test("the folder of a worktree that was deleted before any call is refused", async () => {
  const box = sandbox();
  const [api, cwd] = [box.repo("api"), box.path("api/.worktrees/fix")];
  box.git(api, "worktree", "add", "--detach", cwd);
  rmSync(cwd, { recursive: true });
  box.write(join(cwd, "node_modules/.vite/deps.json"), "{}");
  const agent = await (await box.serve({ repositories: { api } })).connect("modern", { cwd });
  expect(await agent.error("git_status")).toContain("was a worktree");
});

test("a worktree that several names could stand for, or a name with no default worktree, is refused", async () => {
  const box = sandbox();
  const source = box.repo("source");
  const bare = box.path("shop");
  box.git(box.home, "clone", "--bare", source, join(bare, ".git"));
  for (const name of ["one", "two"]) box.git(bare, "worktree", "add", "-b", name, name);
  for (const name of ["staging", "live", "other"]) box.git(source, "worktree", "add", "--detach", box.path(name));
  const gateway = await box.serve({
    repositories: { shop: bare, staging: box.path("staging"), live: box.path("live") },
  });
  const agent = await gateway.connect("modern", { cwd: box.path("other") });
  expect(await agent.error("git_status")).toMatch(/several configured repositories.*\nstaging: .*\nlive: /s);
  expect(await agent.text("git_status", { repo: "live" })).toContain(`live: ${box.path("other")} `);
  expect(await agent.error("git_status", { repo: "shop" })).toContain(`paths.\n${bare}/one\n${bare}/two`);
});

test("a server without a checkout cannot reach the gateway's own files, and finds its script beside the config", async () => {
  const box = sandbox();
  box.write(box.secretsFile, "TOKEN=kept-secret\n", 0o600);
  box.write(".config/repomux/servers/probe.mjs", readFileSync(probe().args[0]));
  const mcpServers = {
    own: { ...FILES, scope: "session" },
    all: { ...FILES, scope: "shared", cwd: "." },
    script: { command: process.execPath, args: ["servers/probe.mjs"], scope: "shared" },
  };
  const agent = await (await box.serve({ mcpServers })).connect("legacy");
  await agent.toolNames();
  for (const server of ["own", "all"])
    for (const path of ["env", box.secretsFile, box.configFile, join(box.stateDir, "credentials.json")])
      expect(await agent.error(`${server}__read_text_file`, { path })).toMatch(/denied|ENOENT/);
  expect(await agent.text("script__echo", { text: "found" })).toBe("found");
});

test("a checkout that holds the gateway's own files is no server's default directory", async () => {
  const box = sandbox();
  box.git(box.home, "init");
  const mcpServers = { files: FILES, chosen: probe({}, { cwd: "." }) };
  const agent = await (await box.serve({ repositories: { dotfiles: box.home }, mcpServers })).connect("legacy");
  expect(await agent.error("files__read_text_file", { path: box.configFile })).toContain("holds the gateway's own");
  expect(await agent.text("chosen__echo", { text: "runs" })).toBe("runs");
});

test("a name in repositoryFolders keeps its folder when the clone is deleted or made again", async () => {
  const box = sandbox();
  const older = box.repo("work/api");
  let gateway = await box.serve({ repositoryFolders: ["~/work", "~/private"] });
  const paths = async () => {
    await gateway.reload();
    return Object.fromEntries((await gateway.status()).repos.map(({ name, path }) => [name, path]));
  };
  const newer = box.repo("private/api");
  expect(await paths()).toEqual({ api: older, "api-2": newer });
  rmSync(older, { recursive: true });
  expect(await paths()).toEqual({ "api-2": newer });
  await gateway.stop();
  box.repo("work/api");
  gateway = await box.serve();
  expect(await paths()).toEqual({ api: older, "api-2": newer });
});
