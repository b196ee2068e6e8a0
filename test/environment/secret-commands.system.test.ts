import { expect, test } from "vitest";
import { loadSettings } from "../../src/config/load.js";
import { StandIn } from "../github/stand-in/server.js";
import { logIn, setUp } from "../oauth/support.js";
import { freePort, isAlive, until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { scriptedRemote } from "../support/scripted.js";
import { linesOf, probe } from "../support/servers.js";
import { agentIn, everythingIn } from "./support.js";

const usingToken = (name, entry = {}) => probe({}, { env: { TOKEN: `\${${name}}` }, ...entry });

test("a command runs once, when a server first needs it, and again on reload. Its value is in no file", async () => {
  const box = sandbox();
  const [shop, web] = [box.repo("shop"), box.repo("web")];
  const vault = box.write("vault/item", "  first-vault-value\n");
  const runs = () => linesOf(box.path("vault/runs"));
  const url = await scriptedRemote(
    box,
    ({ method, request, say }) => method === "tools/call" && !!say(request.headers.authorization),
  );
  const config = {
    secretCommands: {
      SHOP_TOKEN: ["sh", "-c", 'echo shop >> ~/vault/runs; cat "$0"', "~/vault/item"],
      UNUSED: ["sh", "-c", "echo unused >> ~/vault/runs"],
    },
    repositories: { shop, web },
    mcpServers: {
      db: usingToken("SHOP_TOKEN"),
      shared: usingToken("SHOP_TOKEN", { scope: "shared" }),
      remote: { url, headers: { Authorization: "Bearer ${SHOP_TOKEN}" } },
    },
  };
  const first = await box.serve(config);
  const agent = await agentIn(first, shop);
  const { pid, env } = await agent.whoami();
  expect(env.TOKEN).toBe("first-vault-value");
  expect((await (await agentIn(first, web)).whoami()).env.TOKEN).toBe("first-vault-value");
  expect(await agent.text("remote__run")).toBe('"Bearer first-vault-value"');
  await agent.whoami("shared");
  expect(runs()).toEqual(["shop"]);

  await first.reload();
  expect((await agent.whoami()).pid).toBe(pid);
  expect(runs()).toEqual(["shop", "shop"]);
  box.write(vault, "");
  await first.reload();
  expect((await agent.whoami()).pid).toBe(pid);
  box.write(vault, "second-vault-value");
  await first.reload();
  expect((await agent.whoami("shared")).env.TOKEN).toBe("second-vault-value");
  expect(await agent.error("shared__exit", { code: 1, stderr: "got second-vault-value" })).toContain("got [redacted]");

  await first.stop();
  const before = runs().length;
  const second = await box.serve();
  const client = await agentIn(second, shop);
  await client.text("git_status");
  const shown = [await box.cli(["env", "db"], { cwd: shop }), await box.cli(["doctor"]), await second.status()];
  expect(runs()).toHaveLength(before);
  expect(JSON.stringify(shown) + everythingIn(box.stateDir) + everythingIn(box.path(".config"))).not.toContain(
    "vault-value",
  );
});

test("a command that fails or hangs stops only its users, and leaves no process", async () => {
  const box = sandbox();
  const shop = box.repo("shop");
  const gateway = await box.serve({
    timeouts: { start: 8 },
    secretCommands: {
      LOCKED: [
        "sh",
        "-c",
        "test -e ~/unlocked && echo value || { echo printed-secret; echo the vault is locked >&2; exit 3; }",
      ],
      HANGS: ["sh", "-c", "sleep 600 & echo $! >> ~/sleepers; wait"],
      ABSENT: ["no-such-program"],
      EMPTY: ["true"],
    },
    repositories: {
      shop: { path: shop, env: { GH_TOKEN: "${LOCKED}" }, github: { repo: "acme/shop" } },
      web: box.repo("web"),
    },
    mcpServers: {
      ...Object.fromEntries(["LOCKED", "HANGS", "ABSENT", "EMPTY"].map((name) => [name, usingToken(name)])),
      plain: probe(),
    },
  });
  const [inShop, inWeb] = [await agentIn(gateway, shop), await agentIn(gateway, box.path("web"))];
  await inShop.text("git_status");
  expect(await inShop.error("github_list_prs")).toContain("the vault is locked");
  await inWeb.whoami("plain");
  for (const [name, cause] of Object.entries({
    HANGS: "sh did not finish within 8 s",
    LOCKED: "sh exited with code 3. It said:\nthe vault is locked\n",
    ABSENT: "no-such-program could not be run: it was not found on PATH",
    EMPTY: "true printed nothing",
  })) {
    const text = expect.stringContaining(`secretCommands.${name}: ${cause}`);
    expect(await inWeb.refusal(`${name}__whoami`)).toEqual({ code: "environment_failed", ran: "no", text });
  }
  box.write("unlocked", "");
  expect((await inWeb.whoami("LOCKED")).env.TOKEN).toBe("value");
  expect((await box.cli(["doctor"])).stdout).toContain("secretCommands.ABSENT, no-such-program, was not found");

  const sleepers = () => linesOf(box.path("sleepers"));
  const { length } = sleepers();
  void inWeb.call("HANGS__whoami").catch(() => {});
  await until(() => sleepers().length > length || sleepers().some(isAlive));
  gateway.child.kill("SIGINT");
  await gateway.stop();
  await until(() => !sleepers().some(isAlive));
  expect(gateway.log()).not.toContain("printed-secret");
});

test("what is needed at load cannot come from a command, and does not fall back on another value", () => {
  const box = sandbox();
  box.writeConfig({ secretCommands: { T: ["true"] }, profiles: { ci: { token: "${T}" } } });
  const { profiles } = loadSettings(box.configFile, { environment: { T: "from-the-environment" } });
  expect(profiles.get("ci").problem).toContain("cannot use secretCommands.T");
});

test("a command gives the GitHub tools their token", async () => {
  const box = sandbox();
  const hub = new StandIn(["token-from-the-vault"]);
  await hub.start();
  box.defer(() => hub.stop());
  hub.addRepo("acme/shop");
  const github = { repo: "acme/shop", apiUrl: `${hub.origin}/api/v3` };
  const gateway = await box.serve({
    secretCommands: { GH_ENTERPRISE_TOKEN: ["echo", "token-from-the-vault"] },
    repositories: {
      byName: { path: box.repo("a"), github },
      byKey: { path: box.repo("b"), github: { ...github, token: "${GH_ENTERPRISE_TOKEN}" } },
    },
  });
  const client = await gateway.connect("modern");
  for (const repo of ["byName", "byKey"]) expect(await client.text("github_list_prs", { repo })).toContain("acme/shop");
});

test("a command gives a login its client secret, also for a refresh", async () => {
  const box = sandbox();
  const redirectUri = `http://localhost:${await freePort()}/callback`;
  const grant_types = ["authorization_code", "refresh_token"];
  const clients = [
    { client_id: "ours", client_secret: "secret-from-the-vault", redirect_uris: [redirectUri], grant_types },
  ];
  const { provider } = await setUp(box, {
    provider: { clients, registration: false },
    entry: { oauth: { clientId: "ours", clientSecret: "${SECRET}", redirectUri } },
    config: { secretCommands: { SECRET: ["cat", box.write("vault", "secret-from-the-vault")] } },
  });
  await logIn(box);
  await provider.dropAccessTokens();
  expect(await (await (await box.serve()).connect("modern")).text("issues__read")).toBe("did read");
  expect(provider.redeemed).toHaveLength(1);
  expect(everythingIn(box.stateDir)).not.toContain("secret-from-the-vault");
});
