import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/config/load.js";
import { freePort } from "../support/processes.js";
import { CLI, sandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";

const CONFIG = `{
  "listen": { "port": 8080 },
  "repositories": {
    "api": { "path": "../api", "env": { "KEY": "\${SECRET}" } }
  }
}
`;
const SECRETS = "SECRET=pä$$ word\nGH_TOKEN=gh-token\n";

const SAVED_AS = {
  "a byte-order mark": (text) => `\uFEFF${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "bare CR": (text) => text.replaceAll("\n", "\r"),
  "no final newline": (text) => text.trimEnd(),
  "trailing spaces and blank lines": (text) => text.replaceAll("\n", "  \n\n"),
  "UTF-16LE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
};

function load(box, config, secrets = SECRETS) {
  box.write(box.configFile, config);
  box.write(box.secretsFile, secrets);
  return loadSettings(box.configFile);
}

test.each([
  ...Object.entries(SAVED_AS).map(([name, save]) => [name, save(CONFIG), save(SECRETS)]),
  ["comments", CONFIG.replace("{\n", "{ // all\n/* of\nit */"), `# mine\n${SECRETS.replace("\n", " # why\n")}`],
  ["trailing commas", CONFIG.replace(/([}\d"])(\s*})/g, "$1,$2"), SECRETS],
  ["no-break spaces", CONFIG.replace(/^ +/gm, "\u00a0\u00a0"), SECRETS],
  ["a quoted port", CONFIG.replace("8080", '"8080"'), SECRETS],
  ["a port from a variable", CONFIG.replace("8080", '"${NO_SUCH_PORT:-8080}"'), SECRETS],
  ["export", CONFIG, SECRETS.replace(/^(?=\w)/gm, "export ")],
  ["double quotes", CONFIG, SECRETS.replace(/=(.*)/g, '="$1"')],
  ["single quotes and spaces", CONFIG, SECRETS.replace(/=(.*)/g, " = '$1'")],
])("files with %s read like clean ones", (_name, config, secrets) => {
  const box = sandbox();
  const clean = load(box, CONFIG);
  expect(clean).toMatchObject({
    listen: { port: 8080 },
    repos: [{ path: box.path(".config/api"), env: { KEY: "pä$$ word", GH_TOKEN: "gh-token" } }],
    warnings: [],
  });
  expect(load(box, config, secrets)).toEqual(clean);
});

test("the daemon runs on files with all of that at once", async () => {
  const box = sandbox();
  const port = await freePort();
  const server = JSON.stringify(probe({}, { env: { KEY: "${SECRET}" } }));
  const config = `// mine\n{ "listen": { "port": "${port}", },\n"repositories": { "api": "${box.repo("api")}", },\n"mcpServers": { "probe": ${server}, }, }\n`;
  const save = (text) => SAVED_AS["UTF-16LE"](SAVED_AS.CRLF(text));
  box.write(box.configFile, save(config));
  box.write(box.secretsFile, save('# mine\nexport SECRET="two # wörds"\n'));
  const gateway = await box.serve();
  expect(gateway.port).toBe(port);
  expect(JSON.parse(await (await gateway.connect("modern")).text("probe__whoami")).env.KEY).toBe("two # wörds");
});

test.each([
  ['{"repositories": {\n"api": "a",\n"web": "b",\n"api": "c"}}', ":4: repositories.api: duplicate of line 2"],
  ['{"repositories": {\n"my api": "a"}}', ":2: repositories.my api: not a valid repository name"],
  ['{"repositories": {"api": {\n"pth": "a"}}}', 'repositories.api.pth: unknown key, ignored. The nearest is "path"'],
  [
    '{"repositories": {"api": {"path": "a",\n"port": 70000}}}',
    ":2: repositories.api.port: expected a port number from 1 to 65535",
  ],
  ['{"repositories": {"api": 3}}', 'repositories.api: expected a path, or an object with a "path"'],
  ['{"timeouts": {\n\n"drain": "30s"}}', ":3: timeouts.drain: expected a number of seconds"],
  ['{"listen": {"host": "0.0.0.0"},\n"auth": "none"}', ':2: auth: "none" is refused off loopback'],
  ['{"listen": {"port": "${NO_SUCH_PORT}"}}', "listen.port: the variable NO_SUCH_PORT is not set"],
  ['{"mcpServers": {"a": {}}}', 'mcpServers.a: needs a "command" or a "url"'],
  ['{"envFile": "nowhere"}', "nowhere does not exist"],
  ['{"a": 1\n"b": 2}', ":2: expected a comma"],
  ["{“a”: 1}", "straight double quotes"],
  ["[]", "expected an object"],
  [`{"a": ${"[".repeat(100_000)}`, "nested more than 200 deep"],
  [`{}${" ".repeat(1024 * 1024)}`, "the limit is 1 MiB"],
  [Buffer.from('{\n"a": "é"}', "latin1"), ":2: this line is not valid UTF-8"],
  [Buffer.from("{}", "utf16le"), ":1: holds a NUL character. Remove it, or save the file as UTF-8"],
])("bad config %# is an error with its place", (config, message) => {
  expect(() => load(sandbox(), config)).toThrow(message);
});

test("a save that the disk cuts short fails, and leaves the config as it was", async () => {
  const box = sandbox();
  const config = `// ${"long ".repeat(2000)}\n{}\n`;
  box.write(box.configFile, config);
  const limited = ["-c", 'ulimit -f 4; exec "$@"', "sh", process.execPath, CLI, "add", box.repo("api")];
  expect(await box.spawn("sh", limited).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("It is unchanged"),
  });
  expect(readFileSync(box.configFile, "utf8")).toBe(config);
});

test("serve exits 2 on a bad config, and names the line", async () => {
  const box = sandbox();
  box.write(box.configFile, '{"repositories": {\n"api": "a",\n"api": "b"}}');
  expect(await box.cli(["serve"])).toMatchObject({ code: 2, stderr: expect.stringContaining(`${box.configFile}:3:`) });
});

test.each([["GITHUB_TOKEN ghp_secret"], ['A="ghp_secret'], ["A=“ghp_secret”"]])(
  "the secrets line %s is an error that does not quote it",
  (line) => {
    expect(() => load(sandbox(), "{}", `OK=1\n${line}\n`)).toThrow(
      /env:2: expected NAME=value, with straight quotes that are closed\.$/,
    );
  },
);

test("what is odd but usable is a warning", () => {
  const config = { repos: {}, mcpServers: { a: { command: "a", args: ["--key", "${SECRET}"], scope: "shared" } } };
  expect(load(sandbox(), JSON.stringify(config), "SECRET=a-long-secret").warnings).toEqual([
    expect.stringContaining('repos: unknown key, ignored. The nearest is "repositories"'),
    expect.stringContaining("mcpServers.a.args holds a secret"),
  ]);
});

test("repositories keep the file's order, whatever their names", () => {
  const { repos } = load(
    sandbox(),
    '{"repositories": {"web": "a", "2024": "b", "constructor": "c", "env": {"path": "d", "port": "${NO_SUCH:-81}"}}}',
  );
  expect(repos.map(({ name, port }) => port ?? name)).toEqual(["web", "2024", "constructor", 81]);
});

test("a variable in an entry's numeric setting is expanded, and an unset one disables that entry alone", () => {
  const repositories = { api: "a", web: { path: "b", port: "${NO_SUCH_PORT}" } };
  const mcpServers = {
    good: { command: "a", timeouts: { call: "${NO_SUCH:-5}" } },
    bad: { command: "b", concurrency: "${NO_SUCH}" },
  };
  expect(load(sandbox(), JSON.stringify({ repositories, mcpServers })).repos).toMatchObject([
    {
      problem: undefined,
      servers: [{ timeouts: { call: 5 } }, { launch: { problem: expect.stringContaining("bad.concurrency") } }],
    },
    { problem: expect.stringContaining("web.port: the variable NO_SUCH_PORT is not set") },
  ]);
});

test("a value in the secrets file that is also a repository's name is not hidden", () => {
  const { secretValues } = load(
    sandbox(),
    '{"repositories": {"storefront": "a"}}',
    "PROJECT=storefront\nOTHER=something",
  );
  expect([secretValues.includes("storefront"), secretValues.includes("something")]).toEqual([false, true]);
});
