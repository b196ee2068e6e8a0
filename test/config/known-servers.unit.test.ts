import { expect, test } from "vitest";
import { splitCommandLine } from "../../src/config/entry/command-line.js";
import { adviceFor, withKnownSettings } from "../../src/config/servers/server-advice.js";

const entryOf = (commandLine, rest = {}) => ({ ...splitCommandLine({ command: commandLine }, []), ...rest });

/** What the advice adds to an entry: its settings, and its arguments if they change. */
function added(commandLine, rest = {}) {
  const entry = entryOf(commandLine, rest);
  const advice = adviceFor(entry);
  if (!advice) return {};
  const advised = withKnownSettings(entry);
  expect(adviceFor(advised)).toBeUndefined();
  return { ...advice.settings, ...(advice.flag && { args: advised.args.join(" ") }) };
}

test.each([
  ["npx @playwright/mcp", "@playwright/mcp --isolated"],
  ["npx -y @playwright/mcp@latest --headless", "-y @playwright/mcp@latest --headless --isolated"],
  ["cmd /c npx @playwright/mcp@0.0.41", "@playwright/mcp@0.0.41 --isolated"],
  ["npm exec @playwright/mcp", "exec @playwright/mcp -- --isolated"],
  ["npx -p @playwright/mcp playwright-mcp", "-p @playwright/mcp playwright-mcp --isolated"],
  ["deno run -A npm:@playwright/mcp@^0.0.41", "run -A npm:@playwright/mcp@^0.0.41 --isolated"],
  ["/usr/local/bin/mcp-server-playwright", "--isolated"],
  ["node /a/node_modules/@playwright/mcp/cli.js", "/a/node_modules/@playwright/mcp/cli.js --isolated"],
  ["bash -lc 'npx @playwright/mcp 2>/dev/null'", "-lc npx @playwright/mcp --isolated 2>/dev/null"],
  ["pnpm dlx chrome-devtools-mcp@latest", "dlx chrome-devtools-mcp@latest --isolated"],
  ["chrome-devtools-mcp", "--isolated"],
  ["npx -y /src/chrome-devtools-mcp", "-y /src/chrome-devtools-mcp --isolated"],
  ["node /src/chrome-devtools-mcp/build/src/index.js", "/src/chrome-devtools-mcp/build/src/index.js --isolated"],
])("%s gets a browser for each agent", (commandLine, args) => {
  expect(added(commandLine)).toEqual({ scope: "session", args });
});

const SESSION = { scope: "session" };
const CHECKOUT = { scope: "checkout" };
const SHARED = { scope: "shared" };
const MEMORY = { scope: "shared", concurrency: 1 };
const FIXED_FOLDER = { scope: "shared", roots: false };

test.each([
  ["npx chrome-devtools-mcp --isolated=true", SESSION],
  ["docker run -i --rm --pull=always mcr.microsoft.com/playwright/mcp:latest", SESSION],
  ["npx @playwright/mcp --user-data-dir=/home/u/profile", SESSION],
  ["npx @playwright/mcp --extension", SESSION],
  ["PLAYWRIGHT_MCP_CDP_ENDPOINT=http://127.0.0.1:9222 npx @playwright/mcp", SESSION],
  ["npx chrome-devtools-mcp --browserUrl http://127.0.0.1:9222", SESSION],
  ["npx @playwright/mcp --user-data-dir ${workspaceFolder}/.profile", SESSION],
  ["bunx @modelcontextprotocol/server-sequential-thinking@2025.7.1", SESSION],
  ["podman run -i docker.io/mcp/sequentialthinking@sha256:abc123", SESSION],
  ["mcp-server-sequential-thinking", SESSION],
  ["npx -y @modelcontextprotocol/server-memory", MEMORY],
  ["docker run -i -v claude-memory:/app/dist --rm mcp/memory", MEMORY],
  ["node /src/servers/src/memory/dist/index.js", MEMORY],
  ["MEMORY_FILE_PATH=${PWD}/memory.jsonl mcp-server-memory", { ...CHECKOUT, concurrency: 1 }],
  ["npx @modelcontextprotocol/server-filesystem /home/u/notes", FIXED_FOLDER],
  ["npx @modelcontextprotocol/server-filesystem /opt/mcp-server-memory", FIXED_FOLDER],
  ["docker run -i --mount type=bind,src=/notes,dst=/projects mcp/filesystem /projects", FIXED_FOLDER],
  ["mcp-server-filesystem ${repo.path}/docs", { ...CHECKOUT, roots: false }],
  ["mcp-server-filesystem docs", { ...CHECKOUT, roots: false }],
  ["mcp-server-filesystem . /home/u/notes", { ...CHECKOUT, roots: false }],
  ["mcp-server-filesystem ${workspaceFolder}", CHECKOUT],
  ["mcp-server-filesystem", CHECKOUT],
  ["npx -y @upstash/context7-mcp@latest", SHARED],
  ["npx -y @notionhq/notion-mcp-server", SHARED],
  ["npx @sentry/mcp-server@latest --host=sentry.example", SHARED],
  ["uvx mcp-server-fetch", SHARED],
  ["npx @sentry/mcp-server --project-slug=${repo.name}", CHECKOUT],
  ["npx @acme/playwright-mcp", {}],
  ["npx @executeautomation/playwright-mcp-server", {}],
  ["notes --folder mcp/memory", {}],
  ["uvx mcp-server-git --repository /src/chrome-devtools-mcp", {}],
  ["node /tools/mine.js /src/mcp-server-memory", {}],
  ["mise x -- /opt/bin/mcp-server-memory", MEMORY],
  ["node /work/playwright-mcp/my-own.js", {}],
])("%s gets %j", (commandLine, settings) => {
  expect(added(commandLine)).toEqual(settings);
});

test("a key that the entry sets is respected", () => {
  expect(added("mcp-server-memory", { scope: "checkout", concurrency: 4 })).toEqual({});
  expect(added("playwright-mcp", { scope: "shared" })).toEqual({});
  expect(added("playwright-mcp", { scope: "checkout" })).toEqual({ args: "--isolated" });
});

test("a server is not shared between repositories that configure it differently", () => {
  const sentry = entryOf("sentry-mcp");
  expect(withKnownSettings(sentry, { localNames: ["SENTRY_HOST"] }).scope).toBe("checkout");
  expect(withKnownSettings(sentry, { localNames: ["DATABASE_URL"] }).scope).toBe("shared");
  expect(withKnownSettings({ ...sentry, envFile: ".env" }).scope).toBe("checkout");
});
