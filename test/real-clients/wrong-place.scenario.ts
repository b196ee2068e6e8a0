// A real client in a project that was never added, while the gateway serves just one other repository.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { freePort, until } from "../support/processes.js";
import { ROOT, sharedSandbox } from "../support/sandbox.js";
import { assertLoopbackOnly, openWindow } from "./agent-window.js";
import { PROGRAMS } from "./programs.js";

const UNCOMMITTED = "Work that is not committed\n";

const box = sharedSandbox();
const readme = (repo) => readFileSync(box.path(repo, "README.md"), "utf8");

beforeAll(async () => {
  assertLoopbackOnly();
  box.repo("never-added");
  await box.serve({
    listen: { port: await freePort() },
    repositories: { api: box.repo("api") },
    mcpServers: { files: { command: join(ROOT, "node_modules/.bin/mcp-server-filesystem"), args: ["${repo.path}"] } },
  });
  await until(async () => (await box.cli(["tools"])).stdout.includes("files__write_file"));
  for (const [file, text] of PROGRAMS.flatMap(({ files = {} }) => Object.entries(files))) box.write(file, text);
  expect(await box.cli(["connect", ...PROGRAMS.map(({ name }) => name)])).toMatchObject({ code: 0, stderr: "" });
});

test.for(PROGRAMS)("$name: a write is refused with the fix, until it names a repository", async (program) => {
  box.write("api/README.md", UNCOMMITTED);
  const window = await openWindow(box, program, { cwd: box.path("never-added") });
  const write = { path: "README.md", content: "Written\n" };

  const seen = await window.call("files__write_file", write);
  expect([readme("api"), readme("never-added")]).toEqual([UNCOMMITTED, "# never-added\n"]);
  expect(seen).toContain(`repomux add ${box.path("never-added")}`);

  await window.call("files__write_file", { ...write, repo: "api" });
  expect(readme("api")).toBe(write.content);
  await window.close();
});

test("claude: a subagent in a worktree of its own does not write to its parent's checkout", async () => {
  box.write("api/README.md", UNCOMMITTED);
  const claude = PROGRAMS.find(({ name }) => name === "claude");
  const env = { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" };
  const window = await openWindow(box, claude, { cwd: box.path("api"), env });
  const write = { path: "README.md", content: "Written\n" };
  await window.call("Agent", {
    description: "d",
    prompt: "p",
    subagent_type: "general-purpose",
    isolation: "worktree",
  });

  const seen = await window.call("files__write_file", write);
  expect(readme("api")).toBe(UNCOMMITTED);
  const [worktree] = /^\/.*\/\.claude\/worktrees\/.*$/m.exec(seen);
  await window.call("files__write_file", { ...write, repo: worktree });
  expect([readme("api"), readFileSync(join(worktree, "README.md"), "utf8")]).toEqual([UNCOMMITTED, write.content]);

  await window.endSubagent();
  await window.call("files__write_file", write);
  expect(readme("api")).toBe(write.content);
  await window.close();
});
