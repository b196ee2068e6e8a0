// An entry that is pasted or imported means what it meant in its client.

import { readFileSync } from "node:fs";
import dotenv from "dotenv";
import jsonc from "jsonc-parser";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { readClientServers } from "../../src/clients/config-files/servers.js";
import { loadSettings } from "../../src/config/load.js";
import { shellOnlyVariables } from "../../src/service/shell-variables.js";
import { launchOf } from "../environment/support.js";
import { sandbox, sharedSandbox } from "../support/sandbox.js";
import { PROBE_SERVER } from "../support/servers.js";

const KEY = "sk-0123456789abcdefghij";

/** What a pasted entry starts, with CHECKOUT for the checkout, and the warnings about it. */
function pasted(entry, environment = {}, box = sandbox()) {
  box.writeConfig({ repositories: { api: box.path("api") }, mcpServers: { shop: entry } });
  const { repos, warnings, secretValues } = loadSettings(box.configFile, { environment });
  const launch = repos[0].servers.map(launchOf)[0];
  return { ...JSON.parse(JSON.stringify(launch ?? {}).replaceAll("\\u0000", "CHECKOUT")), warnings, secretValues };
}

describe("a pasted entry", () => {
  test.each([
    "${PWD}",
    "${env:PWD}",
    "{env:PWD}",
    "${PWD:-.}",
    "${workspaceFolder}",
    "${CLAUDE_PROJECT_DIR}",
    "${cwd}",
  ])("has the checkout for %s", (reference) => {
    const entry = { command: "shop", args: ["-v", `${reference}:/w`], env: { ROOT: reference } };
    expect(pasted(entry, { PWD: "/gateway" })).toMatchObject({
      args: ["-v", "CHECKOUT:/w"],
      env: { ROOT: "CHECKOUT" },
      warnings: [],
    });
  });

  test.each([
    [{ args: ["${PWD}"], scope: "shared" }, "${PWD} is the gateway's own directory"],
    [{ args: ["$PWD:/w"] }, "args has $PWD, which is passed on as written"],
    [{ env: { KEY: "$SHOP_KEY" } }, "env.KEY is passed on as written"],
    [{ args: ["${config:shop.path}"] }, "${config:shop.path}, which only a client can fill in"],
    [{ env: { KEY: "${{ secrets.KEY }}" } }, "only a client can fill in"],
    [{ command: "docker", args: ["run", "-e", "SHOP_TOKEN", "shop"] }, "SHOP_TOKEN, which is not set"],
  ])("%j is told what differs", (entry, warning) => {
    expect(pasted({ command: "shop", ...entry }, { PWD: "/gateway" }).warnings).toEqual([
      expect.stringContaining(warning),
    ]);
  });

  test("can use a variable of its own env", () => {
    const env = { SHOP: "acme", ADDRESS: "${SHOP}.example" };
    expect(pasted({ command: "mcp-remote", args: ["--header", "X-Shop:${SHOP}"], env })).toMatchObject({
      args: ["--header", "X-Shop:${SHOP}"],
      env: { SHOP: "acme", ADDRESS: "acme.example" },
    });
    expect(pasted({ url: "https://shop.example/", headers: { "X-Shop": "${SHOP}" }, env }).headers).toEqual({
      "X-Shop": "acme",
    });
    expect(pasted({ command: "shop", env: { SHOP: "${SHOP}" } }).problem).toContain("SHOP is not set");
  });

  const docker = { DOCKER_HOST: "unix:///run/d.sock", SHOP_TOKEN: "shop-token" };
  test.each([
    [{ command: "docker", args: ["run", "-i", "-e", "SHOP_TOKEN", "shop"] }, docker],
    [{ command: "/usr/bin/podman", args: ["run", "--env=SHOP_TOKEN", "-e", "OTHER=1", "shop"] }, docker],
    [{ command: "docker run -eSHOP_TOKEN shop" }, docker],
    [{ command: "bash", args: ["-lc", "exec docker run --env SHOP_TOKEN shop"] }, docker],
    [{ command: "sh", args: ["-c", 'shop --token "$SHOP_TOKEN" "$PWD"'] }, { SHOP_TOKEN: "shop-token" }],
    [{ command: "uvx", args: ["shop"] }, { UV_INDEX_URL: "https://index.example" }],
    [{ command: "shop", args: ["-e", "SHOP_TOKEN"] }, {}],
  ])("%j gets the variables that it names and its launcher's, and no others", (entry, expected) => {
    const environment = { ...docker, UV_INDEX_URL: "https://index.example", OTHER: "no", PWD: "/gateway" };
    const { env, warnings, secretValues } = pasted(entry, environment);
    expect({ env, warnings }).toEqual({ env: expected, warnings: [] });
    expect(secretValues).toEqual("SHOP_TOKEN" in expected ? ["shop-token"] : []);
  });

  test.each([
    [{ command: `env SHOP_KEY=${KEY} shop-mcp` }, ["shop-mcp"], { SHOP_KEY: KEY }],
    [{ command: "A='x y' shop --name \"a b\"", args: ["c"] }, ["shop", "--name", "a b", "c"], { A: "x y" }],
    [{ command: "/usr/bin/env", args: ["A=1", "shop"] }, ["shop"], { A: "1" }],
    [{ command: "env", args: ["-i", "A=1", "shop"] }, ["env", "-i", "A=1", "shop"], {}],
    [{ command: "npx -y @acme/shop ${workspaceFolder} *.md" }, ["npx", "-y", "@acme/shop", "CHECKOUT", "*.md"], {}],
    [{ command: "cmd", args: ["/c", "npx", "shop"] }, ["npx", "shop"], {}],
    [{ command: "cd svc && npm start" }, ["sh", "-c", "cd svc && npm start"], {}],
    [{ command: '"/opt/My Shop/mcp" serve' }, ["/opt/My Shop/mcp", "serve"], {}],
    [{ command: "/opt/My Shop/mcp" }, ["/opt/My Shop/mcp"], {}],
    [{ type: "local", command: ["shop", "serve"], environment: { A: "1" } }, ["shop", "serve"], { A: "1" }],
    [{ command: { path: "shop", args: ["serve"] } }, ["shop", "serve"], {}],
  ])("%j runs as a program with arguments", (entry, words, variables) => {
    const { command, args, env, warnings } = pasted(entry);
    expect([[command, ...args], env, warnings]).toEqual([words, variables, []]);
  });

  test("keeps a program of the checkout that has a space in its name", () => {
    const box = sandbox();
    box.write("api/my tools/shop", "", 0o755);
    expect(pasted({ command: "my tools/shop" }, {}, box).command).toBe("my tools/shop");
  });

  test("may have another client's keys", () => {
    expect(pasted({ httpUrl: "https://a.example/" })).toMatchObject({ type: "http", url: "https://a.example/" });
    expect(pasted({ serverUrl: "https://a.example/", bearer_token_env_var: "T" }, { T: "t" })).toMatchObject({
      headers: { Authorization: "Bearer t" },
      warnings: [],
    });
    expect(pasted({ command: "shop", enabled: false }).command).toBeUndefined();
  });

  test("reads {file:PATH}, and is disabled alone when the file is missing", () => {
    const box = sandbox();
    box.write(".config/repomux/key", "from-${a}-file\r\n");
    expect(pasted({ command: "shop", env: { A: "{file:key}" } }, {}, box)).toMatchObject({
      env: { A: "from-${a}-file" },
      secretValues: ["from-${a}-file"],
    });
    const inHome = { command: "shop", env: { A: "{file:{env:HOME}/.config/repomux/key}" } };
    expect(pasted(inHome, { HOME: box.home }, box).env.A).toBe("from-${a}-file");
    expect(pasted({ command: "shop", env: { A: "{file:/no/key}" } }).problem).toContain("/no/key does not exist");
  });
});

