import { text as readText } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { Unreachable } from "../../src/oauth/provider-fetch.js";
import { redeemCode, redeemRefreshToken, TokenRefusal } from "../../src/oauth/token-requests.js";
import { sharedSandbox } from "../support/sandbox.js";
import { serveOnLoopback } from "./loopback.js";

const box = sharedSandbox();
const HINT = "oauth.resource: false";
let origin;
let answers;
let forms;

beforeAll(async () => {
  ({ origin } = await serveOnLoopback(box, async (request, response) => {
    forms.push(Object.fromEntries(new URLSearchParams(await readText(request))));
    const [status, body] = answers[forms.length - 1] ?? answers[0];
    response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
  }));
});

/** A login whose provider gives these answers in turn. */
function login(given, oauth = {}) {
  [answers, forms] = [given, []];
  const grant = {
    provider: { token_endpoint: `${origin}/token` },
    client: { client_id: "ours" },
    resource: origin,
    scope: "read offline_access",
    tokens: { accessToken: "old-access", refreshToken: "old-refresh" },
  };
  return [{ url: origin, headers: {}, env: {}, oauth }, grant];
}
const failureOf = (...given) => redeemRefreshToken(...login(given)).catch((error) => error);
const GRANTED = [200, { access_token: "new-access" }];

test.each([
  [400, "Bad Request", "HTTP 400 Bad Request"],
  [400, "", "HTTP 400"],
  [400, "no such token: old-refresh", "HTTP 400 no such token: [redacted]"],
  [400, { message: "expired" }, 'HTTP 400 {"message":"expired"}'],
  [400, { error: { code: 7 } }, 'HTTP 400 {"error":{"code":7}}'],
  [400, { error: "invalid_grant", error_description: null, error_uri: null }, "invalid_grant"],
  [401, "Unauthorized", "HTTP 401 Unauthorized"],
  [403, "<h1>Forbidden</h1>\n", "HTTP 403 <h1>Forbidden</h1>"],
  [404, "null", "HTTP 404 null"],
  [301, "", "HTTP 301"],
  [200, { error: "bad_refresh_token", access_token: null }, "bad_refresh_token"],
])("HTTP %i %j is a refusal", async (status, body, message) => {
  const error = await failureOf([status, body]);
  expect([error.constructor, error.message, forms.length]).toEqual([TokenRefusal, message, 1]);
});

test.each([
  ...[302, 407, 408, 425, 429, 500, 502, 503, 511].map((status) => [status, { error: "invalid_grant" }]),
  [400, { error: "temporarily_unavailable", error_description: null }],
  [400, { error: "server_error" }],
  [200, "<h1>Sign in to this network</h1>"],
  [200, { refresh_token: "new-refresh", error: null }],
])("HTTP %i %j is an outage", async (status, body) => {
  const error = await failureOf([status, body]);
  expect([error.constructor, forms.length]).toEqual([Unreachable, 1]);
  expect(error.message).not.toContain("new-refresh");
});

test.each([
  [{ refresh_token: null, expires_in: null, scope: null, id_token: null, token_type: null }, "old-refresh"],
  [{ refresh_token: "" }, "old-refresh"],
  [{ refresh_token: "new-refresh", scope: ["read"], expires_in: "never", id_token: 0 }, "new-refresh"],
])("a token is taken along with %j", async (fields, refreshToken) => {
  const tokens = await redeemRefreshToken(...login([[200, { access_token: "new-access", ...fields }]]));
  expect(tokens).toEqual({ accessToken: "new-access", refreshToken });
});

test.each([
  { error: "invalid_request", error_description: "scope parameter not supported" },
  { error: "invalid_scope" },
  "Unexpected scope",
])("a refresh sends its scope, and after %j goes without", async (refusal) => {
  await redeemRefreshToken(...login([[400, refusal], GRANTED]));
  expect(forms.map(({ scope }) => scope)).toEqual(["read offline_access", undefined]);
});

test.each([
  ["write", "write offline_access"],
  [null, "read offline_access"],
])("the granted scope %j is refreshed as %j", async (scope, expected) => {
  const granted = await redeemCode(...login([[200, { access_token: "new-access", scope }]]), { code: "code" });
  expect(granted.scope).toBe(expected);
});

test.each([
  { error: "invalid_target" },
  { error: "invalid_request", error_description: "The 'resource' request parameter is not supported." },
  "invalid_target",
])("%j names the key that turns resource off", async (refusal) => {
  expect((await failureOf([400, refusal])).message).toContain(HINT);
  await expect(redeemCode(...login([[400, refusal]]), { code: "code" })).rejects.toThrow(HINT);
  await expect(redeemRefreshToken(...login([[400, refusal]], { resource: false }))).rejects.not.toThrow(HINT);
  expect(forms[0]).not.toHaveProperty("resource");
});
