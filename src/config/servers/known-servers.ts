// Common servers, and the settings that each needs or can do with. A server that is missing here only costs memory.

import { resolve } from "node:path";
import { expandHome } from "../../state/locations.js";

export interface ServerSettingsAdvice {
  /** "shared" becomes "checkout" for an entry that means something else in each checkout. */
  scope: "shared" | "checkout" | "session";
  concurrency?: number;
  roots?: false;
  /** A flag for the server's own command line. */
  flag?: string;
  /** What the settings achieve, to follow "so that". */
  purpose: string;
}

/** What an entry gives the server that was recognised in it. */
export interface Invocation {
  /** The words after the server's name. */
  args: string[];
  variableNames: string[];
  isInContainer: boolean;
  /** The paths of the repositories that the config names. */
  repoPaths: string[];
}

export interface KnownServer {
  title: string;
  /** Its package, its programs, its container images, and its folder in a clone of its source. */
  names: string[];
  /** The variables that configure it. Where a repository sets one, it needs a server of its own. */
  variables?: RegExp;
  advise(invocation: Invocation): ServerSettingsAdvice;
}

export const KNOWN_SERVERS: KnownServer[] = [
  {
    title: "Playwright",
    names: [
      "@playwright/mcp",
      "playwright-mcp",
      "mcp-server-playwright",
      "run-mcp-server",
      "playwright/mcp",
      "mcp/playwright",
    ],
    variables: /^PLAYWRIGHT_/,
    advise: browser(/^(--|PLAYWRIGHT_MCP_)(user.data.dir|extension|cdp.endpoint|endpoint)\b/i),
  },
  {
    title: "Chrome DevTools",
    names: ["chrome-devtools-mcp", "chrome-devtools-mcp/build"],
    advise: browser(/^(--(user-?data-?dir|auto-?connect|browser-?url|ws-?endpoint)|-[uw])\b/i),
  },
  {
    title: "sequential thinking",
    names: [
      "@modelcontextprotocol/server-sequential-thinking",
      "mcp-server-sequential-thinking",
      "mcp/sequentialthinking",
      "src/sequentialthinking/dist",
    ],
    advise: () => ({ scope: "session", purpose: "each agent has its own thoughts" }),
  },
  {
    title: "memory",
    names: ["@modelcontextprotocol/server-memory", "mcp-server-memory", "mcp/memory", "src/memory/dist"],
    variables: /^MEMORY_FILE_PATH$/,
    advise: () => ({ scope: "shared", concurrency: 1, purpose: "no write to its file overwrites another" }),
  },
  {
    title: "filesystem",
    names: [
      "@modelcontextprotocol/server-filesystem",
      "mcp-server-filesystem",
      "mcp/filesystem",
      "src/filesystem/dist",
    ],
    advise({ args, repoPaths }) {
      // Given one repository by its path, it follows the client's roots into that repository's worktrees.
      const isRepository = (folder: string) => args.length === 1 && repoPaths.includes(absolutePath(folder));
      const servesOnlyCheckout = args.every(
        (folder) => /^(\.|\$\{repo\.path\})\/?$/.test(folder) || isRepository(folder),
      );
      if (servesOnlyCheckout) return { scope: "checkout", purpose: "the agents in a checkout share one copy" };
      const purpose = "the checkout does not replace its folders";
      const areFoldersFixed = args.every((folder) => /^[/~$]/.test(folder));
      return { roots: false, scope: areFoldersFixed ? "shared" : "checkout", purpose };
    },
  },
  stateless("Context7", ["@upstash/context7-mcp", "context7-mcp", "mcp/context7"], /^CONTEXT7_/),
  stateless(
    "Notion",
    ["@notionhq/notion-mcp-server", "notion-mcp-server", "mcp/notion"],
    /^(NOTION_|OPENAPI_MCP_|BASE_URL$)/,
  ),
  stateless("Sentry", ["@sentry/mcp-server", "sentry-mcp"], /^(SENTRY_(?!DSN|RELEASE)|MCP_|EMBEDDED_AGENT_)/),
  stateless("Exa", ["exa-mcp-server", "mcp/exa"], /^(EXA_|(ENABLED_)?TOOLS$)/),
  stateless("Perplexity", ["@perplexity-ai/mcp-server", "perplexity-mcp"], /^PERPLEXITY_/),
  stateless("fetch", ["mcp-server-fetch", "mcp_server_fetch", "mcp/fetch"], /_PROXY$/i),
  stateless("time", ["mcp-server-time", "mcp_server_time", "mcp/time"], /^TZ$/),
];

function absolutePath(folder: string): string {
  return resolve("/", expandHome(folder.replace(/^\$\{HOME\}/, "~")));
}

/** It keeps nothing between calls, and reads nothing from its directory. One that loads a `.env` does not belong here. */
function stateless(title: string, names: string[], variables: RegExp): KnownServer {
  return { title, names, variables, advise: () => ({ scope: "shared", purpose: "one copy serves every agent" }) };
}

/** `usesOneBrowser` matches the flags and variables that name a profile or a running browser, which `--isolated` would replace. */
function browser(usesOneBrowser: RegExp): KnownServer["advise"] {
  return ({ args, variableNames, isInContainer }) => {
    if ([...args, ...variableNames].some((word) => usesOneBrowser.test(word)))
      return { scope: "session", purpose: "each agent reaches the browser that it names through a server of its own" };
    // A container has a profile of its own anyway.
    const flag = isInContainer ? undefined : "--isolated";
    return { scope: "session", flag, purpose: "each agent has its own browser, with a profile that is not kept" };
  };
}
