// Providers that stray from the specification, in ways that users of other clients have reported.
import { text as readText } from "node:stream/consumers";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { serveOnLoopback } from "./loopback.js";
import { startProtectedServer } from "./protected-server.js";
import { logIn, storedLogins, tryLogIn } from "./support.js";

const nulls = (names) => Object.fromEntries(names.split(" ").map((name) => [name, null]));

/** A provider at /tenant7 that agrees to everything. A test changes `odd`, and `configure` writes the entry's `oauth`. */
async function setUp() {
  const box = sandbox();
  const odd = { metadata: {}, client: {}, tokens: {}, callback: {}, refusesResourceAt: undefined };
  /** The parameters of each request, by its step. */
  const seen = { authorize: [], authorization_code: [], refresh_token: [] };
  const valid = new Set();
  const { origin } = await serveOnLoopback(box, async (request, response) => {
    const { pathname, search } = new URL(request.url, origin);
    const params = Object.fromEntries(new URLSearchParams(search || (await readText(request))));
    const step = params.grant_type ?? pathname.slice(1);
    seen[step]?.push(params);
    const refusal = params.resource && step === odd.refusesResourceAt && { error: "invalid_target" };
    if (step === "authorize") {
      const query = new URLSearchParams({ state: params.state, ...odd.callback, ...(refusal || { code: "code" }) });
      return response.writeHead(302, { location: `${params.redirect_uri}?${query}` }).end();
    }
    if (refusal) return response.writeHead(400).end(JSON.stringify(refusal));
    if (step === "register") return response.end(JSON.stringify({ client_id: "ours", ...odd.client }));
    if (params.grant_type) {
      const access_token = `access-${seen.authorization_code.length}-${seen.refresh_token.length}`;
      valid.add(access_token);
      return response.end(JSON.stringify({ access_token, refresh_token: "refresh-token", ...odd.tokens }));
    }
    const metadata = {
      issuer: `${origin}/tenant7`,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ["code"],
    };
    response.end(JSON.stringify({ ...metadata, ...odd.metadata }));
  });
  const findAccessToken = (token) => valid.has(token) && { aud: server.url, scopes: new Set(["read"]) };
  const provider = { issuer: `${origin}/tenant7`, findAccessToken };
  const server = await startProtectedServer(box, provider, { namesMetadata: false });
  const configure = (oauth) => box.writeConfig({ mcpServers: { issues: { url: server.url, oauth } } });
  configure(undefined);
  const refusal = async () => {
    const { code, stderr } = await tryLogIn(box);
    expect(code, stderr).toBe(1);
    return stderr;
  };
  return { box, odd, seen, origin, provider, server, configure, refusal, expireTokens: () => valid.clear() };
}

test.each(["the bare origin", "https://id.example"])("an issuer that is %s works once it is trusted", async (named) => {
  const { box, odd, seen, origin, provider, configure, refusal, expireTokens } = await setUp();
  const issuer = named.startsWith("https") ? named : origin;
  odd.metadata = { issuer, authorization_response_iss_parameter_supported: true };
  const message = await refusal();
  expect(message).toMatch(/"oauth.issuer".*could then act as you/);
  const { oauth } = JSON.parse(`{${/"oauth": \{.*?\}/.exec(message)[0]}}`);
  expect(oauth).toEqual({ issuer });
  configure({ issuer: provider.issuer });
  expect(await refusal()).toContain(`where "oauth.issuer" is ${provider.issuer}`);
  expect(seen.authorize).toEqual([]);

  configure(oauth);
  odd.callback = { iss: provider.issuer };
  expect(await refusal()).toContain("as its issuer, so it was not used");
  expect(seen.authorization_code).toEqual([]);
  odd.callback = { iss: issuer };
  await logIn(box);
  const gateway = await box.serve();
  const client = await gateway.connect("modern");
  expireTokens();
  expect(await client.text("issues__read")).toBe("did read");

  for (const other of [undefined, { issuer: "https://other.example" }]) {
    configure(other);
    await gateway.reload();
    expect(await client.error("issues__read")).toContain('Run "repomux login issues"');
  }
});

