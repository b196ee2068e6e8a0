// What a newer repomux has stored is refused with the cause and the fix, and stays as it is.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { logIn, loginFiles, setUp } from "../oauth/support.js";
import { until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";

const NEWER = '{"format":99,"secret":"kept"}';
const refusalOf = (file) => expect.stringMatching(`${file} was written by a newer repomux.*Install the newer repomux`);

async function expectRefused(box, file, args, options) {
  const { code, stdout, stderr } = await box.cli(args, options);
  expect({ code, output: stdout + stderr }).toEqual({ code: expect.toBeOneOf([1, 2]), output: refusalOf(file) });
  expect(readFileSync(file, "utf8")).toBe(NEWER);
}

test.each([
  ["agent-instances.json"],
  ["credentials.json", ["token", "--rotate"]],
  ["dashboard.json", ["service", "check"]],
  ["last-valid-config.json"],
  ["links.json"],
  ["sessions.json"],
  ["profile-tokens.json", ["token", "--profile", "reader", "--rotate"]],
  ["repository-names.json"],
  ["run.json", ["stop"]],
  ["trusted-servers.json", ["trust"]],
  ["worktrees.json"],
])("%s stops a gateway from starting, and the commands that would change it", async (name, command) => {
  const box = sandbox();
  const api = box.repo("api", { ".mcp.json": JSON.stringify({ mcpServers: { db: probe() } }) });
  box.writeConfig({ repositories: { api }, profiles: { reader: {} } });
  const file = box.write(join(box.stateDir, name), NEWER);
  await expectRefused(box, file, ["serve"]);
  if (command) await expectRefused(box, file, command, { cwd: api, input: "y\n" });
});

test("a running gateway keeps its tokens, and stops following trusted files, when a newer command rewrites them", async () => {
  const box = sandbox();
  const api = box.repo("api", { ".mcp.json": JSON.stringify({ mcpServers: { db: probe() } }) });
  const gateway = await box.serve({ repositories: { api: { path: api, serverFiles: [".mcp.json"] } } });
  const files = ["credentials.json", "profile-tokens.json", "trusted-servers.json"].map((name) =>
    box.write(join(box.stateDir, name), NEWER),
  );
  box.writeConfig({ repositories: { api: { path: api, serverFiles: [".mcp.json"] } }, profiles: { reader: {} } });

  expect((await box.cli(["reload"])).code).toBe(0);
  expect((await gateway.fetch("/api/status", { headers: { authorization: "Bearer wrong" } })).status).toBe(401);
  expect((await gateway.status()).warnings).toContainEqual(refusalOf(files[2]));
  await expect.poll(() => gateway.output.stderr).toEqual(refusalOf(files[1]));
  for (const file of files) expect(readFileSync(file, "utf8")).toBe(NEWER);
});

test("a login fails only its own server, and neither login nor logout replaces it", async () => {
  const box = sandbox();
  await setUp(box, { config: { repositories: { api: box.repo("api") } } });
  await logIn(box);
  const gateway = await box.serve();
  const client = await gateway.connect("modern");
  const tool = await until(async () => (await client.toolNames()).find((name) => name.startsWith("issues__")));
  const file = box.write(loginFiles(box)[0], NEWER);
  await box.cli(["restart"]);

  expect(await client.error(tool)).toEqual(refusalOf(file));
  expect(await client.text("git_log")).toContain("Start api");
  expect((await box.cli(["status"])).stdout).toEqual(refusalOf(file));
  for (const verb of ["login", "logout"]) await expectRefused(box, file, [verb, "issues"]);
});

test("caches are rebuilt", async () => {
  const box = sandbox();
  const api = box.repo("api", { "cart.py": "def checkout_total():\n    return 0\n" });
  box.writeConfig({ repositories: { api }, mcpServers: { probe: probe() } });
  const use = async () => {
    const client = await (await box.serve()).connect("modern");
    await expect.poll(() => client.toolNames()).toContain("probe__echo");
    expect(await client.text("code_symbols", { query: "checkout" })).toContain("checkout_total");
    await box.cli(["stop"]);
  };
  await use();
  const cached = readdirSync(box.stateDir, { recursive: true }).filter((name) =>
    /^(catalog|symbols).*json$/.test(name),
  );
  expect(cached.length).toBeGreaterThan(2);
  const files = cached.map((name) => box.write(join(box.stateDir, name), NEWER));
  box.write(join(box.stateDir, "last-crash.json"), NEWER);
  await use();
  for (const file of files) expect(readFileSync(file, "utf8")).not.toBe(NEWER);
});
