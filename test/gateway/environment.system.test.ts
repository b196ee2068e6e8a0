import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";

/** Every worker writes down its environment as it starts. */
function spyOnWorkers(box) {
  const script = 'require("fs").writeFileSync(`${__dirname}/${process.pid}.json`, JSON.stringify(process.env));';
  return {
    NODE_OPTIONS: `--require "${box.write("spy/spy.cjs", script)}"`,
    envOf: (pid) => JSON.parse(readFileSync(box.path(`spy/${pid}.json`), "utf8")),
  };
}

test("workers and hosted servers get exactly their own variables, and no secret is ever shown", async () => {
  const box = sandbox();
  const { NODE_OPTIONS, envOf } = spyOnWorkers(box);
  const fromFile = (token) =>
    `GITHUB_TOKEN=${token}\nWEB_DB=web-database-value\nWORK=work-token-value\nUNUSED=unused-value\n`;
  box.write(box.secretsFile, fromFile("first-file-value"));
  const shell = {
    GITHUB_TOKEN: "shell-github-value",
    GH_TOKEN: "shell-gh-value",
    STRAY: "stray",
    API_KEY: "api-key-value",
    HTTPS_PROXY: "http://me:proxy-password@127.0.0.1:9",
  };
  const gateway = await box.serve(
    {
      env: { NODE_OPTIONS, LEVEL: "top", WHERE: "${repo.name} in ${repo.path}" },
      repositories: {
        api: { path: box.repo("api"), env: { LEVEL: "api", API_ONLY: "${env:API_KEY}" } },
        web: { path: box.repo("web"), env: { DATABASE_URL: "${WEB_DB}" }, github: { token: "${WORK}" } },
      },
      mcpServers: { probe: probe({}, { scope: "checkout", env: { OWN: "${UNSET:-fallback}", PORT: 80 } }) },
    },
    { env: shell },
  );
  const client = await gateway.connect("modern");
  const hostedEnv = async (repo) => JSON.parse(await client.text("probe__whoami", { repo })).env;
  const base = { ...box.env, HTTPS_PROXY: shell.HTTPS_PROXY, NODE_OPTIONS };
  const api = { ...base, LEVEL: "api", WHERE: `api in ${box.path("api")}`, API_ONLY: "api-key-value" };
  const web = { ...base, LEVEL: "top", WHERE: `web in ${box.path("web")}`, DATABASE_URL: "web-database-value" };
  const github = { GITHUB_TOKEN: "first-file-value", GH_TOKEN: "shell-gh-value" };
  const withoutMacOS = ({ __CF_USER_TEXT_ENCODING, ...env }) => env;
  for (const [repo, expected] of Object.entries({ api, web })) {
    expect(withoutMacOS(await hostedEnv(repo))).toEqual({ ...expected, OWN: "fallback", PORT: "80" });
    expect(withoutMacOS(envOf((await gateway.repo(repo)).pid))).toEqual({ ...expected, ...github });
  }

  const { pid } = await gateway.repo("api");
  box.write(box.secretsFile, fromFile("second-file-value"));
  await expect
    .poll(async () => ({ ...(await gateway.repo("api")) }))
    .toSatisfy((now) => now.state === "ready" && now.pid !== pid);
  expect(envOf((await gateway.repo("api")).pid).GITHUB_TOKEN).toBe("second-file-value");

  const secrets = [
    "first-file-value",
    "second-file-value",
    "shell-gh-value",
    "web-database-value",
    "work-token-value",
    "api-key-value",
    "proxy-password",
    gateway.token,
  ];
  await client.text("probe__echo", { repo: "web", text: "an-argument-value" });
  const error = await client.error("probe__exit", { repo: "web", code: 1, stderr: `leaked ${secrets.join(" ")}` });
  expect(error).toContain("leaked [redacted] [redacted]");
  const status = JSON.stringify(await gateway.status());
  const { stdout, stderr } = await gateway.stop();
  const logs = readdirSync(join(box.stateDir, "logs")).map((name) =>
    readFileSync(join(box.stateDir, "logs", name), "utf8"),
  );
  expect(logs.join()).toContain("leaked [redacted]");
  for (const value of [...secrets, "an-argument-value"])
    expect([error, status, stdout, stderr, ...logs].join()).not.toContain(value);
  expect([box.stateDir, join(box.stateDir, "credentials.json")].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o600,
  ]);
});

test("a GITHUB_TOKEN from the gateway's own environment reaches workers", async () => {
  const box = sandbox();
  const { NODE_OPTIONS, envOf } = spyOnWorkers(box);
  const gateway = await box.serve(
    { env: { NODE_OPTIONS }, repositories: { api: box.repo("api") } },
    { env: { GITHUB_TOKEN: "from-the-shell" } },
  );
  await (await gateway.connect("legacy")).text("git_status");
  expect(envOf((await gateway.repo("api")).pid).GITHUB_TOKEN).toBe("from-the-shell");
});

test("an unset variable disables only its entry, which keeps its tools and names the variable", async () => {
  const box = sandbox();
  box.write(box.secretsFile, "DOCS_TOKEN=docs-token-value\n");
  const gateway = await box.serve({
    repositories: { api: box.repo("api"), web: { path: box.repo("web"), env: { DB: "${WEB_DB}" } } },
    mcpServers: { docs: probe({}, { env: { TOKEN: "${DOCS_TOKEN}" } }), plain: probe() },
  });
  const client = await gateway.connect("legacy");
  expect(await client.error("git_status", { repo: "web" })).toContain(
    "repositories.web.env.DB: the variable WEB_DB is not set",
  );
  await client.text("docs__whoami", { repo: "api" });

  box.write(box.secretsFile, "");
  await gateway.reload();
  expect(await client.toolNames()).toContain("docs__whoami");
  expect(await client.error("docs__whoami", { repo: "api" })).toContain(
    `DOCS_TOKEN=... to the secrets file, ${box.secretsFile}`,
  );
  expect(await gateway.server("api", "docs")).toMatchObject({
    state: "invalid",
    error: expect.stringContaining("DOCS_TOKEN"),
  });
  await expect.poll(() => gateway.log()).toContain("the variable DOCS_TOKEN is not set");
  await client.text("plain__whoami", { repo: "api" });
});

test.each(["the environment", "the secrets file"])(
  "REPOMUX_TOKEN in %s replaces the generated token",
  async (where) => {
    const box = sandbox();
    const env = where === "the environment" ? { REPOMUX_TOKEN: "my-own-token" } : {};
    if (where === "the secrets file") box.write(box.secretsFile, "REPOMUX_TOKEN=my-own-token\n");
    const gateway = await box.serve({}, { env });
    expect((await gateway.fetch("/api/status")).status).toBe(401);
    expect((await box.cli(["token"], { env })).stdout).toBe("my-own-token\n");
    expect((await box.cli(["status"], { env })).code).toBe(0);
  },
);
