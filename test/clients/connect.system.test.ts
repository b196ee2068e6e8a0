import { existsSync, readFileSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import jsonc from "jsonc-parser";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { describe, expect, test } from "vitest";
import { FILES } from "../service/support.js";
import { textOf } from "../support/clients.js";
import { CLI, sandbox } from "../support/sandbox.js";

const read = (file) => readFileSync(file, "utf8");
const parse = (file, text = read(file)) =>
  JSON.parse(JSON.stringify(file.endsWith(".toml") ? getStaticTOMLValue(parseTOML(text)) : jsonc.parse(text)));
const modeOf = (file) => statSync(file).mode & 0o777;

const APPS = process.platform === "darwin" ? "Library/Application Support" : ".config";
const url = "http://127.0.0.1:7417/mcp";
const headers = { Authorization: expect.stringMatching(/^Bearer [\w-]{43}$/) };
const relay = { command: expect.stringMatching(/^\/.*node$/), args: [CLI, "stdio"] };
const other = { command: "npx", args: ["-y", "other-mcp"] };
const pretty = (value, indent = 2) => JSON.stringify(value, null, indent);

const CLIENTS = [
  {
    name: "claude",
    file: ".claude.json",
    key: "mcpServers",
    text: pretty({ numStartups: 9, projects: { "/x": { mcpServers: {} } }, mcpServers: { other }, userID: "u" }),
    http: { type: "http", url, headers, headersHelper: expect.stringContaining("Repomux-Session") },
    stdio: { type: "stdio", ...relay },
  },
  {
    name: "claude-desktop",
    file: `${APPS}/Claude/claude_desktop_config.json`,
    key: "mcpServers",
    text: pretty({ mcpServers: { other }, globalShortcut: "" }).replaceAll("\n", "\r\n"),
    http: relay,
    stdio: relay,
  },
  {
    name: "codex",
    file: ".codex/config.toml",
    key: "mcp_servers",
    text: `model = "gpt-5" # the default
notes = """
[mcp_servers.repomux]
"""

[mcp_servers.other]
command = "npx"
args = [
  "-y", # no prompt
  "other-mcp",
]

[projects."/home/u/api"]
trust_level = "trusted"
`,
    http: { url, http_headers: headers },
    stdio: relay,
  },
  {
    name: "cursor",
    file: ".cursor/mcp.json",
    key: "mcpServers",
    text: `\uFEFF${pretty({ mcpServers: { other } }, 4)}\n`,
    http: { url, headers },
    stdio: { type: "stdio", ...relay },
  },
  {
    name: "vscode",
    file: `${APPS}/Code/User/mcp.json`,
    key: "servers",
    text: `{\n\t"servers": {\n\t\t// for work\n\t\t"other": ${JSON.stringify(other)} // keep\n\t},\n\t"inputs": []\n}`,
    http: { type: "http", url, headers },
    stdio: { type: "stdio", ...relay },
  },
  {
    name: "gemini",
    file: ".gemini/settings.json",
    key: "mcpServers",
    text: pretty({ security: { auth: { selectedType: "oauth-personal" } }, mcpServers: {} }),
    http: { type: "http", url, headers },
    stdio: relay,
  },
  {
    name: "amp",
    file: ".config/amp/settings.json",
    key: "amp.mcpServers",
    text: JSON.stringify({ "amp.showCosts": true, "amp.mcpServers": { other } }),
    http: { url, headers },
    stdio: relay,
  },
  {
    name: "zed",
    file: ".config/zed/settings.json",
    key: "context_servers",
    text: `// Zed settings\n{\n  "context_servers": {\n    "other": ${JSON.stringify(other)},\n  },\n  "vim_mode": true,\n}\n`,
    http: { url, headers },
    stdio: relay,
  },
  {
    name: "opencode",
    file: ".config/opencode/opencode.jsonc",
    key: "mcp",
    text: `{\n  /* models */\n  "model": "m",\n  "mcp": {\n    "other": { "type": "local", "command": ["x"] }\n  }\n}\n`,
    http: { type: "remote", url, oauth: false, headers },
    stdio: { type: "local", command: [relay.command, ...relay.args] },
  },
];

describe.each(CLIENTS)("$name", ({ name, file: relative, key, text, http, stdio }) => {
  test("round-trips an existing file, and twice is the same as once", async () => {
    const box = sandbox();
    const file = box.write(relative, text, 0o644);
    const before = parse(file);
    const withEntry = (repomux) => ({ ...before, [key]: { ...before[key], repomux } });

    expect((await box.cli(["connect", name])).code).toBe(0);
    expect(parse(file)).toEqual(withEntry(http));
    expect(modeOf(file)).toBe(name === "claude-desktop" ? 0o644 : 0o600);
    const once = read(file);
    expect((await box.cli(["connect", name])).stdout).toContain("Already connected");
    const backup = join(box.stateDir, "backups", name + extname(file));
    expect([read(file), read(backup)]).toEqual([once, text]);

    await box.cli(["connect", name, "--stdio"]);
    expect(parse(file)).toEqual(withEntry(stdio));

    expect((await box.cli(["disconnect", name])).code).toBe(0);
    expect([read(file), modeOf(backup)]).toEqual([text, 0o600]);
  });

  test("creates the file where there is none", async () => {
    const box = sandbox();
    await box.cli(["connect", name]);
    expect(parse(box.path(relative.replace(/jsonc$/, "json")))).toEqual({ [key]: { repomux: http } });
  });
});

test("several clients are connected and disconnected at once", async () => {
  const box = sandbox();
  const entries = () => [
    parse(box.path(".cursor/mcp.json")).mcpServers.repomux,
    parse(box.path(APPS, "Claude/claude_desktop_config.json")).mcpServers.repomux,
  ];
  const connected = await box.cli(["connect", "cursor", "claude-desktop", "cursor"]);
  expect([connected.code, connected.stdout.match(/connected/gi).length]).toEqual([0, 2]);
  expect(entries()).toEqual([{ url, headers }, relay]);
  expect((await box.cli(["disconnect", "claude-desktop", "cursor"])).code).toBe(0);
  expect(entries()).toEqual([undefined, undefined]);
});

test("one client's broken file fails the command, and the other clients are still connected", async () => {
  const box = sandbox();
  box.write(".codex/config.toml", "model = gpt-5\n");
  const { code, stderr } = await box.cli(["connect", "codex", "cursor"]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/config\.toml:1: this is not valid TOML/)]);
  expect(parse(box.path(".cursor/mcp.json")).mcpServers.repomux).toEqual({ url, headers });
});

