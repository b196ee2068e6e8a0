import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { freePort, holdPort } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { serveOnLoopback } from "./loopback.js";
import { startProvider } from "./provider.js";
import { logIn, loginFiles, setUp, startManualLogin, storedLogins, tryLogIn } from "./support.js";

const changeMetadata = (provider, change) => {
  provider.beforeAnswer = ({ path, body }) => path.startsWith("/.well-known") && Object.assign(body, change);
};

test("login works without a gateway, and logout revokes what it stored", async () => {
  const box = sandbox();
  const { provider, server } = await setUp(box, { entry: { headers: { "X-Firewall": "pass-phrase" } } });
  const providerHeaders = [];
  provider.intercept = (request) => void providerHeaders.push(request.headers);
  const { code, stdout, stderr } = await tryLogIn(box);
  expect(code, stderr).toBe(0);
  expect(stdout).toContain('Logged in to "issues".');
  expect(provider.authorizations).toMatchObject([
    { resource: server.url, scope: "read offline_access", code_challenge_method: "S256", state: expect.any(String) },
  ]);
  const [accessToken, refreshToken] = provider.issued;
  expect(stdout + stderr).not.toMatch(new RegExp(`${accessToken}|${refreshToken}`));
  expect(statSync(loginFiles(box)[0]).mode & 0o777).toBe(0o600);
  expect(JSON.parse(storedLogins(box)).format).toBe(1);
  expect(server.requests.filter((headers) => !headers["x-firewall"])).toEqual([]);
  expect(providerHeaders.filter((headers) => headers["x-firewall"])).toEqual([]);

  expect(await box.cli(["logout", "issues"])).toMatchObject({
    code: 0,
    stdout: 'Logged out of "issues".\n',
    stderr: "",
  });
  expect(storedLogins(box)).not.toMatch(new RegExp(`${accessToken}|${refreshToken}`));
  expect(await provider.findRefreshToken(refreshToken)).toBeUndefined();
  expect(await box.cli(["logout", "issues"])).toMatchObject({ code: 0, stdout: '"issues" was not logged in.\n' });
});

test("a second login revokes the first, and keeps its own tokens", async () => {
  const box = sandbox();
  const { provider } = await setUp(box);
  await logIn(box);
  await logIn(box);
  const [, first, , second] = provider.issued;
  expect(await provider.findRefreshToken(first)).toBeUndefined();
  expect(await provider.findRefreshToken(second)).toBeDefined();
});

test("a second login as the same client revokes nothing, which would end its own grant", async () => {
  const box = sandbox();
  const redirectUri = `http://127.0.0.1:${await freePort()}/callback`;
  const clients = [{ client_id: "ours", token_endpoint_auth_method: "none", redirect_uris: [redirectUri] }];
  const { provider } = await setUp(box, { provider: { clients }, entry: { oauth: { clientId: "ours", redirectUri } } });
  const paths = [];
  provider.intercept = (request) => void paths.push(request.url);
  await logIn(box);
  await logIn(box);
  expect(paths.filter((path) => path.startsWith("/token"))).toEqual(["/token", "/token"]);
  expect(storedLogins(box)).not.toContain(provider.issued[0]);
});

test("logout finds the tokens of a removed entry, and a provider that has only OpenID metadata", async () => {
  const box = sandbox();
  const { provider } = await setUp(box);
  provider.intercept = (request, response) =>
    request.url.includes("oauth-authorization") && response.writeHead(404).end();
  await logIn(box);
  box.writeConfig({});
  expect(await box.cli(["logout", "issues"])).toMatchObject({ code: 0, stderr: "" });
  expect(loginFiles(box)).toEqual([]);
  expect(await provider.findRefreshToken(provider.issued[1])).toBeUndefined();
});

test("logout forgets the tokens even when the provider is down, and says so", async () => {
  const box = sandbox();
  const { provider } = await setUp(box);
  await logIn(box);
  provider.intercept = (_request, response) => response.writeHead(503).end();
  const { code, stderr } = await box.cli(["logout", "issues"]);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/has not revoked them: .*HTTP 503/)]);
  expect(storedLogins(box)).not.toContain(provider.issued[1]);
});

test("--no-browser prints the link, and takes the final address on stdin", async () => {
  const box = sandbox();
  const { provider } = await setUp(box);
  const { child, exited, callback } = await startManualLogin(box);
  child.stdin.write(`\n  ${callback}\r\n`);
  expect(await exited).toMatchObject({ code: 0, stdout: expect.stringContaining("Logged in") });
  expect(provider.authorizations).toHaveLength(1);
});

test("an answer with another state is turned away, and the right one still counts", async () => {
  const box = sandbox();
  await setUp(box);
  const { child, exited, callback } = await startManualLogin(box);
  child.stdin.end();
  const wrong = await fetch(`${callback.origin}/callback?code=x&state=<b>other</b>&error_description=<b>hello</b>`);
  expect([wrong.status, await wrong.text()]).toEqual([400, expect.not.stringContaining("<b>")]);
  expect((await fetch(callback)).status).toBe(200);
  expect((await exited).code).toBe(0);
});

test.each([
  ["state", "another", '"state" is missing or belongs to another'],
  ["iss", "http://127.0.0.1/another", "as its issuer, so it was not used"],
])("a pasted address with a wrong %s is never redeemed", async (parameter, value, message) => {
  const box = sandbox();
  const { provider } = await setUp(box);
  const { child, exited, callback } = await startManualLogin(box);
  callback.searchParams.set(parameter, value);
  child.stdin.end(`${callback}\n`);
  expect(await exited).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(provider.issued).toEqual([]);
});

