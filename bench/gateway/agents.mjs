// The memory of eight agents' servers: behind the gateway, and as each client would start them itself.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { SETTLE_MS } from "./memory.mjs";
import { REPO_FILES, realServers, startApiStandIn } from "./real-servers.mjs";
import { processTree, repomuxWith, withLaunched } from "./subjects.mjs";

export const DIRECT = "direct";
const AGENTS = 8;

/** One after the other, since PSS would let each side's processes pay for a part of the other's shared pages. */
export async function measureAgents(builds, home, report) {
  const api = await startApiStandIn();
  const servers = realServers(home, api.url);
  const { repo, worktrees } = makeWorktrees(home);
  const measure = async (subject, roots) => {
    await sleep(SETTLE_MS);
    const pids = roots.flatMap(processTree).map(({ pid }) => pid);
    const withoutBrowsers = pids.filter((pid) => !readlinkSync(`/proc/${pid}/exe`).includes("chrom"));
    report.add("Eight agents, eight servers each: PSS, MB", subject, pssMegabytes(pids));
    report.add("The same without the two browsers: PSS, MB", subject, pssMegabytes(withoutBrowsers));
    report.add("The same without the two browsers: processes", subject, withoutBrowsers.length);
  };

  const mcpServers = Object.fromEntries(Object.entries(servers).map(([name, { entry }]) => [name, entry]));
  for (const build of builds) {
    const gateway = repomuxWith(join(home, `${build.name}-agents`), build, { repositories: { repo }, mcpServers });
    const open = (launched) => (worktree) => openThroughGateway(launched, worktree, Object.keys(servers));
    // An installed gateway has seen its servers before.
    await withLaunched(gateway, home, async (launched) => (await open(launched)(worktrees[0])).close());
    await withLaunched(gateway, home, (launched) =>
      withAgents(worktrees, servers, open(launched), () => measure(build.name, [launched.pid])),
    );
  }
  const pidsOf = (agents) => agents.flatMap(({ pids }) => pids);
  const open = (worktree) => openDirectly(home, worktree, mcpServers);
  await withAgents(worktrees, servers, open, (agents) => measure(DIRECT, pidsOf(agents)));
  api.stop();
}

/** Each agent calls two servers, the next one along for each agent, so that every server is called equally often. */
async function withAgents(worktrees, servers, open, work) {
  const names = Object.keys(servers);
  const agents = [];
  try {
    for (const [index, worktree] of worktrees.entries()) {
      agents.push(await open(worktree));
      for (const name of [names[index % names.length], names[(index + 1) % names.length]]) {
        const [tool, args, expected] = servers[name].call(worktree);
        const { content, isError } = await agents.at(-1).call(name, tool, args);
        const text = content.map((block) => block.text).join("\n");
        if (isError || !text.includes(expected)) throw new Error(`Wrong answer from ${name}: ${text.slice(0, 300)}`);
      }
    }
    await work(agents);
  } finally {
    await Promise.all(agents.map((agent) => agent.close()));
  }
}

async function openThroughGateway({ port, headers }, worktree, serverNames) {
  const transport = new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${port}/mcp`), {
    requestInit: { headers },
  });
  const client = await startUp(worktree, transport);
  const deadline = performance.now() + 60_000;
  for (;;) {
    const { tools } = await client.listTools();
    const missing = serverNames.filter((server) => !tools.some(({ name }) => name.startsWith(`${server}__`)));
    if (missing.length === 0) break;
    if (performance.now() > deadline) throw new Error(`The gateway does not list ${missing.join(", ")}`);
    await sleep(250);
  }
  return {
    call: (server, tool, args) => client.callTool({ name: `${server}__${tool}`, arguments: args }),
    close: () => client.close(),
  };
}

async function openDirectly(home, worktree, entries) {
  const connect = async ([name, { env, ...entry }]) => {
    const options = { ...entry, cwd: worktree, env: { HOME: home, ...env }, stderr: "ignore" };
    return [name, await startUp(worktree, new StdioClientTransport(options))];
  };
  const clients = Object.fromEntries(await Promise.all(Object.entries(entries).map(connect)));
  return {
    pids: Object.values(clients).map(({ transport }) => transport.pid),
    call: (server, tool, args) => clients[server].callTool({ name: tool, arguments: args }),
    close: () => Promise.all(Object.values(clients).map((client) => client.close())),
  };
}

/** As an agent client does when its window opens: it offers its folder as a root, and lists all that there is. */
async function startUp(worktree, transport) {
  const client = new Client({ name: "bench", version: "1" }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(worktree).href }] }));
  await client.connect(transport);
  const { prompts, resources } = client.getServerCapabilities();
  await Promise.all([client.listTools(), prompts && client.listPrompts(), resources && client.listResources()]);
  return client;
}

function makeWorktrees(home) {
  const repo = join(home, "project");
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
  const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: repo, stdio: "pipe" });
  mkdirSync(repo);
  for (const [file, text] of Object.entries(REPO_FILES)) writeFileSync(join(repo, file), text);
  git("init");
  git("add", "--all");
  git("commit", "--message", "Start");
  const worktrees = Array.from({ length: AGENTS }, (_, index) => join(home, `worktree-${index}`));
  for (const worktree of worktrees) git("worktree", "add", worktree);
  return { repo, worktrees };
}

/** Resident memory, with each shared page divided among the processes that have it. */
function pssMegabytes(pids) {
  const kibibytesOf = (pid) => Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1]);
  return (pids.reduce((sum, pid) => sum + kibibytesOf(pid), 0) * 1024) / 1e6;
}