test("it warns, once, only while no gateway runs and no service is installed", async () => {
  const box = sandbox();
  const stderrOfConnect = async () => (await box.cli(["connect", "cursor", "zed", "--stdio"])).stderr;
  expect(await stderrOfConnect()).toMatch(/^warning: No gateway is running and no service is installed.*\n$/);
  const gateway = await box.serve({ repositories: { api: box.repo("api") } });
  expect(await stderrOfConnect()).toBe("");
  await gateway.stop();
  box.writeConfig({ listen: { port: 7417 } });
  const unit = await box.cli(["service", "install", "--print", "--platform", "launchd"]);
  box.write(FILES.launchd, unit.stdout);
  expect(await stderrOfConnect()).toMatch(/^The service is installed.*"repomux service start"\.\n$/);
});

describe("opencode 2's mcp.servers", () => {
  const local = { type: "local", command: ["x"] };
  const stale = { type: "remote", url: "http://127.0.0.1:1/mcp", disabled: false };
  const repomux = { type: "remote", url, oauth: false, headers };
  const updated = { ...repomux, disabled: false };

  test.each([
    ["gets a new entry", { servers: { local } }, { servers: { local, repomux } }, { servers: { local } }],
    [
      "has its entry updated, as has the older table",
      { servers: { repomux: stale }, repomux: stale },
      { servers: { repomux: updated }, repomux: updated },
      { servers: {} },
    ],
    ["is not a server of that name", { servers: local }, { servers: local, repomux }, { servers: local }],
  ])("%s", async (_, before, connected, disconnected) => {
    const box = sandbox();
    const file = box.write(".config/opencode/opencode.json", pretty({ mcp: before }));
    await box.cli(["connect", "opencode"]);
    expect(parse(file).mcp).toEqual(connected);
    await box.cli(["disconnect", "opencode"]);
    expect(parse(file).mcp).toEqual(disconnected);
  });
});