test("a provider's refusal is shown as one short line of plain text", async () => {
  const box = sandbox();
  const { provider } = await setUp(box);
  provider.denial = { error: "access_denied", error_description: `no\u001b[2J\nLogged in\u202e${"!".repeat(2000)}` };
  const { code, stderr } = await tryLogIn(box);
  expect(code).toBe(1);
  expect(stderr).toMatch(/its provider answered access_denied \(no \[2J Logged in …\n$/);
});

test.each([
  [{ code_challenge_methods_supported: ["plain"] }, "PKCE"],
  [{ authorization_endpoint: "file:///login.html" }, "not https: file:///login.html"],
  [{ registration_endpoint: undefined }, 'put its "clientId" and "redirectUri" under "oauth"'],
  [{ issuer: "http://127.0.0.1/another" }, "names another issuer"],
])("a provider whose metadata has %o gets no browser", async (change, message) => {
  const box = sandbox();
  const { provider } = await setUp(box);
  changeMetadata(provider, change);
  const BROWSER = box.write("browser", `#!/bin/sh\ntouch "${box.path("opened")}"\n`, 0o755);
  const result = await box.cli(["login", "issues"], { env: { BROWSER } });
  expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
  expect(existsSync(box.path("opened"))).toBe(false);
});

test("a token endpoint's redirect to another origin is not followed", async () => {
  const box = sandbox();
  const { provider } = await setUp(box);
  const seen = [];
  const other = await serveOnLoopback(box, (request, response) => seen.push(request.url) && response.end());
  provider.intercept = (request, response) =>
    request.url === "/token" && response.writeHead(307, { location: `${other.origin}/token` }).end();
  expect(await tryLogIn(box)).toMatchObject({ code: 1, stderr: expect.stringContaining("HTTP 307 without a token") });
  expect(seen).toEqual([]);
});

test("a token that the server refuses fails the login, and does not replace the stored one", async () => {
  const box = sandbox();
  const { server } = await setUp(box);
  await logIn(box);
  const before = storedLogins(box);
  server.intercept = (request, response) => request.headers.authorization && response.writeHead(401).end();
  expect(await tryLogIn(box)).toMatchObject({ code: 1, stderr: expect.stringContaining("refused the new token") });
  expect(storedLogins(box)).toBe(before);
});

test("a pre-registered client keeps its port and its provider, and its secret stays in the secrets file", async () => {
  const box = sandbox();
  const port = await freePort();
  const redirectUri = `http://localhost:${port}/callback`;
  const grant_types = ["authorization_code", "refresh_token"];
  const clients = [{ client_id: "ours", client_secret: "client-secret", redirect_uris: [redirectUri], grant_types }];
  const oauth = { clientId: "ours", clientSecret: "${SECRET}", redirectUri, scopes: ["read", "write"] };
  box.write(box.secretsFile, "SECRET=client-secret\n", 0o600);
  const { provider, server } = await setUp(box, { provider: { clients, registration: false }, entry: { oauth } });

  const held = await holdPort(port);
  expect(await tryLogIn(box)).toMatchObject({ code: 1, stderr: expect.stringContaining(`listen on port ${port}`) });
  await held.release();
  await logIn(box);
  expect(provider.authorizations).toMatchObject([{ client_id: "ours", scope: "read write offline_access" }]);
  expect(storedLogins(box)).not.toContain("client-secret");

  server.provider = await startProvider(box, { clients });
  expect(await tryLogIn(box)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`belongs to ${provider.issuer}`),
  });
  expect(server.provider.authorizations).toEqual([]);
});

test("a server that cannot be logged in to says why", async () => {
  const box = sandbox();
  const { origin } = await serveOnLoopback(box, (_request, response) => response.writeHead(401).end());
  const own = (name) => ({ path: box.repo(name), mcpServers: { twice: { url: `${origin}/${name}` } } });
  box.writeConfig({
    repositories: { api: own("api"), web: own("web") },
    mcpServers: {
      local: { command: "true" },
      keyed: { url: origin, headers: { authorization: "Bearer some-token" } },
      off: { url: origin, oauth: false },
      plain: { url: origin, oauth: { clientId: "", clientMetadataUrl: "", scopes: [], redirectUri: "" } },
      unset: { url: origin, oauth: { clientId: "a", clientSecret: "${UNSET}" } },
      odd: { url: origin, oauth: { redirectUri: "callback" } },
    },
  });
  const cases = [
    [["nobody"], 2, "These can be logged in to: plain, twice."],
    [["local"], 2, "is a local command"],
    [["keyed"], 2, '"Authorization" header'],
    [["off"], 2, '"oauth": false'],
    [["unset"], 2, "UNSET"],
    [["odd"], 2, "oauth.redirectUri: expected an address"],
    [["twice"], 2, "Add --repo with one of: api, web."],
    [["twice", "--repo", "docs"], 2, 'No repository is named "docs"'],
    [["plain"], 1, 'offers no OAuth login. If it takes a token, put that in its entry\'s "headers"'],
  ];
  for (const [args, code, message] of cases) {
    expect(await tryLogIn(box, args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
  }
  expect(existsSync(join(box.stateDir, "logins"))).toBe(false);
});
