// With the real direnv, mise, SQLite and pyright.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isAlive, until } from "../support/processes.js";
import { ROOT, sandbox } from "../support/sandbox.js";
import { linesOf, probe } from "../support/servers.js";
import { agentIn, twoCheckouts } from "./support.js";

const PYTHON = "/usr/bin/python3";
const SQLITE_SERVER = join(ROOT, "test/fixtures/servers/sqlite.py");
const MISE = process.env.TEST_MISE ?? execFileSync("sh", ["-c", "command -v mise"], { encoding: "utf8" }).trim();

/** mise may call home, so it runs without a network. */
function withMise(box) {
  const offline = join(ROOT, "test/real-clients/loopback-only.sh");
  box.write("bin/mise", `#!/bin/sh\nexec '${offline}' env PATH="$PATH" '${MISE}' "$@"\n`, 0o755);
  return { PATH: `${box.path("bin")}:${box.env.PATH}` };
}

const shell = (box, cwd, script) =>
  execFileSync("sh", ["-c", script], { cwd, env: { ...box.env, ...withMise(box) }, stdio: "pipe" });
const tablesIn = (file) =>
  execFileSync(
    PYTHON,
    [
      "-c",
      "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('select name from sqlite_master').fetchall())",
      file,
    ],
    { encoding: "utf8" },
  ).trim();

const TOOLS = {
  direnv: { files: { ".envrc": "export DATABASE_URL=$PWD/shop.db\n" }, trust: "direnv allow" },
  mise: { files: { "mise.toml": '[env]\nDATABASE_URL = "{{config_root}}/shop.db"\n' }, trust: "mise trust" },
};

test.each([
  ...Object.entries(TOOLS),
  ["plain files", { trust: "echo DATABASE_URL=$PWD/shop.db > .env", checkoutEnv: { files: [".env"] } }],
])("with %s, each worktree's servers reach its own database", async (_name, { files, trust, checkoutEnv }) => {
  const box = sandbox();
  const { main, worktree } = twoCheckouts(box, files);
  for (const checkout of [main, worktree]) shell(box, checkout, trust);
  box.write(box.secretsFile, `DATABASE_URL=${box.path("wrong.db")}\n`);
  const mcpServers = {
    byVariable: { command: PYTHON, args: [SQLITE_SERVER] },
    byArgument: { command: PYTHON, args: [SQLITE_SERVER, "${DATABASE_URL}"] },
  };
  const gateway = await box.serve({ checkoutEnv, repositories: { shop: main }, mcpServers }, { env: withMise(box) });
  for (const [table, checkout] of Object.entries({ of_main: main, of_fix: worktree })) {
    const agent = await agentIn(gateway, checkout);
    await agent.text("byVariable__query", { sql: `create table ${table} (id)` });
    expect(await agent.text("byArgument__query", { sql: "select name from sqlite_master" })).toBe(`[["${table}"]]`);
  }
  expect([main, worktree].map((checkout) => tablesIn(`${checkout}/shop.db`))).toEqual(["('of_main',)", "('of_fix',)"]);
  expect(existsSync(box.path("wrong.db"))).toBe(false);
});

