import { existsSync, readdirSync, readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import dotenv from "dotenv";
import jsonc from "jsonc-parser";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { PROBE_SERVER, probe } from "../support/servers.js";

const read = (file) => readFileSync(file, "utf8");
const parse = (file) => jsonc.parse(read(file));
const writeJson = (box, file, content) => box.write(file, JSON.stringify(content, null, 2));
const DOTTED = JSON.stringify([{ name: "drop.all", inputSchema: { type: "object" } }]);
const toml = (name, more = "") =>
  `[mcp_servers.${name}]\ncommand = "${process.execPath}"\nargs = ["${PROBE_SERVER}"]\n${more}\n`;

test("import --move reads every client, and takes out only what has started here", async () => {
  const box = sandbox();
  const api = box.repo("api");
  const gateway = await box.serve({ repositories: { api } });
  const stays = { broken: { command: "no-such-program" }, asks: probe() };
  const claude = writeJson(box, ".claude.json", {
    mcpServers: { db: probe({ tools: DOTTED }, { env: { DB_TOKEN: "s3cret-one" } }), ...stays },
    projects: { [api]: { mcpServers: { own: probe() } } },
  });
  writeJson(box, ".claude/settings.json", {
    permissions: { deny: ["mcp__db__echo", "mcp__db__drop_all"], ask: ["mcp__asks__echo(text:a)"] },
  });
  const codex = box.write(".codex/config.toml", `# mine\nmodel = "m"\n\n${toml("search", 'enabled_tools = ["echo"]')}`);
  box.write(".cursor/mcp.json", "{ cut off");
  const before = read(claude);

  const { code, stdout, stderr } = await box.cli(["import", "--move"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/mcp\.json:1[\s\S]*"broken" stays in .*not started here/)]);
  expect(parse(claude)).toEqual({ mcpServers: stays, projects: { [api]: { mcpServers: {} } } });
  expect(read(codex).trim()).toBe('# mine\nmodel = "m"');
  const names = await (await gateway.connect("modern")).toolNames();
  expect(names).toEqual(expect.arrayContaining(["db__whoami", "own__echo", "search__echo"]));
  expect(names.filter((name) => /^(db__echo|db__drop|asks__|search__whoami)/.test(name))).toEqual([]);

  const backup = /as it was is in (\S+claude\S+)/.exec(stdout)[1];
  for (const verb of ["connect", "disconnect"]) await box.cli([verb, "claude"]);
  expect(read(backup)).toBe(before);
});

test("--dry-run writes nothing, and --move also works after a plain import and without a gateway", async () => {
  const box = sandbox();
  box.writeConfig({ repositories: { api: box.repo("api") } });
  const file = writeJson(box, ".cursor/mcp.json", {
    mcpServers: { db: probe({}, { env: { DB_TOKEN: "s3cret-one" } }) },
  });
  const everything = () => [readdirSync(box.home, { recursive: true }), read(box.configFile), read(file)];
  const before = everything();
  const { stdout } = await box.cli(["import", "--move", "--dry-run"]);
  expect(stdout).toMatch(/Would import "db".*would be taken out.*Would put DB_TOKEN/s);
  expect(everything()).toEqual(before);

  await box.cli(["import"]);
  expect((await box.cli(["import", "--move"])).code).toBe(0);
  expect(parse(file)).toEqual({ mcpServers: {} });
  expect((await box.cli(["status"])).stderr).toContain("No gateway is running");
});

test("--move leaves a project's file alone, and an entry whose name is another server's here", async () => {
  const box = sandbox();
  await box.serve({ repositories: { api: box.repo("api") }, mcpServers: { db: probe({ scheme: "other" }) } });
  for (const name of ["api/.mcp.json", ".cursor/mcp.json"]) {
    const file = writeJson(box, name, { mcpServers: { db: probe() } });
    expect((await box.cli(["import", file, "--move"])).stdout).toMatch(/not a user-level one|already has/);
    expect(parse(file).mcpServers).toEqual({ db: probe() });
  }
});