describe("Claude Code's headersHelper", () => {
  test("names each window differently, and one window the same each time", async () => {
    const box = sandbox();
    await box.cli(["connect", "claude"]);
    const { headersHelper } = parse(box.path(".claude.json")).mcpServers.repomux;
    // The title is what a process's name may hold to mislead a reader of /proc.
    const window = `process.title = "a) b c";
      for (const _ of [1, 2]) console.log(child_process.execSync(process.argv[1], { encoding: "utf8" }));`;
    const namesInOneWindow = async () => {
      const { stdout } = await box.spawn(process.execPath, ["--eval", window, headersHelper]).exited;
      return stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)["Repomux-Session"]);
    };
    const [first, second] = await Promise.all([namesInOneWindow(), namesInOneWindow()]);
    expect(first).toEqual([expect.stringMatching(/^claude-\d+-\w{2,40}$/), first[0]]);
    expect(second).not.toContain(first[0]);
  });

  test("is kept if it is the user's own, with a warning", async () => {
    const box = sandbox();
    const headersHelper = "my-headers --json";
    const file = box.write(".claude.json", pretty({ mcpServers: { repomux: { type: "http", url, headersHelper } } }));
    expect((await box.cli(["connect", "claude"])).stderr).toContain('Your own "headersHelper" was kept');
    expect(parse(file).mcpServers.repomux).toEqual({ type: "http", url, headers, headersHelper });
  });
});

test("--print gives the entry and writes no file", async () => {
  const box = sandbox();
  const [codex, zed] = await Promise.all(["codex", "zed"].map((name) => box.cli(["connect", name, "--print"])));
  expect(parse(".toml", codex.stdout)).toEqual({ mcp_servers: { repomux: { url, http_headers: headers } } });
  expect(JSON.parse(zed.stdout)).toEqual({ context_servers: { repomux: { url, headers } } });
  expect([".codex", ".config/zed"].filter((folder) => existsSync(box.path(folder)))).toEqual([]);
});

test("an update keeps what the user added to our entry", async () => {
  const box = sandbox();
  box.writeConfig({ listen: { port: 7500, host: "0.0.0.0" } });
  const entry = (address, token) => `[mcp_servers.repomux] # ours
url = "${address}"
tool_timeout_sec = 300 # builds are slow
http_headers = { Authorization = "Bearer ${token}", Repomux-Cwd = "/x" }

[mcp_servers.repomux.tools.git_log]
approval_mode = "approve"
`;
  const file = box.write("codex home/config.toml", entry("http://127.0.0.1:1/mcp", "old"));
  const env = { CODEX_HOME: box.path("codex home"), REPOMUX_TOKEN: "new" };
  await box.cli(["connect", "codex"], { env });
  expect(read(file)).toBe(entry("http://127.0.0.1:7500/mcp", "new"));
  await box.cli(["disconnect", "codex"], { env });
  expect(read(file).trim()).toBe("");
});

test("the entries that it writes reach a running gateway, wherever its files are", async () => {
  const box = sandbox();
  const env = { REPOMUX_CONFIG: box.path("my config.json") };
  box.write(env.REPOMUX_CONFIG, pretty({ repositories: { web: box.repo("web") } }));
  const gateway = await box.serve(undefined, { args: [box.repo("api"), "--port", "0"], env });
  expect(gateway.output.stdout).toContain("connect claude");
  expect((await box.cli(["connect", "cursor", "--repo", "api"], { env })).stderr).toContain("another port");
  await box.cli(["connect", "cursor", "--stdio"], { env });

  const { "repomux-api": pinned, repomux } = parse(box.path(".cursor/mcp.json")).mcpServers;
  expect(pinned).toEqual({ url: `${gateway.url}/api`, headers: { Authorization: `Bearer ${gateway.token}` } });
  expect(repomux.env).toEqual(env);
  const client = new Client({ name: "test", version: "1" });
  box.defer(() => client.close());
  const onlyHome = { ...repomux.env, HOME: box.home, PATH: "/nowhere" };
  await client.connect(new StdioClientTransport({ ...repomux, env: onlyHome, cwd: box.path("web") }));
  expect(textOf(await client.callTool({ name: "git_status" }))).toContain(box.path("web"));

  const { stderr } = await box.cli(["disconnect", "cursor", "--repo", "api"], { env });
  expect(Object.keys(parse(box.path(".cursor/mcp.json")).mcpServers)).toEqual(["repomux"]);
  expect(stderr).toContain('still reaches repomux through "repomux"');
});

