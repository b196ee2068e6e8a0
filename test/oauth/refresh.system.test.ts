import { once } from "node:events";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pageApi, signIn } from "../dashboard/support.js";
import { textOf } from "../support/clients.js";
import { until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { startProtectedServer } from "./protected-server.js";
import { holdNextRefresh, logIn, setUp, storedLogins } from "./support.js";

/** A gateway whose server "issues" is logged in, and has answered a call. */
async function loggedIn(options = undefined) {
  const box = sandbox();
  const { provider, server } = await setUp(box, options);
  await logIn(box);
  const gateway = await box.serve();
  const client = await gateway.connect("modern");
  const expectAnswer = async () => expect(await client.text("issues__read")).toBe("did read");
  const expectError = async (code, text) => {
    const result = await client.call("issues__read");
    expect([result._meta?.["repomux/error"], textOf(result)]).toEqual([
      { code, ran: "no" },
      expect.stringMatching(text),
    ]);
  };
  await expectAnswer();
  const row = async () => (await gateway.status()).sharedServers[0];
  return { box, provider, server, gateway, client, row, expectAnswer, expectError };
}

const answerWith = (status, body) => (_request, response) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

test.each(["modern", "legacy", "sse"])(
  "a %s server that names no metadata in its 401 is logged in to",
  async (kind) => {
    const box = sandbox();
    const { provider } = await setUp(box, {
      server: { kind, namesMetadata: false },
      entry: kind === "sse" && { type: kind },
    });
    const gateway = await box.serve();
    const client = await gateway.connect("legacy");
    expect(await client.error("issues__read")).toContain('Run "repomux login issues".');
    await logIn(box);
    expect(await client.toolNames()).toContain("issues__read");
    await provider.dropAccessTokens();
    expect(await client.text("issues__read")).toBe("did read");
  },
);

test("a token is refreshed before it runs out, and serves on while the provider is down", async () => {
  const { provider, server, expectAnswer } = await loggedIn();
  // Only the gateway takes the next token for a short-lived one, so no delay in this test can make it run out there.
  provider.beforeAnswer = ({ body }) => body?.expires_in && Object.assign(body, { expires_in: 16 });
  await provider.dropAccessTokens();
  await expectAnswer();
  const refusals = server.refusals;

  let attempts = 0;
  provider.intercept = (request, response) => ++attempts && answerWith(503, {})(request, response);
  await until(() => expectAnswer().then(() => attempts > 0));
  provider.intercept = undefined;
  await until(() => expectAnswer().then(() => provider.redeemed.length === 2));
  expect(server.refusals).toBe(refusals);
});

test("no outage of the provider discards a login or starts a cooldown", async () => {
  const { box, provider, row, expectAnswer, expectError } = await loggedIn();
  const refreshToken = provider.issued.at(-1);
  await provider.dropAccessTokens();
  const outages = [
    [(request) => request.socket.destroy(), /no answer from/],
    [answerWith(503, { error: "invalid_grant" }), /HTTP 503/],
    [answerWith(429, { error: "invalid_grant" }), /HTTP 429/],
    [answerWith(400, { error: "temporarily_unavailable" }), /temporarily_unavailable/],
    [(_request, response) => response.end("<h1>Sign in to this network</h1>"), /HTTP 200 without a token/],
  ];
  for (const [outage, cause] of outages) {
    provider.intercept = outage;
    await expectError("login_unavailable", cause);
  }
  // Now the server's start meets the outage.
  await box.cli(["restart"]);
  await expectError("login_unavailable", /The login is kept/);
  expect(await row()).toMatchObject({ state: "idle", retryAt: null, error: expect.stringContaining("refresh") });
  expect(storedLogins(box)).toContain(refreshToken);

  provider.intercept = undefined;
  await expectAnswer();
  expect(provider.redeemed).toEqual([refreshToken]);
});

test("a revoked grant is tried once, keeps the tools listed, and is named everywhere until the next login", async () => {
  const { box, provider, gateway, client, expectError } = await loggedIn();
  await provider.revokeGrants();
  await expectError("login_required", /invalid_grant.*Run "repomux login issues"/);
  await expectError("login_required", /invalid_grant/);
  expect(provider.redeemed).toHaveLength(1);
  expect(await client.toolNames()).toContain("issues__read");
  expect((await box.cli(["reload"])).stderr).toContain('Run "repomux login issues"');

  await gateway.stop();
  expect(await box.cli(["doctor"])).toMatchObject({ code: 1, stdout: expect.stringContaining("repomux login issues") });
  const next = await box.serve();
  expect((await box.cli(["status"])).stdout).toMatch(/issues +invalid.*\n.*Run "repomux login issues"/);
  const snapshot = await (await pageApi(next, "snapshot", await signIn(next))).json();
  expect(snapshot.workers[0].servers).toMatchObject([
    { needsLogin: true, error: expect.stringContaining("repomux login issues") },
  ]);
  const nextClient = await next.connect("legacy");
  expect(await nextClient.toolNames()).toContain("issues__read");
  await logIn(box);
  expect(await nextClient.text("issues__read")).toBe("did read");
  expect((await box.cli(["doctor"])).stdout).not.toContain("repomux login");
});

test("a refusal that can be mended keeps the tokens, and no text that quotes one is shown", async () => {
  const { box, provider, server, gateway, client, row, expectAnswer, expectError } = await loggedIn();
  const [accessToken, refreshToken] = provider.issued;
  server.intercept = (request, response) => response.writeHead(500).end(`oops: ${request.headers.authorization}`);
  expect(await client.error("issues__read")).toContain("oops: Bearer [redacted]");
  server.intercept = undefined;

  await provider.dropAccessTokens();
  provider.intercept = answerWith(401, { error: "invalid_client", error_description: `got ${refreshToken}` });
  await expectError("login_required", /invalid_client \(got \[redacted\]\)/);
  const shown = JSON.stringify(await row()) + (await box.cli(["doctor"])).stdout;
  provider.intercept = undefined;
  await expectAnswer();
  await expect.poll(row).not.toHaveProperty("needsLogin");
  await gateway.stop();
  expect(shown + gateway.log()).not.toMatch(new RegExp(`${accessToken}|${refreshToken}`));
});

test("a refresh that is refused in plain words names the login command, and keeps the tokens", async () => {
  const { provider, expectAnswer, expectError } = await loggedIn();
  await provider.dropAccessTokens();
  provider.intercept = (_request, response) => response.writeHead(400).end("Token expired");
  await expectError("login_required", /HTTP 400 Token expired\. Run "repomux login issues"/);
  provider.intercept = undefined;
  await expectAnswer();
});

test("a server that refuses every token does not cause a refresh for each call", async () => {
  const { provider, server, expectAnswer, expectError } = await loggedIn();
  server.intercept = (_request, response) => response.writeHead(401).end();
  for (let call = 0; call < 3; call++) await expectError("login_required", /refused its login's token/);
  expect(provider.redeemed).toHaveLength(1);
  server.intercept = undefined;
  await expectAnswer();
});

test("a logout during a refresh stays a logout, and the refreshed token is revoked too", async () => {
  const { box, provider, client } = await loggedIn();
  const refresh = holdNextRefresh(provider);
  await provider.dropAccessTokens();
  const call = client.error("issues__read");
  const { refresh_token } = await refresh.reached;
  // This provider would end the whole grant. Others revoke only the token that they are shown, which is spent.
  provider.intercept = answerWith(200, {});
  await box.cli(["logout", "issues"]);
  provider.intercept = undefined;
  refresh.release();
  expect(await call).toContain("logged out");
  expect(storedLogins(box)).not.toContain(refresh_token);
  await expect.poll(() => provider.findRefreshToken(refresh_token)).toBeUndefined();
});

test.each(["succeeds", "is refused"])("a login is not overwritten by an older refresh that %s", async (outcome) => {
  const { box, provider, client, expectAnswer } = await loggedIn();
  const refresh = holdNextRefresh(provider);
  await (outcome === "succeeds" ? provider.dropAccessTokens() : provider.revokeGrants());
  const call = client.call("issues__read");
  const { refresh_token } = await refresh.reached;
  // As at a provider that revokes only the token that it is shown.
  provider.intercept = (request, response) => request.url.endsWith("/revocation") && response.end();
  await logIn(box);
  provider.intercept = undefined;
  const newest = provider.issued.at(-1);
  refresh.release();
  await call;
  await expectAnswer();
  expect(storedLogins(box)).toContain(newest);
  await expect.poll(() => refresh_token && provider.findRefreshToken(refresh_token)).toBeUndefined();
});

test("a gateway that is stopped during a refresh stores its result, though the call has been given up", async () => {
  const { box, provider, gateway, client } = await loggedIn();
  const refresh = holdNextRefresh(provider);
  await provider.dropAccessTokens();
  const giveUp = new AbortController();
  const call = client.call("issues__read", {}, { signal: giveUp.signal }).catch(() => {});
  const { refresh_token } = await refresh.reached;
  giveUp.abort();
  await call;
  const stopped = gateway.stop();
  await until(() => gateway.output.stderr.includes("Shutdown step 1"));
  // Longer than a stop takes with nothing to wait for.
  await Promise.race([stopped, once(AbortSignal.timeout(2000), "abort")]);
  refresh.release();
  await stopped;
  expect(storedLogins(box)).toContain(refresh_token);
});

test("a refreshed token that cannot be stored is kept in memory until it can", async () => {
  const { box, provider, gateway, expectAnswer } = await loggedIn();
  const locks = join(box.stateDir, "locks");
  renameSync(locks, `${locks}-aside`);
  box.write(locks, "");
  for (let round = 0; round < 2; round++) {
    await provider.dropAccessTokens();
    await expectAnswer();
  }
  await expect.poll(() => gateway.log()).toContain("Could not store the login");
  expect(storedLogins(box)).not.toContain(provider.issued.at(-1));
  rmSync(locks);
  await gateway.stop();
  expect(storedLogins(box)).toContain(provider.issued.at(-1));
});

test("a token follows neither a redirect nor an edited entry to another address", async () => {
  const { box, provider, server, gateway, client, expectAnswer, expectError } = await loggedIn();
  const other = await startProtectedServer(box, provider);
  server.intercept = (_request, response) => response.writeHead(307, { location: other.url }).end();
  expect(await client.error("issues__read")).toContain("not followed");
  server.intercept = undefined;

  const moveTo = (url) => {
    box.writeConfig({ mcpServers: { issues: { url } } });
    return gateway.reload();
  };
  await moveTo(other.url);
  await expectError("login_required", /needs an OAuth login/);
  expect(other.requests.length).toBeGreaterThan(0);
  expect(other.requests.filter((headers) => headers.authorization)).toEqual([]);
  await moveTo(server.url);
  await expectAnswer();
});

test("a repository's own server has a login of its own, which the error names", async () => {
  const box = sandbox();
  const { provider, server } = await setUp(box);
  const other = await startProtectedServer(box, provider);
  const repositories = {
    api: box.repo("api"),
    web: { path: box.repo("web"), mcpServers: { issues: { url: other.url } } },
  };
  box.writeConfig({ repositories, mcpServers: { issues: { url: server.url } } });
  await logIn(box);
  const gateway = await box.serve();
  const [api, web] = await Promise.all(["api", "web"].map((repo) => gateway.connect("modern", { repo })));
  expect(await api.text("issues__read")).toBe("did read");
  expect(await web.error("issues__read")).toContain('Run "repomux login issues --repo web".');
  await logIn(box, ["issues", "--repo", "web"]);
  expect(await web.text("issues__read")).toBe("did read");
});

test("a server that answers only server/discover with 401 works with its login", async () => {
  const box = sandbox();
  const { server } = await setUp(box, { server: { kind: "legacy" } });
  server.intercept = (_request, response, body) => body?.method === "server/discover" && response.writeHead(401).end();
  const gateway = await box.serve();
  const client = await gateway.connect("modern");
  expect(await client.error("issues__read")).toContain('Run "repomux login issues".');
  await logIn(box);
  expect(await client.text("issues__read")).toBe("did read");
  for (const row of (await gateway.status()).sharedServers) expect(row).toMatchObject({ state: "ready", error: null });
});

test("the master loads the SDK's client for its first refresh, and not before", async () => {
  const box = sandbox();
  const { provider } = await setUp(box);
  await logIn(box);
  const gateway = await box.serve(undefined, { env: { NODE_DEBUG: "esm" } });
  const client = await gateway.connect("modern");
  const hasLoadedClient = () => gateway.output.stderr.includes("@modelcontextprotocol/client/dist");
  await client.text("issues__read");
  expect(hasLoadedClient()).toBe(false);
  await provider.dropAccessTokens();
  await client.text("issues__read");
  await expect.poll(hasLoadedClient).toBe(true);
});

test("a session that is forgotten with 401 costs no refresh and no login, and a firewall's page is quoted", async () => {
  const { provider, server, client, row, expectAnswer, expectError } = await loggedIn({ server: { kind: "legacy" } });
  const forgotten = new Set(server.requests.flatMap((headers) => headers["mcp-session-id"] ?? []));
  server.intercept = ({ headers }, response) =>
    forgotten.has(headers["mcp-session-id"]) && response.writeHead(401).end();
  await expectError("state_lost", /forgot its session/);
  await expectAnswer();
  expect([provider.redeemed, (await row()).needsLogin]).toEqual([[], undefined]);

  server.intercept = ({ headers }, response) => response.writeHead(403).end(`<p>Blocked: ${headers.authorization}`);
  expect(await client.error("issues__read")).toContain(
    'HTTP 403, saying "Blocked: Bearer [redacted]". Nothing was run',
  );
});