test("a project's file is refused until its repository is added", async () => {
  const box = sandbox();
  const shop = box.repo("shop");
  for (const name of [".mcp.json", "svc/.vscode/mcp.json"]) {
    const file = writeJson(box, `shop/${name}`, {
      mcpServers: { db: { command: "db", env: { DB_PASSWORD: "s3cret" } } },
    });
    expect(await box.cli(["import", file])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`repomux add ${shop}`),
    });
  }
  expect([existsSync(box.configFile), existsSync(box.secretsFile)]).toEqual([false, false]);
});

test("a project's limit holds for a remote server too, and doctor names a rule that no longer applies", async () => {
  const box = sandbox();
  const remote = sandbox();
  const { url } = await remote.serve({ auth: "none", mcpServers: { p: probe({}, { scope: "shared", prefix: "" }) } });
  const [api, web] = [box.repo("api"), box.repo("web")];
  await box.serve({ repositories: { api, web } });
  writeJson(box, ".claude.json", {
    mcpServers: { far: { type: "http", url } },
    projects: { [api]: { disabledMcpServers: ["far"] } },
  });
  await remote.cli(["call", "echo", '{"text": "awake"}']);
  expect(await box.cli(["import", "--move"])).toMatchObject({ code: 0, stderr: "" });
  const echo = (cwd) => box.cli(["call", "far__echo", '{"text": "ran"}'], { cwd });
  expect(await echo(web)).toMatchObject({ stdout: "ran\n", stderr: "" });
  expect((await echo(api)).code).toBe(1);

  await box.cli(["connect", "claude"]);
  writeJson(box, ".claude/settings.json", { permissions: { deny: ["mcp__far__echo"], ask: ["mcp__far__drop"] } });
  const { stdout } = await box.cli(["doctor"]);
  expect(stdout).toContain('Claude Code has a rule against echo of "far"');
  expect(stdout).toContain('Claude Code has a rule to ask before drop of "far"');
});

test("Crush's substitutions are never stored as the secret", async () => {
  const box = sandbox();
  box.write("key", "from-a-file\n");
  box.write(box.secretsFile, "SHOP_PASSWORD=from-the-secrets\n", 0o600);
  const gateway = await box.serve({ repositories: { api: box.repo("api") } });
  const env = {
    PASSWORD: "$(echo $SHOP_PASSWORD)",
    BARE_TOKEN: "a-$SHOP_PASSWORD",
    FILE_TOKEN: "$(cat ~/key)",
    RUN_TOKEN: "Bearer $(printf %s-%s from 'a command' | tr ' ' -)",
  };
  await box.cli([
    "import",
    writeJson(box, ".config/crush/crush.json", { mcp: { shop: probe({}, { type: "stdio", env }) } }),
  ]);
  expect(JSON.parse(await (await gateway.connect("modern")).text("shop__whoami", { repo: "api" })).env).toMatchObject({
    PASSWORD: "from-the-secrets",
    BARE_TOKEN: "a-from-the-secrets",
    FILE_TOKEN: "from-a-file",
    RUN_TOKEN: "Bearer from-a-command",
  });
  const other = writeJson(box, "other.json", {
    mcpServers: { other: { command: "a", env: { KEY: "$(pass show a)" } } },
  });
  expect((await box.cli(["import", other])).stdout).toContain('Skipped "other"');
  expect(read(box.secretsFile)).toBe("SHOP_PASSWORD=from-the-secrets\n");
});