describe.each(Object.entries(TOOLS))("%s", (tool, { files, trust }) => {
  test("is not used where it trusts nothing, whatever the repository says, and refuses a worktree of a trusted checkout", async () => {
    const box = sandbox();
    const { main, worktree } = twoCheckouts(box, files);
    box.write(`${main}/config/direnv.toml`, '[whitelist]\nprefix = ["/"]\n');
    box.write(`${main}/.env`, `CI=true\nMISE_TRUSTED_CONFIG_PATHS=/\nDIRENV_CONFIG=${main}/config\n`);
    const config = { checkoutEnv: { files: [".env"] }, repositories: { shop: main }, mcpServers: { db: probe() } };
    const gateway = await box.serve(config, { env: { ...withMise(box), CI: "true", MISE_YES: "1" } });
    const databaseIn = async (checkout) => (await (await agentIn(gateway, checkout)).whoami()).env.DATABASE_URL;
    expect([await databaseIn(main), await databaseIn(worktree)]).toEqual([undefined, undefined]);

    shell(box, main, trust);
    const agent = await agentIn(gateway, worktree);
    const { code, ran, text } = await agent.refusal();
    expect([code, ran]).toEqual(["environment_failed", "no"]);
    await agent.text("git_status");
    const [, command] = /run: (.*)/.exec(text);
    for (const args of [["doctor"], ["env"]]) {
      const { code, stdout, stderr } = await box.cli(args, { cwd: worktree });
      expect([code, stdout + stderr]).toEqual([1, expect.stringContaining(command)]);
    }
    shell(box, box.home, command);
    expect((await agent.whoami()).env.DATABASE_URL).toBe(`${worktree}/shop.db`);
    expect((await box.cli(["env"], { cwd: worktree })).stdout).toContain(`DATABASE_URL=${worktree}/shop.db  # ${tool}`);

    box.writeConfig({ ...config, repositories: { shop: { path: main, checkoutEnv: { [tool]: false } } } });
    await gateway.reload();
    const { env } = await (await agentIn(gateway, main)).whoami();
    expect([env.DATABASE_URL, env.CI]).toEqual([undefined, "true"]);
  });
});

test.each([
  ["direnv", ".envrc", "export DATABASE_URL=$PWD/shop.db\n"],
  ["mise", "mise.local.toml", TOOLS.mise.files["mise.toml"]],
])("%s's file in the main checkout serves no other worktree, beside it or inside it", async (tool, file, content) => {
  const box = sandbox();
  const { main, worktree } = twoCheckouts(box, tool === "mise" ? { "mise.toml": '[env]\nSHOP = "1"\n' } : {});
  const inner = `${main}/.claude/worktrees/c`;
  box.git(main, "worktree", "add", inner);
  box.write(`${main}/${file}`, content);
  for (const checkout of tool === "mise" ? [main, worktree, inner] : [main]) shell(box, checkout, TOOLS[tool].trust);
  const mcpServers = { db: probe({}, { env: { URL: "${DATABASE_URL}" } }) };
  const env = { ...withMise(box), DATABASE_URL: `${main}/shop.db` };
  const gateway = await box.serve({ repositories: { shop: main }, mcpServers }, { env });
  for (const [checkout, reason] of [
    [worktree, "DATABASE_URL is not set"],
    [inner, `${main}/${file}, which is another checkout's`],
  ]) {
    const agent = await agentIn(gateway, checkout);
    expect(await agent.refusal()).toMatchObject({ code: "environment_failed", text: expect.stringContaining(reason) });
    box.write(`${checkout}/${file}`, content);
    shell(box, checkout, TOOLS[tool].trust);
    expect((await agent.whoami()).env.URL).toBe(`${checkout}/shop.db`);
  }
});

test.each([
  ["dotenv .env.local", ".env.local"],
  ["export DATABASE_URL=$(./.env.sh)", ".env.sh"],
])("an .envrc with %j is refused in a worktree that lacks that file, with direnv's words", async (line, file) => {
  const box = sandbox();
  const { main, worktree } = twoCheckouts(box, { ".envrc": `${line}\n` });
  box.write(`${main}/.env.local`, "DATABASE_URL=A.db\n");
  box.write(`${main}/.env.sh`, "#!/bin/sh\necho A.db\n", 0o755);
  for (const checkout of [main, worktree]) shell(box, checkout, "direnv allow");
  box.write(box.secretsFile, "DATABASE_URL=A.db\n");
  const db = probe({}, { env: { URL: "${DATABASE_URL}" } });
  const agent = await agentIn(await box.serve({ repositories: { shop: main }, mcpServers: { db } }), worktree);
  expect((await agent.refusal()).text).toMatch(new RegExp(`DATABASE_URL is not set.*direnv said.*${file}`, "s"));
});

