// Eight third-party servers as their READMEs have a user enter them, each with one call and what its answer must hold.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const MARK = "a-mark-of-the-benchmark";

/** What every worktree holds, for the calls to work on. */
export const REPO_FILES = {
  "README.md": `${MARK}\n`,
  "eslint.config.mjs": 'export default [{ rules: { "no-debugger": "error" } }];\n',
  "index.js": "debugger;\n",
};

/** Installed programs, since `npx` would add a process to each copy, and so cost direct connections the most. */
const program = (name) => fileURLToPath(new URL(`node_modules/.bin/${name}`, import.meta.url));

/** `api` stands in for the services behind two of them. `call` takes the agent's worktree. */
export function realServers(home, api) {
  const chromium = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return {
    filesystem: {
      entry: { command: program("mcp-server-filesystem"), args: ["."] },
      call: (worktree) => ["read_text_file", { path: join(worktree, "README.md") }, MARK],
    },
    memory: {
      entry: { command: program("mcp-server-memory"), env: { MEMORY_FILE_PATH: join(home, "memory.jsonl") } },
      call: () => ["search_nodes", { query: MARK }, '"entities"'],
    },
    thinking: {
      entry: { command: program("mcp-server-sequential-thinking") },
      call: () => [
        "sequentialthinking",
        { thought: MARK, thoughtNumber: 1, totalThoughts: 1, nextThoughtNeeded: false },
        '"thoughtHistoryLength": 1',
      ],
    },
    everything: {
      entry: { command: program("mcp-server-everything") },
      call: () => ["echo", { message: MARK }, MARK],
    },
    eslint: {
      entry: { command: program("mcp") },
      call: (worktree) => ["lint-files", { filePaths: [join(worktree, "index.js")] }, "no-debugger"],
    },
    playwright: {
      // In the user namespace everyone is root, and Chromium's sandbox refuses root.
      entry: {
        command: program("playwright-mcp"),
        args: ["--isolated", "--headless", "--no-sandbox", `--executable-path=${chromium}`],
      },
      call: () => ["browser_navigate", { url: `data:text/html,<title>${MARK}</title>` }, `Title: ${MARK}`],
    },
    context7: {
      entry: { command: program("context7-mcp"), env: { CONTEXT7_API_URL: api } },
      call: () => ["resolve-library-id", { libraryName: "any", query: "any" }, MARK],
    },
    notion: {
      entry: { command: program("notion-mcp-server"), env: { NOTION_TOKEN: "not-a-token", BASE_URL: api } },
      call: () => ["API-get-users", {}, MARK],
    },
  };
}

/** Answers any request with one result, in a form that both Context7's and Notion's servers take. */
export async function startApiStandIn() {
  const body = JSON.stringify({ results: [{ id: `/${MARK}`, title: MARK, description: MARK }] });
  const server = createServer((_request, response) => response.setHeader("content-type", "application/json").end(body));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() };
}
