// Each real client runs three servers by itself, under its own kinds of limit. They then move in, and out again.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import dotenv from "dotenv";
import { expect, test } from "vitest";
import { syntaxOf } from "../../src/clients/config-files/document.js";
import { freePort } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { openWindow } from "./agent-window.js";
import { PROGRAMS } from "./programs.js";

const SECRET = "s3cret-of-the-shop";
const SERVER = fileURLToPath(new URL("shop-server.mjs", import.meta.url));
const plain = (keys = {}) => ({ command: process.execPath, args: [SERVER], ...keys });
const shop = plain({ env: { SHOP_TOKEN: SECRET } });
const forOpencode = ({ command, args, env }) => ({ type: "local", command: [command, ...args], environment: env });

/** `shop` has some tools turned off, `notes` has only some turned on, and `spare` is off. */
const SETUPS = {
  claude: {
    file: ".claude.json",
    key: "mcpServers",
    settings: (api) => ({
      mcpServers: { shop, notes: plain(), spare: plain() },
      projects: { [api]: { disabledMcpServers: ["spare"] } },
    }),
    files: {
      ".claude/settings.json": { permissions: { deny: ["mcp__shop__big", "mcp__shop__drop_all", "mcp__notes__ask*"] } },
      "api/.claude/settings.local.json": { permissions: { deny: ["mcp__notes__fail"] } },
    },
  },
  codex: {
    file: ".codex/config.toml",
    key: "mcp_servers",
    settings: () => ({
      mcp_servers: {
        shop: { ...shop, disabled_tools: ["big", "drop.all"], required: true },
        notes: plain({ enabled_tools: ["echo", "fail"], disabled_tools: ["fail"], required: true }),
        spare: plain({ enabled: false }),
      },
    }),
  },
  gemini: {
    file: ".gemini/settings.json",
    key: "mcpServers",
    settings: () => ({
      mcpServers: {
        shop: { ...shop, excludeTools: ["big", "drop.all"] },
        notes: plain({ includeTools: ["echo", "fail"] }),
        spare: plain(),
      },
      tools: { exclude: ["mcp_notes_fail"] },
    }),
    files: {
      ".gemini/mcp-server-enablement.json": { spare: { enabled: false } },
      ".gemini/policies/shop.toml":
        '[[rule]]\nmcpName = "shop"\ntoolName = "wait"\ndecision = "deny"\npriority = 500\n',
    },
  },
  opencode: {
    file: ".config/opencode/opencode.json",
    key: "mcp",
    shape: forOpencode,
    settings: () => ({
      mcp: { shop: forOpencode(shop), notes: forOpencode(plain()), spare: { ...forOpencode(plain()), enabled: false } },
      tools: { shop_big: false, shop_drop_all: false, "notes_*": false, notes_echo: true },
      permission: { "shop_ask*": "deny" },
    }),
  },
};

test.for(PROGRAMS)("$name has the same tools after import --move and connect, and runs an export", async (program) => {
  const box = sandbox();
  const cwd = box.repo("api");
  const { file, key, settings, files = {}, shape = (entry) => entry } = SETUPS[program.name];
  for (const [name, content] of Object.entries({ ...program.files, ...files }))
    box.write(name, typeof content === "string" ? content : JSON.stringify(content));
  const set = (path, value, text = readFileSync(box.path(file), "utf8")) =>
    box.write(file, syntaxOf(file).set(file, text, path, value));
  box.write(file, program.files?.[file] ?? "");
  for (const [name, table] of Object.entries(settings(cwd)))
    for (const [inner, value] of Object.entries(table)) set([name, inner], value);

  /** The hosted tools that the model is offered, as "server tool". */
  async function session(server, call, env) {
    const window = await openWindow(box, program, { cwd, server, env });
    expect(await window.call(call)).toContain(SECRET);
    const names = await window.toolNames();
    await window.close();
    return names.flatMap((name) => /(shop|notes|spare)[_ ]+(.+)/.exec(name)?.slice(1).join(" ") ?? []).sort();
  }
  const whoami = { claude: "shop__whoami", codex: "whoami" }[program.name] ?? "shop_whoami";

  const direct = await session("shop", whoami);
  expect(direct).toEqual(expect.arrayContaining(["shop echo", "notes echo"]));
  expect(direct.filter((name) => /shop big|shop drop|notes fail|spare/.test(name))).toEqual([]);

  await box.serve({ listen: { port: await freePort() }, repositories: { api: cwd } });
  expect(await box.cli(["import", "--move"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Took "shop", "notes"'),
  });
  expect(await box.cli(["connect", program.name])).toMatchObject({ code: 0, stderr: "" });
  expect(await session("repomux", "shop__whoami")).toEqual(direct);

  await box.cli(["disconnect", program.name]);
  const { stdout } = await box.cli(["export", "--repo", "api"]);
  const secrets = dotenv.parse(readFileSync(box.secretsFile));
  // Codex expands no variables, and opencode has a syntax of its own.
  const expands = program.name === "claude" || program.name === "gemini";
  const exported = expands ? stdout : stdout.replace(/\$\{(\w+)\}/g, (_, name) => secrets[name]);
  set([key, "shop"], shape(JSON.parse(exported).mcpServers.shop));
  expect(await session("shop", whoami, secrets)).toContain("shop echo");
});