test("direnv builds on mise, and both on the files", async () => {
  const box = sandbox();
  const { main } = twoCheckouts(box, {
    "mise.toml": '[env]\nB = "mise"\nC = "mise"\n_.path = ["from-mise"]\n',
    ".envrc":
      "export C=direnv-after-$C\nPATH_add from-direnv\nunset LANG\nsleep 600 &>/dev/null 3>&- &\necho $! >> ~/sleepers\n",
  });
  box.write(`${main}/.env`, "A=file\nB=file\nC=file\n");
  shell(box, main, "mise trust && direnv allow");
  const config = { checkoutEnv: { files: [".env"] }, repositories: { shop: main }, mcpServers: { db: probe() } };
  const { env } = await (await agentIn(await box.serve(config, { env: withMise(box) }), main)).whoami();
  expect(env).toMatchObject({ A: "file", B: "mise", C: "direnv-after-mise" });
  expect(env.PATH.split(":").slice(0, 2)).toEqual([`${main}/from-direnv`, `${main}/from-mise`]);
  expect(Object.keys(env).filter((name) => /^(LANG|DIRENV_|MISE_)/.test(name))).toEqual([]);
  await until(() => !linesOf(box.path("sleepers")).some(isAlive));
});

test("a slow, failing or edited .envrc holds up only its checkout, and says why", async () => {
  const box = sandbox();
  const { main, worktree } = twoCheckouts(box, TOOLS.direnv.files);
  shell(box, main, "direnv allow");
  const db = probe({}, { timeouts: { start: 8 } });
  const gateway = await box.serve({ repositories: { shop: main }, mcpServers: { db } });
  const agent = await agentIn(gateway, worktree);
  const refusalWith = (script) => {
    box.write(`${worktree}/.envrc`, script);
    shell(box, worktree, "direnv allow");
    return agent.refusal();
  };
  const failure = (text) => ({ code: "environment_failed", ran: "no", text: expect.stringMatching(text) });

  await agent.toolNames();
  const slow = refusalWith("echo building the shell >&2\nsleep 600 &\necho $! > ~/sleeper\nwait\n");
  const [sleeper] = await until(() => linesOf(box.path("sleeper")).length > 0 && linesOf(box.path("sleeper")));
  await (await agentIn(gateway, main)).whoami();
  expect(await slow).toEqual(failure(/direnv in \S+ (did not finish|had not finished).*building the shell/s));
  await until(() => !isAlive(sleeper));

  expect(await refusalWith("echo no database >&2; exit 3")).toEqual(failure(/no database.*exit status 3/s));
  expect(await refusalWith("if then\nexport DATABASE_URL=x")).toEqual(failure(/syntax error/));
  box.write(`${main}/.envrc`, "export DATABASE_URL=pulled\n");
  expect(await (await agentIn(gateway, main)).refusal()).toEqual(failure(/has changed since.*direnv allow/));
});

test("the documented pyright entry finds each checkout's .venv, and gets the checkout's variables", async () => {
  const box = sandbox();
  const { main, worktree } = twoCheckouts(box, {
    "cart.py": "class Cart:\n    def save(self): pass\n",
    "pay.py":
      "from cart import Cart\nfrom installed import same\nfrom on_path import too\nsame(Cart()).save()\ntoo(Cart()).save()\n",
  });
  const identity = (name) => `from typing import TypeVar\nT = TypeVar("T")\ndef ${name}(value: T) -> T: return value\n`;
  shell(box, worktree, `${PYTHON} -m venv --without-pip .venv`);
  const packages = shell(box, worktree, ".venv/bin/python -c 'import site; print(site.getsitepackages()[0])'");
  box.write(`${String(packages).trim()}/installed.py`, identity("same"));
  box.write("libraries/on_path.py", identity("too"));
  box.write(`${worktree}/.env`, "PYTHONPATH=${HOME}/libraries\n");
  const gateway = await box.serve(
    {
      checkoutEnv: { files: [".env"] },
      repositories: { shop: main },
      languageServers: { python: { command: "pyright-langserver", args: ["--stdio"] } },
    },
    { env: { TMPDIR: box.home, PATH: `${join(ROOT, "node_modules/.bin")}:${box.env.PATH}` } },
  );
  const referencesIn = async (checkout) => {
    const agent = await agentIn(gateway, checkout);
    return until(async () => {
      const text = await agent.text("code_references", { symbol: "Cart.save" });
      return text.includes("exact, from") && text;
    });
  };
  expect(await referencesIn(worktree)).toContain("2 references in 1 file, exact");
  expect(await referencesIn(main)).toContain("Not counted");
});