test("a login survives an oauth.issuer that names its provider", async () => {
  const { box, provider, configure, expireTokens } = await setUp();
  await logIn(box);
  configure({ issuer: provider.issuer });
  const client = await (await box.serve()).connect("modern");
  expireTokens();
  expect(await client.text("issues__read")).toBe("did read");
});

test("an address in oauth.resource is sent at each step", async () => {
  const { box, seen, configure, expireTokens } = await setUp();
  const resource = "api://issues";
  configure({ resource });
  await logIn(box);
  const client = await (await box.serve()).connect("modern");
  expireTokens();
  expect(await client.text("issues__read")).toBe("did read");
  expect(Object.values(seen)).toMatchObject([[{ resource }], [{ resource }], [{ resource }]]);
});

test("a client's secret does not go to another provider that claims the trusted issuer", async () => {
  const { box, odd, seen, origin, provider, configure, refusal } = await setUp();
  odd.metadata = { issuer: origin };
  configure({ issuer: origin, clientId: "ours", clientSecret: "client-secret" });
  await logIn(box);
  provider.issuer = `${origin}/tenant8`;
  expect(await refusal()).toContain(`belongs to ${origin}/tenant7`);
  expect(seen.authorize).toHaveLength(1);
});

test("null is unset in every document, and S256 is used though it is not listed", async () => {
  const { box, odd, seen, provider, server, expireTokens } = await setUp();
  odd.metadata = nulls(
    "code_challenge_methods_supported scopes_supported grant_types_supported revocation_endpoint service_documentation token_endpoint_auth_methods_supported",
  );
  odd.client = nulls("logo_uri client_uri client_secret client_secret_expires_at redirect_uris scope contacts");
  odd.tokens = nulls("expires_in scope id_token");
  const published = {
    resource: server.url,
    authorization_servers: [provider.issuer],
    resource_documentation: "",
    ...nulls("scopes_supported jwks_uri resource_name"),
  };
  server.intercept = (request, response) =>
    request.url.includes("protected-resource") && response.end(JSON.stringify(published));
  const client = await (await box.serve()).connect("modern");
  expect(await client.error("issues__read")).toContain('Run "repomux login issues"');
  await logIn(box);
  expireTokens();
  expect(await client.text("issues__read")).toBe("did read");
  expect(seen).toMatchObject({
    authorize: [{ code_challenge_method: "S256" }],
    authorization_code: [{ code_verifier: expect.any(String) }],
    refresh_token: [{ scope: "read" }],
  });
});

test("invalid_target names oauth.resource at each step, and that key mends it", async () => {
  const { box, odd, seen, configure, refusal, expireTokens } = await setUp();
  for (odd.refusesResourceAt of ["authorize", "authorization_code"]) {
    expect(await refusal()).toMatch(/invalid_target.*oauth\.resource: false/);
  }
  odd.refusesResourceAt = "refresh_token";
  await logIn(box);
  const gateway = await box.serve();
  const client = await gateway.connect("modern");
  expireTokens();
  expect(await client.error("issues__read")).toMatch(/invalid_target.*oauth\.resource: false/);

  configure({ resource: false });
  await gateway.reload();
  expect(await client.text("issues__read")).toBe("did read");
  await logIn(box);
  for (const requests of Object.values(seen)) expect(requests.at(-1)).not.toHaveProperty("resource");
  expect(storedLogins(box)).not.toContain('"resource"');
});

test("only Google is asked for offline access, and authorizationParams add to that", async () => {
  const { box, odd, seen, configure } = await setUp();
  await logIn(box);
  const issuer = "https://accounts.google.com";
  odd.metadata = { issuer };
  for (const authorizationParams of [undefined, { prompt: "select_account", hd: "a&state=b" }]) {
    configure({ issuer, authorizationParams });
    await logIn(box);
  }
  expect(seen.authorize.map(({ access_type, prompt, hd }) => ({ access_type, prompt, hd }))).toEqual([
    {},
    { access_type: "offline", prompt: "consent" },
    { access_type: "offline", prompt: "select_account", hd: "a&state=b" },
  ]);
});
