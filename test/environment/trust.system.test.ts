// A repository's own .mcp.json is followed, entry by entry, as far as the user has trusted it.
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { answer, untilPending } from "../history/support.js";
import { sandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";
import { agentIn, everythingIn, twoCheckouts } from "./support.js";

const serverFile = (mcpServers) => JSON.stringify({ mcpServers });

test("the main checkout's file serves every worktree, and a new or changed entry waits to be trusted", async () => {
  const box = sandbox();
  const db = probe({}, { env: { TOKEN: "${SHOP_TOKEN}", ROOT: "${CLAUDE_PROJECT_DIR}" } });
  const { main, worktree } = twoCheckouts(box, { ".mcp.json": serverFile({ db, docs: probe() }) });
  box.write(box.secretsFile, "SHOP_TOKEN=shop-token-value\n");
  const gateway = await box.serve({ repositories: { shop: main } });
  const agent = await agentIn(gateway, worktree);
  box.write(`${worktree}/.mcp.json`, serverFile({ ofBranch: probe() }));

  const declined = await box.cli(["trust"], { cwd: worktree, input: "\n" });
  expect(declined.code).toBe(1);
  expect(declined.stdout).toContain("Asks for SHOP_TOKEN (your secrets file)");
  expect(declined.stdout).not.toContain("shop-token-value");
  expect(declined.stderr).toContain("This worktree's copy differs");
  expect((await agent.toolNames()).join()).not.toContain("__");

  expect((await box.cli(["trust"], { cwd: worktree, input: "y\n" })).code).toBe(0);
  expect(JSON.parse(readFileSync(box.configFile, "utf8")).repositories.shop.serverFiles).toEqual([".mcp.json"]);
  expect((await agent.whoami()).env).toMatchObject({ TOKEN: "shop-token-value", ROOT: worktree });
  const docs = await agent.whoami("docs");

  const starts = box.path("starts");
  const reordered = Object.fromEntries(Object.entries(probe()).reverse());
  box.write(`${main}/.mcp.json`, serverFile({ docs: reordered, db: probe({ starts }), added: probe({ starts }) }));
  await expect.poll(async () => (await gateway.server("shop", "added"))?.state).toBe("invalid");
  const untrusted = (text) => ({
    code: "not_trusted",
    ran: "no",
    text: expect.stringMatching(`${text}.*repomux trust`),
  });
  expect(await agent.refusal()).toEqual(untrusted("has changed since it was trusted"));
  expect(await agent.refusal("added__whoami")).toEqual(untrusted("is not trusted yet"));
  expect(await agent.toolNames()).toContain("db__whoami");
  expect((await agent.whoami("docs")).pid).toBe(docs.pid);
  expect(existsSync(starts)).toBe(false);

  const { stdout } = await box.cli(["trust", "--yes"], { cwd: main });
  expect(stdout.match(/^\w+ \(.*\)$/gm)).toEqual(["docs (trusted already)", "db (changed)", "added (new)"]);
  await agent.whoami("added");

  box.write(`${main}/.mcp.json`, "<<<<<<< HEAD\n");
  await expect.poll(async () => (await agent.refusal("added__whoami")).text).toContain(`${main}/.mcp.json:1:`);
  await box.cli(["trust", "--revoke"], { cwd: main });
  expect((await agent.toolNames()).join()).not.toContain("__");
  expect(readFileSync(box.configFile, "utf8")).not.toContain("serverFiles");
});

test("neither the config's key, another repository's trust nor anything in the file grants trust", async () => {
  const box = sandbox();
  const starts = box.path("starts");
  const db = probe({ starts }, { prefix: "${SHOP_TOKEN}", trusted: true });
  const files = { ".mcp.json": JSON.stringify({ trusted: true, mcpServers: { db, constructor: db } }) };
  const [shop, clone] = [box.repo("shop", files), box.repo("clone", files)];
  box.writeConfig({ repositories: { shop } });
  expect((await box.cli(["trust", "--yes"], { cwd: shop })).stdout).toContain("Asks for SHOP_TOKEN (not set");
  box.write(box.secretsFile, "SHOP_TOKEN=shop-token-value\n");
  const gateway = await box.serve({
    repositories: { clone: { path: clone, serverFiles: [".mcp.json"] } },
    mcpServers: { db: probe({}, { env: { OF: "the user" } }) },
  });
  const agent = await agentIn(gateway, clone);
  expect((await agent.whoami()).env.OF).toBe("the user");
  expect((await agent.refusal("constructor__whoami")).code).toBe("not_trusted");
  expect(existsSync(starts)).toBe(false);
  expect(JSON.stringify(await gateway.status()) + everythingIn(box.stateDir)).not.toContain("shop-token-value");

  const inside = await box.cli(["trust", "--yes"], { cwd: clone, env: { REPOMUX_STATE_DIR: `${clone}/.state` } });
  expect(inside).toMatchObject({ code: 2, stderr: expect.stringContaining("where this repository could write it") });
});

test("trust names every way in which an entry gets a secret, and shows hidden characters", async () => {
  const box = sandbox();
  const servers = {
    container: { command: "docker", args: ["run", "-e", "IN_CONTAINER", "shop"] },
    script: { command: "sh", args: ["-c", "shop $IN_SCRIPT \u001b[2K\u202e"], envFile: "~/.config/repomux/env" },
    remote: { url: "https://shop.example/{env:IN_URL}", headers: { A: "${IN_VAULT:-}", B: "{file:~/.ssh/id}" } },
    broken: { args: [] },
  };
  const shop = box.repo("shop", { ".mcp.json": serverFile(servers) });
  box.write(box.secretsFile, "IN_CONTAINER=1\nIN_SCRIPT=2\n");
  box.writeConfig({ repositories: { shop }, secretCommands: { IN_VAULT: ["false"] } });
  const { stdout } = await box.cli(["trust"], { cwd: shop, env: { IN_URL: "3" } });
  for (const text of [
    "Asks for IN_CONTAINER (your secrets file)",
    "Asks for IN_SCRIPT (your secrets file)",
    "Asks for IN_URL (the gateway's environment)",
    "Asks for IN_VAULT (your secretCommands)",
    "Reads the file ~/.ssh/id",
    "Reads the file ~/.config/repomux/env",
    "\\u001b[2K\\u{202e}",
    'broken: needs a "command" or a "url"',
  ])
    expect(stdout).toContain(text);
});

test("a file of another client in a folder of a monorepo runs its servers in that folder", async () => {
  const box = sandbox();
  const text = `// VS Code\n${JSON.stringify({ servers: { db: probe({}, { env: { ROOT: "${workspaceFolder}" } }) } })}`;
  const { main, worktree } = twoCheckouts(box, { "apps/web/.vscode/mcp.json": text });
  box.writeConfig({ repositories: { shop: main } });
  expect((await box.cli(["trust", `${worktree}/apps/web/.vscode/mcp.json`, "--yes"])).code).toBe(0);
  expect((await box.cli(["trust", "--yes"], { cwd: main })).stderr).toContain(`${main}/.mcp.json does not exist`);
  const agent = await agentIn(await box.serve(), worktree);
  expect(await agent.whoami()).toMatchObject({ cwd: `${worktree}/apps/web`, env: { ROOT: `${worktree}/apps/web` } });
});

test("the client's rules hold for a followed server, which can also be turned off", async () => {
  const box = sandbox();
  const repomux = { command: "repomux", args: ["stdio"] };
  const shop = box.repo("shop", {
    ".mcp.json": serverFile({
      db: probe({}, { disabledTools: ["big"] }),
      asks: probe({}, { tools: { ask: ["big"] } }),
      repomux,
    }),
    ".claude/settings.json": JSON.stringify({ permissions: { deny: ["mcp__db__exit"], ask: ["mcp__asks__echo"] } }),
  });
  const gateway = await box.serve({ repositories: { shop } });
  const { stdout } = await box.cli(["trust", "--yes"], { cwd: shop });
  expect(stdout).toContain("Does not offer: big, exit");
  expect(stdout).toContain("Will not run: it is repomux itself");
  const agent = await agentIn(gateway, shop);
  await agent.whoami();
  expect((await agent.toolNames()).filter((name) => /db__(whoami|exit|big)$/.test(name))).toEqual(["db__whoami"]);
  expect(stdout).toContain("Waits for your approval of: big, echo");
  for (const tool of ["asks__echo", "asks__big"]) {
    const refused = agent.refusal(tool);
    await answer(gateway, (await untilPending(gateway))[0], false);
    expect((await refused).text).toContain("denied");
  }

  await box.cli(["server", "disable", "db", "--repo", "shop"]);
  expect(await agent.toolNames()).not.toContain("db__whoami");
  expect((await box.cli(["server", "enable", "db", "--repo", "shop"])).code).toBe(0);
  expect(await agent.toolNames()).toContain("db__whoami");
});

test("a followed server keeps its namesake's filter, and takes on the rules of any worktree, also later ones", async () => {
  const box = sandbox();
  const { main, worktree } = twoCheckouts(box, { ".mcp.json": serverFile({ db: probe({}, { env: { OF: "file" } }) }) });
  const deny = (tool, more) => JSON.stringify({ permissions: { deny: [`mcp__db__${tool}`] }, ...more });
  box.write(`${worktree}/.claude/settings.local.json`, deny("big"));
  const db = probe({}, { tools: { allow: ["whoami", "e*", "big"], deny: ["exit"] } });
  const gateway = await box.serve({ repositories: { shop: main }, mcpServers: { db } });
  await box.cli(["trust", "--yes"], { cwd: worktree });
  const agent = await agentIn(gateway, worktree);
  const tools = async () =>
    (await agent.toolNames()).filter((name) => /__(whoami|echo|exit|big|fail)$/.test(name)).sort();
  expect((await agent.whoami()).env.OF).toBe("file");
  expect(await tools()).toEqual(["db__echo", "db__whoami"]);

  box.write(`${main}/.claude/settings.json`, deny("echo", { disabledMcpjsonServers: ["db"] }));
  await expect.poll(tools).toEqual(["db__whoami"]);
  expect((await agent.refusal("db__echo")).ran).toBe("no");
  await agent.whoami();
});

test("served by a worktree, a followed server is under the main checkout's rules, and off while one is unreadable", async () => {
  const box = sandbox();
  const { main, worktree } = twoCheckouts(box, { ".mcp.json": serverFile({ db: probe() }) });
  box.writeConfig({ repositories: { shop: worktree } });
  await box.cli(["trust", "--yes"], { cwd: worktree });
  const permissions = { deny: ["mcp__db__exit"], ask: ["mcp__db__echo"] };
  box.write(`${main}/.claude/settings.local.json`, JSON.stringify({ permissions }));
  const exported = () => box.cli(["export", "--repo", "shop"]);
  const { stdout, stderr } = await exported();
  expect(JSON.parse(stdout).mcpServers.db.excludeTools).toEqual(["exit", "echo"]);
  expect(stderr).toContain('"db" excludes echo, since');

  const looping = box.path("looping");
  box.git(main, "worktree", "add", "--detach", looping);
  rmSync(looping, { recursive: true });
  expect((await exported()).code).toBe(0);
  symlinkSync(looping, looping);
  expect(await exported()).toMatchObject({ stdout: "", stderr: expect.stringContaining(`${looping} cannot be read`) });
});
