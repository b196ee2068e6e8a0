import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/config/load.js";
import { sandbox } from "../support/sandbox.js";

const url = "http://127.0.0.1:9/mcp";
const mcpServers = {
  plain: { url },
  "two words": { url, oauth: { enabled: true } },
  claude: { url, oauth: { clientId: "a", callbackPort: 8080, scopes: "read write", authServerMetadataUrl: url } },
  opencode: { url, oauth: { clientId: "b", clientSecret: "opencode-secret", scope: "read" } },
  cursor: { url, auth: { CLIENT_ID: "${env:CURSOR_ID}", CLIENT_SECRET: "cursor-secret", scopes: ["read"] } },
  odd: {
    url,
    oauth: {
      issuer: "https://id.example",
      resource: false,
      authorization_params: { max_age: 0, api_key: "param-secret" },
    },
  },
  off: { url, oauth: false },
  keyed: { url, headers: { Authorization: "Bearer some-token" } },
};
const EXPECTED = {
  plain: { scopes: [] },
  "two words": { scopes: [] },
  claude: { clientId: "a", redirectUri: "http://localhost:8080/callback", scopes: ["read", "write"] },
  opencode: { clientId: "b", clientSecret: "opencode-secret", scopes: ["read"] },
  cursor: { clientId: "c", clientSecret: "cursor-secret", scopes: ["read"] },
  odd: {
    scopes: [],
    issuer: "https://id.example",
    resource: false,
    authorizationParams: { max_age: "0", api_key: "param-secret" },
  },
};

function oauthSettings(box) {
  return Object.fromEntries(loadSettings(box.configFile).sharedServers.map(({ name, oauth }) => [name, oauth]));
}

test("import keeps a client's OAuth settings, moves its secret out, and names the login command", async () => {
  const box = sandbox();
  box.write(box.secretsFile, "CURSOR_ID=c\n", 0o600);
  const { code, stdout, stderr } = await box.cli(["import", box.write("mcp.json", JSON.stringify({ mcpServers }))]);
  expect(code, stderr).toBe(0);
  expect(oauthSettings(box)).toEqual(EXPECTED);
  expect(readFileSync(box.configFile, "utf8")).not.toContain("-secret");
  expect(stdout + stderr).toContain("oauth.authServerMetadataUrl");
  expect(stdout.match(/(?<=repomux login ).*/g)).toEqual([
    "plain",
    "'two words'",
    "claude",
    "opencode",
    "cursor",
    "odd",
  ]);

  const exported = await box.cli(["export"]);
  expect(JSON.parse(exported.stdout).mcpServers.odd.oauth).toEqual({
    issuer: "https://id.example",
    resource: false,
    authorizationParams: { max_age: 0, api_key: "${ODD_API_KEY}" },
  });
  expect(exported.stderr).toContain('"odd" has "oauth.resource", which a client may ignore');
});

test("import keeps an address as the resource", async () => {
  const box = sandbox();
  const file = box.write("mcp.json", JSON.stringify({ mcpServers: { own: { url, oauth: { resource: url } } } }));
  await box.cli(["import", file]);
  expect(oauthSettings(box)).toEqual({ own: { scopes: [], resource: url } });
});

test.each([
  ["resource", [url]],
  ["resource", "false"],
  ["issuer", { url }],
  ["issuer", false],
  ["authorizationParams", "prompt=consent"],
  ["authorizationParams", { claims: { id_token: {} } }],
  ["clientId", []],
])("the oauth.%s %j disables only its entry", (key, value) => {
  const box = sandbox();
  box.writeConfig({ mcpServers: { wrong: { url, oauth: { [key]: value } }, right: { url } } });
  expect(loadSettings(box.configFile).sharedServers.map(({ launch }) => launch.problem)).toEqual([
    expect.stringMatching(`^mcpServers.wrong.oauth.${key}.*: expected`),
    undefined,
  ]);
});

test("authorizationParams cannot replace what keeps a login safe", () => {
  const box = sandbox();
  const names =
    `state State state[] code_challenge code_challenge_method code_verifier redirect_uri redirect.uri client_id
    client_secret response_type response_mode resource scope request request_uri`.split(/\s+/);
  const entries = names.map((name, index) => [`s${index}`, { url, oauth: { authorizationParams: { [name]: "x" } } }]);
  box.writeConfig({ mcpServers: Object.fromEntries(entries) });
  const problems = loadSettings(box.configFile).sharedServers.map(({ launch }) => launch.problem);
  expect(problems).toEqual(
    names.map((name) => expect.stringContaining(`oauth.authorizationParams.${name}: cannot be set`)),
  );
  expect(problems[names.indexOf("scope")]).toContain('Use "oauth.scopes"');
});

test("pasted OAuth settings mean the same, and an unknown one is warned of", () => {
  const box = sandbox();
  box.write(box.secretsFile, "CURSOR_ID=c\n", 0o600);
  box.writeConfig({ mcpServers });
  expect(oauthSettings(box)).toEqual(EXPECTED);
  const { warnings, secretValues } = loadSettings(box.configFile);
  expect(warnings).toEqual([expect.stringContaining("oauth.authServerMetadataUrl")]);
  expect(secretValues).toEqual(expect.arrayContaining(["opencode-secret", "cursor-secret"]));
});
