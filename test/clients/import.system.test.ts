import { existsSync, readFileSync, statSync } from "node:fs";
import dotenv from "dotenv";
import jsonc from "jsonc-parser";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";

const read = (file) => readFileSync(file, "utf8");
const configOf = (box) => jsonc.parse(read(box.configFile));
const secretsOf = (box) => dotenv.parse(read(box.secretsFile));

function importing(box, file, content, ...flags) {
  const path = box.write(file, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  return box.cli(["import", path, ...flags]);
}

test("Claude Code: user-level servers go to the top, and a project's to its repository", async () => {
  const box = sandbox();
  const [api, elsewhere] = [box.repo("api"), box.repo("elsewhere")];
  box.write(box.configFile, `{\n  // mine\n  "repositories": {\n    "api": "~/api" // the backend\n  }\n}\n`);
  const claude = {
    numStartups: 3,
    mcpServers: {
      docs: { type: "http", url: "https://docs.example/mcp", headers: { Authorization: "Bearer abc123xyz" } },
      repomux: { type: "http", url: "http://127.0.0.1:1/mcp" },
      "repomux-api": { type: "http", url: "http://127.0.0.1:1/mcp/api" },
      gateway: { type: "http", url: "http://localhost:7417/mcp" },
      relay: { command: "npx", args: ["-y", "repomux@latest", "stdio"] },
      socket: { type: "ws", url: "ws://socket.example", headers: { "X-Api-Key": "never-kept" } },
    },
    projects: {
      [api]: {
        mcpServers: { db: { type: "stdio", command: "db-mcp", args: [], env: {} } },
        disabledMcpServers: ["db"],
      },
      [elsewhere]: { mcpServers: { other: { command: "other-mcp" } } },
    },
  };
  const { code, stdout } = await importing(box, ".claude.json", claude);

  expect(code).toBe(0);
  expect(configOf(box)).toEqual({
    repositories: { api: { path: "~/api", mcpServers: { db: { command: "db-mcp", disabled: true } } } },
    mcpServers: {
      docs: {
        type: "http",
        url: "https://docs.example/mcp",
        headers: { Authorization: "Bearer ${DOCS_AUTHORIZATION}" },
      },
    },
  });
  expect(read(box.configFile)).toMatch(/\/\/ mine[\s\S]*\/\/ the backend/);
  expect(secretsOf(box)).toEqual({ DOCS_AUTHORIZATION: "abc123xyz" });
  expect(statSync(box.secretsFile).mode & 0o777).toBe(0o600);
  for (const name of ["repomux", "repomux-api", "gateway", "relay"])
    expect(stdout).toContain(`Skipped "${name}": it is repomux itself`);
  expect(stdout).toContain(`Skipped "other": it is for ${elsewhere}, which is in no configured repository`);
  expect(stdout).toMatch(/Skipped "socket": type: .*"sse"/);
  expect(JSON.parse(read(box.path(".claude.json")))).toEqual(claude);

  const before = [read(box.configFile), read(box.secretsFile)];
  const again = await box.cli(["import", box.path(".claude.json")]);
  expect(again.stdout).toContain('Skipped "docs": the config already has mcpServers.docs');
  expect([read(box.configFile), read(box.secretsFile)]).toEqual(before);
});

test("a repository's own file is for that repository, unless --repo names another", async () => {
  const box = sandbox();
  box.writeConfig({ repositories: { api: box.repo("api"), web: { path: box.repo("web") } } });
  const servers = {
    mcpServers: { lint: { command: "./lint.sh", args: ["${CLAUDE_PROJECT_DIR:-.}", "${MODE:-fast}"] } },
  };
  const lint = { command: "./lint.sh", args: ["${repo.path}", "${MODE:-fast}"] };

  expect((await importing(box, "api/.mcp.json", servers)).stdout).toContain('"lint" for the repository "api"');
  await importing(box, "api/.mcp.json", servers, "--repo", "web");
  const { repositories, mcpServers } = configOf(box);
  expect([repositories.api.mcpServers, repositories.web.mcpServers, mcpServers]).toEqual([
    { lint },
    { lint },
    undefined,
  ]);
});

test("Codex: tables, variables that it passes on, timeouts and a server that is off", async () => {
  const box = sandbox();
  const toml = `model = "gpt-5"
[projects."/home/u/api"]
trust_level = "trusted"

[mcp_servers.search] # the web
command = "sh"
args = ['-c', 'exec search --home "\${SEARCH_HOME}"']
env_vars = ["REGION", "https_proxy"]
startup_timeout_sec = 20
disabled_tools = ["crawl"]
[mcp_servers.search.env]
SEARCH_API_KEY = "s3cret-value"

[mcp_servers."figma.remote"]
url = "https://figma.example/mcp"
bearer_token_env_var = "FIGMA_TOKEN"
http_headers = { X-Region = "eu" }
env_http_headers = { X-Team = "TEAM" }
enabled = false
`;
  const { stderr } = await importing(box, ".codex/config.toml", toml);
  expect(configOf(box).mcpServers).toEqual({
    search: {
      command: "sh",
      args: ["-c", 'exec search --home "$${SEARCH_HOME}"'],
      env: { REGION: "${REGION}", SEARCH_API_KEY: "${SEARCH_API_KEY}" },
      timeouts: { start: 20 },
      tools: { deny: ["crawl"] },
    },
    "figma.remote": {
      url: "https://figma.example/mcp",
      headers: { "X-Region": "eu", "X-Team": "${TEAM}", Authorization: "Bearer ${FIGMA_TOKEN}" },
      disabled: true,
    },
  });
  expect(stderr).toContain("the variable REGION is not set");
});

test("VS Code: comments, editor variables, inputs and gallery names", async () => {
  const box = sandbox();
  const file = `{
    // asked for on first use
    "inputs": [{ "type": "promptString", "id": "api-key", "password": true }],
    "servers": {
      "io.github.acme/files": { "type": "stdio", "command": "\${userHome}/bin/files", "args": ["\${workspaceFolder}\${/}src"],
        "env": { "KEY": "\${input:api-key}", "PORT": 8080, "UNSET": null } },
      "index": { "type": "sse", "url": "https://index.example/\${workspaceFolderBasename}" },
      "python": { "command": "\${command:python.interpreterPath}" },
    },
  }`;
  const { stdout, stderr } = await importing(box, "mcp.json", file);
  expect(configOf(box).mcpServers).toEqual({
    files: { command: "${HOME}/bin/files", args: ["${repo.path}/src"], env: { KEY: "${API_KEY}", PORT: "8080" } },
    index: { type: "sse", url: "https://index.example/${repo.name}" },
  });
  expect(stdout).toContain('Imported "io.github.acme/files" as "files"');
  expect(stdout).toContain('Skipped "python": only the editor can fill in ${command:python.interpreterPath}');
  expect(stderr).toContain("Add API_KEY=... to the secrets file");
});

test.each([
  ["settings.json", { mcp: { inputs: [], servers: { a: { command: "x", args: ["${env:A}"] } } } }],
  [".gemini/settings.json", { mcp: { allowed: ["a"] }, mcpServers: { a: { command: "x", args: ["$A"] } } }],
  ["opencode.json", { mcp: { a: { type: "local", command: ["x", "{env:A}"], enabled: true } } }],
  ["zed.json", { context_servers: { a: { command: { path: "x", args: ["${A}"] }, settings: {} } } }],
  ["amp.json", { "amp.mcpServers": { a: { command: "x", args: ["${A}"] } } }],
])("reads the spelling of %s", async (file, content) => {
  const box = sandbox();
  await importing(box, file, content);
  expect(configOf(box).mcpServers).toEqual({ a: { command: "x", args: [expect.stringMatching(/^\$\{(env:)?A\}$/)] } });
});

test("secrets leave arguments and URLs, and replace no variable", async () => {
  const box = sandbox();
  box.writeConfig({ env: { OWN: "${DB_PASSWORD}" } });
  box.write(box.secretsFile, "# mine\nWEB_API_KEY=first", 0o644);
  const mcpServers = {
    db: { command: "db", args: ["postgres://u:pw1@db.example/x", "--password", "hunter22", "--mode", "ro"] },
    web: { url: "https://web.example/mcp?apiKey=second-key&page=2" },
    basic: { url: "https://me:p%40ss@basic.example/mcp" },
    github: { command: "docker", args: ["-e", "TOKEN"], env: { TOKEN: "third-token", LOG: "debug" } },
    remote: { command: "mcp-remote", args: ["--header", "Authorization: Bearer fourth-token"] },
    odd: { command: "odd", env: { A_KEY: "kept-only-with-the-entry", SECRET: "a\0b" } },
  };
  const { stdout, stderr } = await importing(box, ".cursor/mcp.json", { mcpServers });
  expect(secretsOf(box)).toEqual({
    WEB_API_KEY: "first",
    DB_SECRET: "postgres://u:pw1@db.example/x",
    DB_PASSWORD_2: "hunter22",
    WEB_API_KEY_2: "second-key",
    BASIC_AUTHORIZATION: btoa("me:p@ss"),
    GITHUB_TOKEN_2: "third-token",
    REMOTE_AUTHORIZATION: "fourth-token",
  });
  expect(configOf(box).mcpServers).toEqual({
    db: { command: "db", args: ["${DB_SECRET}", "--password", "${DB_PASSWORD_2}", "--mode", "ro"] },
    web: { url: "https://web.example/mcp?apiKey=${WEB_API_KEY_2}&page=2" },
    basic: { url: "https://basic.example/mcp", headers: { Authorization: "Basic ${BASIC_AUTHORIZATION}" } },
    github: { command: "docker", args: ["-e", "TOKEN"], env: { TOKEN: "${GITHUB_TOKEN_2}", LOG: "debug" } },
    remote: { command: "mcp-remote", args: ["--header", "Authorization: Bearer ${REMOTE_AUTHORIZATION}"] },
  });
  expect(statSync(box.secretsFile).mode & 0o777).toBe(0o600);
  expect(stdout).toContain('Skipped "odd": the value for ODD_SECRET holds a NUL character');
  expect(stderr).toContain('"db": it gets a secret in "args"');
  expect(stdout + stderr).not.toMatch(/hunter22|pw1|-token|second-key/);
});

test("a secret inside JSON or a connection string is moved too, and an author is no secret", async () => {
  const box = sandbox();
  const secret = {
    HEADERS: '{"Authorization": "Bearer ntn_123456", "Version": "1"}',
    CONNECTION: "Server=db;User Id=sa;Password=Tr0ub4dor;",
    DB_PWD: "hunter22",
  };
  const plain = { GIT_AUTHOR_NAME: "Release Bot", OPTIONS: '{"tokenizer": "default"}', FLAGS: "secret=/run/secrets/a" };
  const a = { command: "a", args: ["--config", '{"apiKey":"zzzz9999"}'], env: { ...secret, ...plain } };
  await importing(box, ".cursor/mcp.json", { mcpServers: { a } });
  expect(Object.values(secretsOf(box))).toEqual([...Object.values(secret), a.args[1]]);
  expect(read(box.configFile)).not.toMatch(/ntn_|Tr0ub4dor|hunter22|zzzz/);
  expect(configOf(box).mcpServers.a.env).toMatchObject(plain);
});

test("a secret is moved when it is a variable's default, or stands beside a variable", async () => {
  const box = sandbox();
  box.write(box.secretsFile, "SET_KEY=in-use\n", 0o600);
  const plain = {
    MODE: "${MODE:-fast}",
    AUTH: "${SCHEME:-Bearer} ${SET_KEY}",
    KEY_FILE: "${KEY_FILE:-/etc/a.pem}",
    OPEN: "postgres://${WHO:-me}@db",
  };
  const env = {
    BY_VARIABLE: "${KEY:-s3cret-1}",
    PASSWORD: "${PW:-s3cret-2}",
    UNUSED: "${SET_KEY:-s3cret-3}",
    DEFAULTS: "postgres://${WHO:-me}:${WORD:-s3cret-4}@db",
    DB: "postgres://me:s3cret-5@${HOST:-db}/x",
    SAME: "mysql://root:root@${HOST:-db}/roots",
  };
  const mcpServers = {
    a: { command: "a", args: ["--token", "${T:-s3cret-6}"], env: { ...env, ...plain } },
    b: { url: "https://b.example/?id=${TOKEN:-s3cret/7&}", headers: { Authorization: "Bearer ${B:-s3cret-8}" } },
  };
  const { stdout, stderr } = await importing(box, ".cursor/mcp.json", { mcpServers });
  const forItsShell = { command: "sh", args: ["-c", 'c "${API_KEY:-s3cret-9}"'] };
  await importing(box, "claude_desktop_config.json", { mcpServers: { c: forItsShell } });

  expect(read(box.configFile) + stdout + stderr).not.toContain("s3cret");
  expect(configOf(box).mcpServers).toEqual({
    a: {
      command: "a",
      args: ["--token", "${A_T}"],
      env: {
        BY_VARIABLE: "${A_KEY}",
        PASSWORD: "${A_PW}",
        UNUSED: "${SET_KEY}",
        DEFAULTS: "postgres://${WHO:-me}:${A_WORD}@db",
        DB: "postgres://me:${A_DB}@${HOST:-db}/x",
        SAME: "mysql://root:${A_SAME}@${HOST:-db}/roots",
        ...plain,
      },
    },
    b: { url: "https://b.example/?id=${B_TOKEN}", headers: { Authorization: "Bearer ${B_B}" } },
    c: { command: "sh", args: ["-c", 'c "${C_API_KEY}"'] },
  });
  expect(secretsOf(box)).toEqual({
    SET_KEY: "in-use",
    A_KEY: "s3cret-1",
    A_PW: "s3cret-2",
    A_WORD: "s3cret-4",
    A_DB: "s3cret-5",
    A_SAME: "root",
    A_T: "s3cret-6",
    B_TOKEN: "s3cret/7&",
    B_B: "s3cret-8",
    C_API_KEY: "${API_KEY:-s3cret-9}",
  });
});

test("a running gateway serves the imported server, with what the client would have given it", async () => {
  const box = sandbox();
  const gateway = await box.serve({ repositories: { api: box.repo("api") } });
  const env = { A_TOKEN: "it's #1 $HOME", B_TOKEN: 'line "one"\nline two', C_TOKEN: "ends in \\", D_TOKEN: " é " };
  const { command, args } = probe();
  const entry = { command, args: [...args, "${workspaceFolder}", "${A_TOKEN}"], env };
  await importing(box, ".config/Claude/claude_desktop_config.json", { mcpServers: { p: entry } });

  const seen = JSON.parse(await (await gateway.connect("modern")).text("p__whoami"));
  expect(seen.env).toMatchObject(env);
  expect(seen.argv.slice(-2)).toEqual([box.path("api"), "${A_TOKEN}"]);
});

test.each([
  ["cut.json", '{\n"mcpServers": {"a": {"command": "x"}', [], /cut\.json:2: .*cut off/],
  ["config.toml", '[mcp_servers.a]\ncommand = "x\n', [], /config\.toml:2: this is not valid TOML/],
  ["good.json", '{"mcpServers": {"a": {"command": "x"}}}', ["--repo", "nope"], /No repository is named "nope"/],
])("refuses %s and writes nothing", async (file, content, flags, message) => {
  const box = sandbox();
  const { code, stderr } = await importing(box, file, content, ...flags);
  expect([code, existsSync(box.configFile)]).toEqual([2, false]);
  expect(stderr).toMatch(message);
});

test("says so when the file is missing, or has no servers", async () => {
  const box = sandbox();
  expect(await box.cli(["import", "gone.json"])).toMatchObject({ code: 2, stderr: expect.stringMatching(/not exist/) });
  expect((await importing(box, "empty.json", "// nothing yet\n")).stdout).toContain("has no server entries");
  expect(existsSync(box.configFile)).toBe(false);
});

test("a key in a URL's path moves to the secrets file, and a name or a commit there stays", async () => {
  const box = sandbox();
  const key = "ZjM0NTY3ODktYWJjZC00ZWZnLWhpamstbG1ub3BxcnN0dXZ3eHl6==";
  const hook = "https://hooks.example/services/T000/B000/qWeRtYuIoPaSdFgHjKlZxCvB";
  const plain = `https://code.example/my-platform-team-version-2/${"0123456789abcdef".repeat(3).slice(0, 40)}/mcp`;
  const mcpServers = {
    zap: { url: `https://zap.example/api/mcp/s/${key}/mcp` },
    chat: { command: "chat-mcp", args: [plain], env: { NOTIFY: hook } },
    plain: { url: plain },
  };
  await importing(box, "mcp.json", { mcpServers });
  expect(configOf(box).mcpServers).toEqual({
    zap: { url: "https://zap.example/api/mcp/s/${ZAP_KEY}/mcp" },
    chat: { command: "chat-mcp", args: [plain], env: { NOTIFY: "${CHAT_NOTIFY}" } },
    plain: { url: plain },
  });
  expect(secretsOf(box)).toEqual({ ZAP_KEY: key, CHAT_NOTIFY: hook });
});