const shop = { command: "shop-mcp" };
test.each([
  [".mcp.json", { shop }],
  ["shop.json", shop],
  ["shop/.mcp.json", shop],
  ["list.json", { mcpServers: [{ name: "shop", ...shop }] }],
  ["devcontainer.json", { customizations: { vscode: { mcp: { servers: { shop } } } } }],
  ["a.code-workspace", { folders: [], settings: { mcp: { servers: { shop } } } }],
  ["settings.json", { "augment.advanced": { mcpServers: [{ name: "shop", ...shop }] } }],
  ["crush.json", { mcp: { shop } }],
])("the server in %s is found", (file, content) => {
  expect(readClientServers(sandbox().write(file, JSON.stringify(content)))).toMatchObject([
    { name: "shop", entry: shop, leftOut: [] },
  ]);
});

test("a plugin's manifest has no server called author, and names the file that has its servers", () => {
  const box = sandbox();
  const read = (content) => readClientServers(box.write("plugin.json", JSON.stringify(content)));
  expect(read({ name: "shop", author: { url: "https://acme.example" } })).toEqual([]);
  expect(() => read({ mcpServers: "./.mcp.json" })).toThrow("another file, ./.mcp.json");
});

describe("an imported entry", () => {
  const box = sharedSandbox();
  const script = `await import(${JSON.stringify(PROBE_SERVER)});`;
  const node = { command: "node", args: [PROBE_SERVER] };
  const files = {
    "api/svc/.mcp.json": { mcpServers: { mono: { command: "node", args: ["./s.mjs", "${PWD}:/w"] } } },
    "api/svc/.vscode/mcp.json": { servers: { editor: { command: "node", args: ["${workspaceFolder}/s.mjs"] } } },
    "outside/.cursor/mcp.json": { mcpServers: { outside: { command: "node", args: ["s.mjs"] } } },
    "plugin/.mcp.json": { plugin: { command: "node", args: ["${CLAUDE_PLUGIN_ROOT}/s.mjs"] } },
    "opencode/opencode.json": {
      mcp: {
        open: {
          type: "local",
          command: ["node", PROBE_SERVER],
          environment: { API_KEY: "{file:~/key}", NEAR_KEY: "{file:./near}" },
        },
      },
    },
    "mcp.json": {
      mcpServers: {
        line: { command: `env SHOP_KEY=${KEY} node '${PROBE_SERVER}'` },
        script: { command: `export SHOP_KEY=in-a-script && exec node '${PROBE_SERVER}'` },
        own: { command: "node", args: [PROBE_SERVER, "X-Shop:${SHOP}"], env: { SHOP: "${STORE}" } },
        bare: { ...node, env: { API_KEY: "$STORE" } },
      },
    },
  };
  let client;
  let output = "";
  const whoami = async (name) => JSON.parse(await client.text(`${name}__whoami`, { repo: box.path("tree") }));

  beforeAll(async () => {
    const api = box.repo("api", { "svc/s.mjs": script });
    box.git(api, "worktree", "add", box.path("tree"));
    for (const folder of ["outside", "plugin"]) box.write(`${folder}/s.mjs`, script);
    box.write("key", "key-from-home\n");
    box.write("opencode/near", "key-from-nearby");
    box.write(box.secretsFile, "STORE=acme\n", 0o600);
    box.writeConfig({ repositories: { api } });
    for (const [file, content] of Object.entries(files)) {
      const { stdout, stderr } = await box.cli(["import", box.write(file, JSON.stringify(content))]);
      output += stdout + stderr;
    }
    client = await (await box.serve()).connect("modern");
  }, 120_000);

  test("of a monorepo's project runs in that folder of the caller's worktree", async () => {
    const { cwd, argv } = await whoami("mono");
    expect([cwd, argv.at(-1)]).toEqual([box.path("tree/svc"), `${box.path("tree/svc")}:/w`]);
    expect((await whoami("editor")).cwd).toBe(box.path("tree/svc"));
  });

  test("of a folder that is no repository, or of a plugin, finds its script", async () => {
    expect((await whoami("outside")).cwd).toBe(box.path("outside"));
    expect(output).toContain("It runs in ~/outside");
    expect((await whoami("plugin")).cwd).toBe(box.path("tree"));
  });

  test("gets what its references stand for", async () => {
    expect((await whoami("open")).env).toMatchObject({ API_KEY: "key-from-home", NEAR_KEY: "key-from-nearby" });
    expect((await whoami("bare")).env.API_KEY).toBe("acme");
    const { env, argv } = await whoami("own");
    expect([env.SHOP, argv.at(-1)]).toEqual(["acme", "X-Shop:${SHOP}"]);
  });

  test("with a command line runs, and its key is only in the secrets file", async () => {
    expect((await whoami("line")).env.SHOP_KEY).toBe(KEY);
    expect((await whoami("script")).env.SHOP_KEY).toBe("in-a-script");
    const config = readFileSync(box.configFile, "utf8");
    expect(jsonc.parse(config).mcpServers.line).toEqual({ ...node, env: { SHOP_KEY: "${LINE_SHOP_KEY}" } });
    expect(Object.keys(dotenv.parse(readFileSync(box.secretsFile)))).toEqual([
      "STORE",
      "LINE_SHOP_KEY",
      "SCRIPT_SECRET",
    ]);
    expect(config + output).not.toMatch(/sk-0123|in-a-script|key-from/);
  });
});

test("a service is known to lack the shell's variables that a container needs", () => {
  const box = sandbox();
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ["DOCKER_HOST", "SHOP_TOKEN", "PWD"]) vi.stubEnv(name, "set");
  box.writeConfig({ mcpServers: { shop: { command: "docker run -v ${PWD}:/w -e SHOP_TOKEN shop" } } });
  const missing = shellOnlyVariables(box.configFile, {});
  expect(missing).toEqual(expect.arrayContaining(["DOCKER_HOST", "SHOP_TOKEN"]));
  expect(missing).not.toContain("PWD");
});

test("doctor does not print the key in a pasted command line", async () => {
  const box = sandbox();
  const mcpServers = { shop: { command: `env SHOP_KEY=${KEY} shop-mcp` }, other: { command: `/no/shop-mcp ${KEY}` } };
  box.writeConfig({ repositories: { api: box.repo("api") }, mcpServers });
  const { stdout } = await box.cli(["doctor"]);
  expect(stdout).toContain('"shop", shop-mcp, is not on PATH');
  expect(stdout).not.toContain(KEY);
});
