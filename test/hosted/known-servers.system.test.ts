// The real reference servers, pasted into the config as their own pages write them.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { ROOT, sandbox, sharedSandbox } from "../support/sandbox.js";
import { linesOf } from "../support/servers.js";

const box = sharedSandbox();
const program = (name) => join(ROOT, "node_modules/.bin", `mcp-server-${name}`);
let agents;

beforeAll(async () => {
  const api = box.repo("api");
  box.git(api, "worktree", "add", box.path("api-fix"));
  box.write("notes/todo.txt", "milk");
  const mcpServers = {
    memory: { command: program("memory"), env: { MEMORY_FILE_PATH: box.path("memory.jsonl") } },
    files: { command: program("filesystem"), args: [box.path("notes")] },
    docs: { command: program("filesystem"), args: ["${workspaceFolder}/docs"] },
    thinking: { command: program("sequential-thinking") },
  };
  for (const checkout of ["api", "api-fix"]) box.write(`${checkout}/docs/guide.md`, "");
  const gateway = await box.serve({ repositories: { api }, mcpServers });
  const answers = { roots: () => ({ roots: [{ uri: `file://${api}` }] }) };
  agents = await Promise.all(
    ["api", "api-fix"].map((cwd) => gateway.connect("legacy", { cwd: box.path(cwd), answers })),
  );
});

test("two agents that write to the memory server at once lose nothing", async () => {
  const names = Array.from({ length: 40 }, (_, index) => `fact-${index}`);
  const write = (name, index) =>
    agents[index % 2].text("memory__create_entities", { entities: [{ name, entityType: "fact", observations: [] }] });
  await Promise.all(names.map(write));
  const lines = readFileSync(box.path("memory.jsonl"), "utf8").trim().split("\n");
  expect(lines.map((line) => JSON.parse(line).name).sort()).toEqual(names.sort());
});

test("nor do they with the same entry in two repositories", async () => {
  const own = sandbox();
  const mcpServers = { memory: { command: program("memory"), env: { MEMORY_FILE_PATH: own.path("memory.jsonl") } } };
  const repositories = Object.fromEntries(["api", "web"].map((name) => [name, { path: own.repo(name), mcpServers }]));
  const agent = await (await own.serve({ repositories })).connect("legacy");
  const entities = (index) => [{ name: `fact-${index}`, entityType: "fact", observations: [] }];
  const write = (_, index) =>
    agent.text("memory__create_entities", { repo: index % 2 ? "api" : "web", entities: entities(index) });
  await Promise.all(Array.from({ length: 40 }, write));
  expect(linesOf(own.path("memory.jsonl"))).toHaveLength(40);
});

test("a filesystem server keeps its folder", async () => {
  expect(await agents[1].text("files__read_text_file", { path: box.path("notes/todo.txt") })).toBe("milk");
  expect(await agents[1].error("files__read_text_file", { path: box.path("api/README.md") })).toContain("denied");
  expect(await agents[1].text("docs__list_allowed_directories")).toContain(box.path("api-fix/docs"));
});

test("an agent does not see another's thoughts", async () => {
  const thought = { thought: "hm", thoughtNumber: 1, totalThoughts: 2, nextThoughtNeeded: true };
  const think = (agent, more) => agent.text("thinking__sequentialthinking", { ...thought, ...more });
  expect(await think(agents[0], { branchFromThought: 1, branchId: "mine" })).toContain("mine");
  expect(await think(agents[1])).not.toContain("mine");
});
