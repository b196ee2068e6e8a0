import { appendFileSync, lstatSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";

const read = (file) => readFileSync(file, "utf8");
const tokenOf = async (box, ...flags) => (await box.cli(["token", ...flags])).stdout.trim();
const output = async (box, tool, args) => {
  const { stdout, stderr } = await box.cli(["call", tool, JSON.stringify(args)]);
  return stdout + stderr;
};

function withDotfiles(box, files = {}) {
  const dotfiles = box.repo("dotfiles", { "claude.json": "{}\n", "repomux/config.json": "{}\n", ...files });
  mkdirSync(box.path(".config"));
  symlinkSync(`${dotfiles}/claude.json`, box.path(".claude.json"));
  symlinkSync(`${dotfiles}/repomux`, box.path(".config/repomux"));
  return dotfiles;
}

function staged(box, repo) {
  box.git(repo, "add", "-A");
  return box.git(repo, "diff", "--cached");
}

test("with configs linked into dotfiles, git stages neither the token nor a secret", async () => {
  const box = sandbox();
  const dotfiles = withDotfiles(box);
  const connected = await box.cli(["connect", "claude"]);
  expect(connected.stderr).toContain(`lies in the git repository ${dotfiles}, so it gets the stdio relay`);
  expect((await box.cli(["server", "add", "shop", "--env", "SHOP_TOKEN=s3cret-one", "--", "shop"])).code).toBe(0);

  expect(lstatSync(box.path(".claude.json")).isSymbolicLink()).toBe(true);
  expect(read(box.secretsFile)).toContain("s3cret-one");
  const diff = staged(box, dotfiles);
  expect(diff).toContain('"stdio"');
  expect(diff).not.toMatch(new RegExp(`s3cret|${await tokenOf(box)}`));
  const fromShell = await box.cli(["connect", "claude"], { env: { REPOMUX_TOKEN: "from-the-shell" } });
  expect([fromShell.code, read(box.path(".claude.json")).includes("from-the-shell")]).toEqual([1, false]);
});

test("nor in a home that is a repository itself", async () => {
  const box = sandbox();
  box.repo(".");
  await box.cli(["connect", "codex"]);
  await box.cli(["server", "add", "shop", "--env", "SHOP_TOKEN=s3cret-one", "--", "shop"]);
  const token = await tokenOf(box);
  expect(staged(box, box.home)).not.toMatch(new RegExp(`s3cret|${token}`));
});

test.each([".cfg", "code/dotfiles.git", ".local/share/yadm/repo.git"])(
  "nor with a bare repository in %s",
  async (name) => {
    const box = sandbox();
    const gitDir = box.path(name);
    box.git(box.home, "init", "--bare", gitDir);
    const dotfiles = (...args) => box.git(box.home, `--git-dir=${gitDir}`, "--work-tree=.", ...args);
    dotfiles("add", box.write(".cursor/mcp.json", "{}\n"), box.write(box.secretsFile, "\n"));
    expect((await box.cli(["connect", "cursor", "codex"])).stderr).toContain(
      `lies in the git repository ${gitDir}, so`,
    );
    const token = await tokenOf(box);
    expect(dotfiles("diff")).toContain('"stdio"');
    expect(dotfiles("diff")).not.toContain(token);
    expect(read(box.path(".codex/config.toml"))).toContain(token);

    const add = () => box.cli(["server", "add", "shop", "--env", "SHOP_TOKEN=s3cret", "--", "shop"]);
    const [, untrack] = /Run "(git .*?)"/.exec((await add()).stderr);
    expect(dotfiles("diff")).not.toContain("s3cret");
    await box.spawn("sh", ["-c", untrack]).exited;
    expect((await add()).code).toBe(0);
  },
);

test("secrets that git already tracks get no more, and no tool serves them", async () => {
  const box = sandbox();
  const dotfiles = withDotfiles(box, { "repomux/env": "PW=s3cret\n" });
  await box.serve({ repositories: { dotfiles } });
  const token = await tokenOf(box);
  const repomux = { url: "http://127.0.0.1:1/mcp", headers: { Authorization: `Bearer ${token}` } };
  box.write(`${dotfiles}/claude.json`, JSON.stringify({ mcpServers: { repomux } }));
  appendFileSync(box.secretsFile, "MORE=s3cret-too\n");

  const added = await box.cli(["server", "add", "shop", "--env", "SHOP_TOKEN=new-one", "--", "shop"]);
  expect(added).toMatchObject({ code: 1, stderr: expect.stringContaining("rm --cached repomux/env") });
  expect(read(box.secretsFile) + read(box.configFile)).not.toMatch(/new-one|shop/);

  const answers = await Promise.all([
    output(box, "git_diff", { repo: "dotfiles" }),
    output(box, "git_show", { repo: "dotfiles" }),
    output(box, "git_show", { repo: "dotfiles", file: "repomux/env" }),
    output(box, "git_blame", { repo: "dotfiles", path: "repomux/env" }),
    output(box, "code_read", { repo: "dotfiles", path: "repomux/env" }),
    output(box, "code_search", { repo: "*", query: "=" }),
    output(box, "code_search", { repo: "dotfiles", query: "Bearer" }),
  ]);
  expect(answers[0]).toContain("Bearer [redacted]");
  expect(answers[6]).toContain("Bearer [redacted]");
  expect(answers.join()).not.toMatch(new RegExp(`s3cret|${token}`));

  const { stdout } = await box.cli(["doctor"]);
  expect(stdout).toContain("holds your secrets, and git would commit it");
  expect(stdout).toContain("holds the access token, and git would commit it");
  const rotated = await box.cli(["token", "--rotate"]);
  expect(read(box.path(".claude.json"))).not.toContain(rotated.stdout.trim());
});

test("a server's error does not pass its secrets on, and is otherwise unchanged", async () => {
  const box = sandbox();
  box.write(box.secretsFile, "SHOP_TOKEN=bearer-word\nSTAGE=production\n");
  const p = probe({}, { env: { AUTH: "Bearer ${SHOP_TOKEN}", STAGE: "${STAGE}" } });
  const gateway = await box.serve({ repositories: { api: box.repo("api") }, mcpServers: { p } });
  const text = "bearer-word is refused in production";
  const redacted = "[redacted] is refused in production";
  for (const era of ["modern", "legacy"]) {
    const client = await gateway.connect(era);
    const call = (name, args) => client.call(name, { repo: "api", ...args });
    const error = await call("p__fail", { error: { code: -32001, message: text, data: { sent: [text] } } }).catch(
      (thrown) => thrown,
    );
    expect(error).toMatchObject({
      code: -32001,
      message: expect.stringContaining(redacted),
      data: { sent: [redacted] },
    });
    const failed = await call("p__result", { result: { isError: true, content: [{ type: "text", text }] } });
    expect(failed.content[0].text).toBe(redacted);
  }
});

test("after a change of port, neither doctor's fix nor a plain connect lifts a profile", async () => {
  const box = sandbox();
  const profiles = { reader: { readOnly: true } };
  box.writeConfig({ listen: { port: 7001 }, profiles });
  await box.cli(["connect", "cursor", "codex", "--profile", "reader"]);
  await box.cli(["connect", "zed", "--profile", "reader", "--stdio"]);
  box.writeConfig({ listen: { port: 7002 }, profiles });
  expect((await box.cli(["doctor"])).stdout).toContain('Run "repomux connect cursor --profile reader"');

  expect((await box.cli(["connect", "codex", "zed"])).stdout).toContain('It keeps the profile "reader"');
  const token = await tokenOf(box, "--profile", "reader");
  for (const file of [".codex/config.toml", ".config/zed/settings.json"])
    expect(read(box.path(file))).toMatch(new RegExp(`7002[^]*${token}`));

  box.write(".cursor/mcp.json", read(box.path(".cursor/mcp.json")).replace(token, "rotated-since"));
  expect((await box.cli(["doctor"])).stdout).toContain("connect cursor --profile PROFILE");
  expect((await box.cli(["connect", "cursor"])).code).toBe(2);
});

test("disconnect keeps the earlier backups", async () => {
  const box = sandbox();
  box.write(".cursor/mcp.json", '{"mcpServers": {"db": {"command": "db"}}}');
  await box.cli(["connect", "cursor"]);
  box.write(".cursor/mcp.json", '{"mcpServers": {"repomux": {"url": "http://127.0.0.1:1/mcp"}}}');
  await box.cli(["disconnect", "cursor"]);
  expect(readdirSync(`${box.stateDir}/backups`)).toEqual(["cursor.1.json", "cursor.json"]);
  expect(read(`${box.stateDir}/backups/cursor.1.json`)).toContain('"db"');
});