test('with "auth": "none" it writes no token', async () => {
  const box = sandbox();
  box.writeConfig({ auth: "none", listen: { port: 7417 } });
  const file = box.write(".cursor/mcp.json", "// none yet", 0o644);
  await box.cli(["connect", "cursor"]);
  expect([parse(file), modeOf(file)]).toEqual([{ mcpServers: { repomux: { url } } }, 0o644]);
  expect(read(file)).toContain("// none yet");
});

test("a token that the running gateway refuses is not written", async () => {
  const box = sandbox();
  await box.serve({ repositories: { api: box.repo("api") } });
  const { code, stderr } = await box.cli(["connect", "cursor"], {
    env: { REPOMUX_TOKEN: "only-in-this-shell-".repeat(3) },
  });
  expect([code, stderr]).toEqual([1, expect.stringContaining("refused the access token")]);
  expect(existsSync(box.path(".cursor"))).toBe(false);
});

test("a ~/.claude.json of many megabytes round-trips", async () => {
  const box = sandbox();
  const history = Array.from({ length: 100 }, (_, index) => ({ display: `é ${index} `.repeat(150), pasted: {} }));
  const projects = Object.fromEntries(Array.from({ length: 120 }, (_, index) => [`/code/${index}`, { history }]));
  const text = pretty({ projects, mcpServers: { other } });
  const file = box.write(".claude.json", text);
  expect(statSync(file).size).toBeGreaterThan(10_000_000);
  await box.cli(["connect", "claude"]);
  expect(JSON.parse(read(file)).mcpServers.repomux.url).toBe(url);
  await box.cli(["disconnect", "claude"]);
  expect(read(file) === text).toBe(true);
});

test.each([
  ["claude", ".claude.json", '{\n  "mcpServers": {\n    "other": {', /\.claude\.json:3: .*cut off/],
  ["cursor", ".cursor/mcp.json", '{ "mcpServers": [] }', /mcp\.json:1: mcpServers: expected an object/],
  ["cursor", ".cursor/mcp.json", '{ "mcpServers": {},\n"mcpServers": {} }', /mcp\.json:2: .*duplicate of line 1/],
  ["codex", ".codex/config.toml", "model = gpt-5\n", /config\.toml:1: this is not valid TOML/],
  ["codex", ".codex/config.toml", '[[mcp_servers]]\nname = "x"\n', /config\.toml:1: mcp_servers: expected a table/],
])("%s: refuses a %s that it cannot use", async (name, relative, text, message) => {
  const box = sandbox();
  const file = box.write(relative, text);
  expect(await box.cli(["connect", name])).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect([read(file), existsSync(join(box.stateDir, "backups"))]).toEqual([text, false]);
});

test.each([
  [["connect", "curser"], 2, /The nearest is "cursor"/],
  [["connect", "cursor", "zedd", "--stdio"], 2, /The nearest is "zed"/],
  [["connect", "cursor", "--repo", "nope"], 2, /No repository is named "nope"/],
  [["connect", "cursor"], 2, /no fixed port.*--stdio/],
  [["disconnect", "cursor"], 0, /There is no "repomux"/],
])("%j explains itself and writes nothing", async (args, code, message) => {
  const box = sandbox();
  box.writeConfig({});
  const result = await box.cli(args);
  expect(result.stdout + result.stderr).toMatch(message);
  expect([result.code, existsSync(box.path(".cursor"))]).toEqual([code, false]);
});
