// An agent stays under the rules of its own repository, and in its own checkout.
import { spawnSync } from "node:child_process";
import { beforeAll, describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { until } from "../support/processes.js";
import { sharedSandbox } from "../support/sandbox.js";
import { scripted, scriptedRemote } from "../support/scripted.js";

const box = sharedSandbox();
let gateway;

const rootsAt = (...names) => ({
  answers: { roots: () => ({ roots: names.map((name) => ({ uri: `file://${box.path(name)}` })) }) },
});

beforeAll(async () => {
  const off = { disabled: true };
  gateway = await box.serve({
    repositories: {
      api: box.repo("api"),
      vendor: { path: box.repo("vendor"), readOnly: true },
      filtered: { path: box.repo("filtered"), tools: { deny: ["*__run"] } },
      without: { path: box.repo("without"), mcpServers: { remote: off, shared: off, own: off } },
    },
    mcpServers: {
      remote: { url: await scriptedRemote(box, () => false) },
      shared: scripted(() => false),
      own: scripted(() => false, { scope: "session" }),
    },
  });
  const client = await gateway.connect("modern");
  await until(async () => (await client.toolNames()).filter((name) => name.endsWith("__run")).length === 3);
});

describe.each(["remote__run", "shared__run", "own__run"])("%s, of a top-level server, on /mcp", (tool) => {
  test.each([
    ["vendor", "is readOnly"],
    ["filtered", 'the "tools" filter'],
    ["without", "does not offer"],
  ])("is refused to an agent in %s", async (repo, reason) => {
    for (const era of ERAS) {
      const client = await gateway.connect(era, { agent: `${era} in ${repo}`, ...rootsAt(repo) });
      expect(await client.error(tool)).toContain(reason);
    }
  });

  test("runs for an agent in another repository, or in none", async () => {
    for (const cwd of [box.path("api"), box.home])
      expect(await (await gateway.connect("legacy", { cwd })).text(tool)).toBe("ran");
  });

  test("runs for an agent that has a read-only repository open beside its own", async () => {
    const client = await gateway.connect("legacy", rootsAt("api", "vendor"));
    expect(await client.text(tool)).toBe("ran");
  });
});

test("a client that does not give its roots is not told to pass an argument that the tool lacks", async () => {
  const client = await gateway.connect("legacy", { answers: { roots: () => new Promise(() => {}) } });
  expect(await client.error("remote__run")).toContain('Try again, or have the user connect it to "/mcp/REPO"');
});

describe("while a subagent of Claude Code has a worktree", () => {
  const worktree = () => box.path("api/.claude/worktrees/agent-1");
  const lock = (holder, kind = "agent") =>
    box.git(box.path("api"), "worktree", "lock", "--reason", `claude ${kind} agent-1 (pid ${holder})`, worktree());
  const unlock = () => box.git(box.path("api"), "worktree", "unlock", worktree());
  const claudeCode = (options) => gateway.connect("modern", { name: "claude-code", agent: "claude", ...options });

  beforeAll(() => {
    box.git(box.path("api"), "worktree", "add", "--detach", worktree());
    lock(process.pid);
  });

  test("a call must name its checkout by a path", async () => {
    for (const client of [await claudeCode(rootsAt("api")), await claudeCode({ cwd: box.path("api") })]) {
      for (const [tool, args] of [
        ["own__run"],
        ["git_status"],
        ["git_status", { repo: "api" }],
        ["git_status", { repo: "." }],
      ])
        expect(await client.error(tool, args)).toContain(`as one of these paths.\n${box.path("api")}\n${worktree()}`);
      for (const repo of [box.path("api"), worktree()])
        expect(await client.text("git_status", { repo })).toContain(`api: ${repo} `);
      expect(await client.text("git_status", { repo: "vendor" })).toContain("vendor: ");
      expect(await client.text("shared__run")).toBe("ran");
    }
  });

  test("a window that names its process is asked only for its own subagents", async () => {
    const windowOf = (pid) => claudeCode({ agent: `claude-${pid}-1`, ...rootsAt("api") });
    expect(await (await windowOf(process.pid)).error("git_status")).toContain("a subagent works in a worktree");
    expect(await (await windowOf(process.ppid)).text("git_status")).toContain(`api: ${box.path("api")} `);
  });

  test("other clients are not asked, and nobody is once the subagent has ended or crashed", async () => {
    const inMain = `api: ${box.path("api")} `;
    expect(await (await gateway.connect("legacy", rootsAt("api"))).text("git_status")).toContain(inMain);
    const client = await claudeCode(rootsAt("api"));
    unlock();
    expect(await client.text("git_status")).toContain(inMain);
    const reusedPid = `${process.pid} start 1`;
    for (const [holder, kind] of [[spawnSync("true").pid], [reusedPid], [process.pid, "session"]]) {
      lock(holder, kind);
      expect(await client.text("git_status")).toContain(inMain);
      unlock();
    }
  });
});