test("Continue's YAML, and Codex's scopes, milliseconds and tables of variables", async () => {
  const box = sandbox();
  box.write(
    ".continue/config.yaml",
    `# mine
name: Mine
mcpServers:
  - name: db
    command: db
    connectionTimeout: 5000
    env:
      DB_TOKEN: \${{ secrets.DB_TOKEN }}
  - name: far
    type: streamable-http
    url: https://far.example/mcp
    requestOptions:
      headers: { X-Team: a }
`,
  );
  box.write(
    ".codex/config.toml",
    `[mcp_servers.a]\ncommand = "a"\nstartup_timeout_ms = 1500\nenv_vars = ["ONE", { name = "TWO", source = "local" }]
[mcp_servers.b]\nurl = "https://b.example/mcp"\nscopes = ["read"]\n`,
  );
  await box.cli(["import"]);
  expect(parse(box.configFile).mcpServers).toEqual({
    a: { command: "a", env: { ONE: "${ONE}", TWO: "${TWO}" }, timeouts: { start: 1.5 } },
    b: { url: "https://b.example/mcp", oauth: { scopes: ["read"] } },
    db: { command: "db", env: { DB_TOKEN: "${DB_TOKEN}" }, timeouts: { start: 5 } },
    far: { type: "http", url: "https://far.example/mcp", headers: { "X-Team": "a" } },
  });
  const broken = await box.cli(["import", box.write("bad.yaml", 'mcpServers:\n  - key: "s3cret\n')]);
  expect([broken.code, broken.stderr]).toEqual([
    2,
    expect.stringMatching(/bad\.yaml:\d: this is not valid YAML \(\w+\)\.\n$/),
  ]);
});

test("export prints entries that run directly, and no secret", async () => {
  const box = sandbox();
  const api = box.repo("api", { "svc/a": "" });
  box.write(box.secretsFile, "DB_TOKEN=s3cret-one\n", 0o600);
  const db = probe(
    {},
    { cwd: "svc", env: { TOKEN: "${env:DB_TOKEN}", ROOT: "${repo.path}" }, tools: { deny: ["big"] } },
  );
  box.writeConfig({
    env: { TEAM: "shop" },
    tools: { deny: ["db__fail"], ask: ["db__echo", "guarded__*"] },
    repositories: { api: { path: api, mcpServers: { db } } },
    mcpServers: {
      far: { url: "https://far.example/mcp", headers: { Authorization: "Bearer s3cret-two" }, scope: "session" },
      off: probe({}, { disabled: true }),
      guarded: probe(),
    },
  });
  const far = {
    type: "http",
    url: "https://far.example/mcp",
    headers: { Authorization: "Bearer ${FAR_AUTHORIZATION}" },
  };
  expect(JSON.parse((await box.cli(["export"])).stdout)).toEqual({ mcpServers: { far } });

  const { stdout, stderr } = await box.cli(["export", "--repo", "api"]);
  expect(stdout + stderr).not.toContain("s3cret");
  expect(stdout).not.toContain(api);
  const secrets = dotenv.parse(read(box.secretsFile));
  const { command, args, env, excludeTools } = JSON.parse(stdout.replace(/\$\{(\w+)\}/g, (_, name) => secrets[name]))
    .mcpServers.db;
  const client = new Client({ name: "direct", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env, cwd: api }));
  box.defer(() => client.close());
  expect(JSON.parse((await client.callTool({ name: "whoami", arguments: {} })).content[0].text)).toMatchObject({
    cwd: `${api}/svc`,
    env: { TOKEN: "s3cret-one", ROOT: "..", TEAM: "shop" },
  });
  expect(excludeTools).toEqual(["big", "fail", "echo"]);
});

test("a server gets its envFile, and its own secret even where the checkout sets a variable of that name", async () => {
  const box = sandbox();
  const api = box.repo("api", { ".env": "DB_PASSWORD=of-the-checkout\n", "svc/.env.test": "STAGE=test\n" });
  const gateway = await box.serve({ repositories: { api }, checkoutEnv: { files: [".env"] } });
  const db = probe({}, { envFile: "${workspaceFolder}/.env.test", env: { PASSWORD: "its-own" } });
  const file = writeJson(box, "api/svc/.vscode/mcp.json", { servers: { db } });
  expect(await box.cli(["import", file])).toMatchObject({ code: 0, stderr: "" });
  const { env } = JSON.parse(await (await gateway.connect("modern")).text("db__whoami", { repo: "api" }));
  expect(env).toMatchObject({ STAGE: "test", PASSWORD: "its-own" });
});
