import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { handshake, MODERN_META, rawRelay } from "../clients/relay.js";
import { ERAS } from "../support/clients.js";
import { isAlive, until } from "../support/processes.js";
import { modernRequest, openSession, request } from "../support/raw.js";
import { sandbox, sharedSandbox } from "../support/sandbox.js";
import { scripted } from "../support/scripted.js";
import { gate, probe } from "../support/servers.js";

/** The same gateway, seen with another token. */
const withToken = (gateway, token) => Object.create(gateway, { token: { value: token } });
const tokenOf = async (box, profile, ...flags) =>
  (await box.cli(["token", "--profile", profile, ...flags])).stdout.trim();
const isAdmitted = async (gateway) => (await gateway.fetch("/mcp", modernRequest("tools/list"))).status === 200;

function ask(relay, message) {
  relay.send(message);
  return relay.answer(message.id);
}

function startSession(relay) {
  relay.send(...handshake());
  return relay.answer("init");
}

/** An app whose page is `ui://NAME`. It links to any URI that it is given, and its pages and moves say where it runs. */
function app({ method, params, args, send, answer, refuse, say }) {
  const name = process.env.APP;
  const whereabouts = `${name} in ${process.cwd()}`;
  const tool = (name, ui) => ({ name, inputSchema: { type: "object" }, _meta: { ui } });
  const tools = [tool("show", { resourceUri: `ui://${name}` }), tool(`move_${name}`, { visibility: ["app"] })];
  if (method === "tools/list") return answer({ tools });
  if (method === "resources/read") {
    const isOwn = params.uri.endsWith(`//${name}`);
    return isOwn ? answer({ contents: [{ uri: params.uri, text: whereabouts }] }) : refuse("Not here");
  }
  if (method !== "tools/call") return false;
  if (args?.announce) send({ method: "notifications/resources/list_changed" });
  return args?.link ? answer({ content: [{ type: "resource_link", name: "link", uri: args.link }] }) : say(whereabouts);
}

describe("a restricted token", () => {
  const box = sharedSandbox();
  // Every name, path and text outside the profile holds this word, which no request repeats where it could be echoed.
  const OUTSIDE = /classified/;
  let main;
  let restricted;
  let hidden;

  beforeAll(async () => {
    hidden = box.repo("classified-repo", { "classified.js": "function shared() { return 'classified'; }\n" });
    const api = box.repo("api", { "api.js": "function shared() {}\n" });
    const nested = box.repo("api/classified-inner", { "inner.js": "function shared() { return 'classified'; }\n" });
    const worktree = box.path("classified-worktree");
    box.git(api, "worktree", "add", "--detach", worktree);
    const secretTools = JSON.stringify([{ name: "classified_tool", inputSchema: { type: "object" } }]);
    main = await box.serve({
      repositories: {
        api,
        "classified-repo": {
          path: hidden,
          mcpServers: {
            classifiedown: probe({ scheme: "own" }),
            classifiedshared: probe({ scheme: "theirs" }, { scope: "shared" }),
          },
        },
        "classified-inner": nested,
        "classified-worktree": worktree,
      },
      mcpServers: {
        p: probe({ tools: secretTools }),
        classifiedtop: probe({ scheme: "top" }, { scope: "shared" }),
        app: scripted(app, { scope: "checkout", env: { APP: "open" } }),
        classifiedapp: scripted(app, { env: { APP: "top" } }),
      },
      profiles: { limited: { repositories: ["ap*"], tools: { deny: ["*classified*"] } }, reader: { readOnly: true } },
    });
    const everything = await main.connect("modern");
    for (const server of ["p", "classifiedown", "classifiedshared", "classifiedtop"])
      await everything.text(`${server}__echo`, { repo: "classified-repo", text: "awake" });
    // The main token's links and open apps all lead outside the profile.
    await openHiddenApps(await ROADS["2026 over HTTP"](main));
    restricted = withToken(main, await tokenOf(box, "limited"));
  });

  const call = (name, args = {}, more = {}) => ["tools/call", { name, arguments: args, ...more }];
  const requests = () => [
    ...["tools", "prompts", "resources", "resources/templates"].map((list) => [`${list}/list`, {}]),
    call("list_repos"),
    call("git_status", { repo: "*" }),
    call("git_status", { repo: "api" }),
    call("git_status", { repo: box.path("classified-worktree") }),
    call("git_status", { repo: "nothing" }),
    call("git_status", { repo: "classified-repo" }),
    call("git_log", { repo: hidden }),
    call("git_log", { repo: box.path("api/classified-inner") }),
    call("git_diff", { repo: "api" }),
    call("git_log", {}, { _meta: { "x-codex-turn-metadata": { workspaces: { [hidden]: {} } } } }),
    call("code_read", { path: join(hidden, "classified.js") }),
    call("code_read", { repo: "api", path: "classified-inner/inner.js" }),
    call("code_search", { repo: "*", query: "shared" }),
    call("code_search", { repo: "*", query: "shared", cursor: "all-7-00000000" }),
    call("code_symbols", { repo: "*", query: "shared" }),
    call("code_references", { repo: "*", symbol: "shared" }),
    call("p__whoami", { repo: hidden }),
    call("p__clasified_tool"),
    ...["p__classified_tool", "classifiedown__whoami", "classifiedshared__whoami", "classifiedtop__whoami"].map(
      (name) => call(name),
    ),
    ["prompts/get", { name: "classifiedtop__greet" }],
    ["prompts/get", { name: "p__greet", arguments: { repo: "classified-repo" } }],
    ["completion/complete", { ref: { type: "ref/prompt", name: "p__greet" }, argument: { name: "repo", value: "" } }],
    ...["own", "theirs", "top"].map((scheme) => ["resources/read", { uri: `${scheme}://cwd` }]),
    ...appRequests(),
    // Each is tried again once a visible server has opened its app, and has linked to what is hidden.
    ...["link://top", "ui://top", "top://cwd", "own://cwd"].map((link) => call("app__show", { link })),
    ...appRequests(),
    ...["own", "top"].map((scheme) => ["resources/read", { uri: `${scheme}://cwd` }]),
  ];
  const appRequests = () => [
    ...["ui://open", "ui://top", "link://open", "link://top"].map((uri) => ["resources/read", { uri }]),
    ...["move_open", "move_top", "classifiedapp__move_top"].map((name) => call(name)),
    call("move_open", { repo: "classified-repo" }),
  ];

  async function openHiddenApps(send) {
    await send(...call("app__show", { repo: "classified-repo", link: "link://open" }));
    await send(...call("classifiedapp__show", { link: "link://top" }));
  }

  /** Each returns a function that sends one request, and resolves with the whole answer. */
  const ROADS = {
    async "2026 over HTTP"(gateway) {
      return async (method, { _meta, ...params }) =>
        (await gateway.fetch("/mcp", modernRequest(method, params, { meta: _meta }))).text();
    },
    async "2025 over HTTP"(gateway) {
      const { send } = await openSession(gateway);
      return async (method, params) => (await send(request(1, method, params))).text();
    },
    async "2026 through the relay"(_gateway, flags) {
      const relay = rawRelay(box, { flags, cwd: hidden });
      return async (method, params) =>
        JSON.stringify(
          await ask(relay, request(randomUUID(), method, { ...params, _meta: { ...params._meta, ...MODERN_META } })),
        );
    },
    async "2025 through the relay"(_gateway, flags) {
      const relay = rawRelay(box, { flags, cwd: hidden });
      await startSession(relay);
      return async (method, params) => JSON.stringify(await ask(relay, request(randomUUID(), method, params)));
    },
  };

  test("hears of a change to resources only from a server that it can see", async () => {
    const [operator, client] = [await main.connect("legacy"), await restricted.connect("legacy")];
    // A server that is listed for the first time is announced as a change too.
    await client.toolNames();
    const heard = ({ notifications }) => notifications.map(({ method }) => method).filter((m) => /resources/.test(m));
    await Promise.all([operator.listen(), client.listen(["probe://cwd"])]);
    await operator.text("classifiedapp__show", { announce: true });
    await until(() => heard(operator).length > 0);
    // This update shares the client's stream, so it comes after anything that was announced before.
    await client.text("p__touch", { uri: "probe://cwd" });
    await until(() => heard(client).length > 0);
    expect(heard(client)).toEqual(["notifications/resources/updated"]);
    await client.text("app__show", { announce: true });
    await until(() => heard(client).includes("notifications/resources/list_changed"));
  });

  test.each(Object.keys(ROADS))("finds nothing outside its profile, in %s", async (road) => {
    const send = await ROADS[road](restricted, ["--profile", "limited"]);
    for (const [method, params] of requests()) {
      const asked = [params.name, params.arguments?.repo, params.arguments?.path].filter((text) => OUTSIDE.test(text));
      const answer = asked.reduce((text, echo) => text.replaceAll(echo, ""), await send(method, params));
      expect(answer, `${method} ${JSON.stringify(params)}`).not.toMatch(/classified|(own|theirs|top) in \//);
    }
    expect(await send(...call("code_search", { repo: "*", query: "shared" }))).toContain("api.js");
  });

  test("is tested with requests that do find those things with the main token", async () => {
    const send = await ROADS["2026 over HTTP"](main);
    for (const [method, params] of [
      ["tools/list", {}],
      call("list_repos"),
      call("code_search", { repo: "*", query: "shared" }),
    ])
      expect(await send(method, params)).toMatch(OUTSIDE);
    expect(await send("resources/read", { uri: "top://cwd" })).toContain("top in /");
    for (const [method, params] of appRequests())
      expect(await send(method, params), JSON.stringify(params)).toMatch(/top in \/|open in \S*classified/);
  });

  test.each(ERAS)("cannot leave by its roots, a pinned URL or a subscription, as a %s client", async (era) => {
    const client = await restricted.connect(era, {
      answers: { roots: () => ({ roots: [{ uri: pathToFileURL(hidden).href }] }) },
    });
    expect(await client.error("git_status")).not.toMatch(OUTSIDE);
    expect(client.sdk.getInstructions()).not.toMatch(OUTSIDE);
    const [outside, unknown] = await Promise.all(
      ["classified-repo", "nothing"].map((repo) => restricted.fetch(`/mcp/${repo}`, modernRequest("tools/list"))),
    );
    expect([outside.status, (await outside.text()).replace("classified-repo", "nothing")]).toEqual([
      unknown.status,
      await unknown.text(),
    ]);
    await client.listen(["top://cwd"]).catch(() => {});
    expect(await (await main.connect("modern")).text("classifiedtop__touch", { uri: "top://cwd" })).toBe("false");
  });

  test("cannot use another profile's session id or request state, nor they its", async () => {
    for (const [owner, other] of [
      [main, restricted],
      [restricted, main],
    ]) {
      const { send } = await openSession(owner);
      expect((await send(request(1, "ping"))).status).toBe(200);
      expect((await send(request(1, "ping"), {}, other)).status).toBe(404);

      const meta = { "io.modelcontextprotocol/clientCapabilities": { sampling: {} } };
      const params = {
        name: "p__ask",
        arguments: { repo: "api", questions: { q: { method: "sampling/createMessage" } } },
      };
      const post = async (gateway, more) =>
        (await gateway.fetch("/mcp", modernRequest("tools/call", { ...params, ...more }, { meta }))).json();
      const { requestState, inputRequests } = (await post(owner)).result;
      const answer = { requestState, inputResponses: { [Object.keys(inputRequests)[0]]: { model: "m" } } };
      expect((await post(other, answer)).error.data["repomux/error"].code).toBe("invalid_request_state");
      expect((await post(owner, answer)).result.resultType).toBe("complete");
    }
  });

  test("with readOnly, has only read-only tools, also from the command line", async () => {
    const { stdout } = await box.cli(["tools", "--profile", "reader"]);
    expect(stdout).toContain("git_status");
    expect(stdout).not.toMatch(/github_reply|p__whoami/);
    const { stderr } = await box.cli(["call", "p__whoami", '{"repo": "api"}', "--profile", "reader"]);
    expect(stderr).toContain('profile "reader" is readOnly');
    expect(await box.cli(["token", "--profile", "raeder"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("limited, reader"),
    });
  });
});

test("an edit applies to open streams, and a removed profile's token is gone for good", async () => {
  const box = sandbox();
  const mcpServers = { p: probe({}, { scope: "shared" }), own: probe({ scheme: "own" }, { scope: "session" }) };
  const config = (profiles) => ({ mcpServers, profiles });
  const main = await box.serve(config({ agent: {} }));
  const operator = await main.connect("modern", { agent: "operator" });
  await operator.text("p__echo", { text: "awake" });
  const instanceOf = async (caller) => JSON.parse(await caller.text("own__whoami")).pid;
  const operatorsInstance = await instanceOf(operator);
  const agent = withToken(main, await tokenOf(box, "agent"));
  const client = await agent.connect("legacy");
  await client.listen(["probe://cwd"]);

  box.writeConfig(config({ agent: { tools: { allow: ["git_*"] } } }));
  await main.reload();
  await operator.text("p__touch", { uri: "probe://cwd" });
  box.writeConfig(config({ agent: {} }));
  await main.reload();
  const methods = () => client.notifications.map(({ method }) => method);
  await expect.poll(() => methods().filter((method) => method.includes("tools/list_changed"))).toHaveLength(2);
  expect(methods()).not.toContain("notifications/resources/updated");

  const agentsInstance = await instanceOf(await agent.connect("modern", { agent: "window" }));
  const held = gate(box);
  const { id, send } = await openSession(agent);
  // On a connection that is not kept alive, `fetch` would take the cut for the stream's end.
  const headers = { authorization: `Bearer ${agent.token}`, "mcp-session-id": id };
  const [response] = await once(get(agent.url, { headers }), "response");
  const stream = finished(response.resume()).catch(() => "cut");
  const running = send(request(1, "tools/call", { name: "p__wait", arguments: { gate: held.file } })).catch(
    () => "cut",
  );
  await held.reached();
  box.writeConfig(config({}));
  await main.reload();
  expect([await stream, await running]).toEqual(["cut", "cut"]);
  await held.cancelled();
  await until(() => !isAlive(agentsInstance));
  expect(await instanceOf(operator)).toBe(operatorsInstance);

  await until(() => !readFileSync(join(box.stateDir, "profile-tokens.json"), "utf8").includes(agent.token));
  box.writeConfig(config({ agent: {} }));
  expect(await isAdmitted(withToken(main, await tokenOf(box, "agent")))).toBe(true);
  expect(await isAdmitted(agent)).toBe(false);
});

test("rotation ends the old token at once, updates the entries that held it, and loses no relay", async () => {
  const box = sandbox();
  const main = await box.serve({
    profiles: { agent: {}, fixed: { token: "a-token-of-my-own" }, unset: { token: "${NOT_SET}" } },
  });
  await box.cli(["connect", "cursor", "--profile", "agent"]);
  await box.cli(["connect", "codex"]);
  const relay = rawRelay(box, { flags: ["--profile", "agent"] });
  await startSession(relay);
  const old = withToken(main, await tokenOf(box, "agent"));

  const rotated = withToken(main, await tokenOf(box, "agent", "--rotate"));
  expect([await isAdmitted(old), await isAdmitted(rotated), await isAdmitted(main)]).toEqual([false, true, true]);
  expect(readFileSync(box.path(".cursor/mcp.json"), "utf8")).toContain(rotated.token);
  expect(await ask(relay, request(2, "tools/list"))).toHaveProperty("result.tools");

  const { commandToken } = JSON.parse(readFileSync(join(box.stateDir, "run.json"), "utf8"));
  expect(await isAdmitted(withToken(main, commandToken))).toBe(true);
  const newMain = withToken(main, (await box.cli(["token", "--rotate"])).stdout.trim());
  expect([await isAdmitted(main), await isAdmitted(newMain)]).toEqual([false, true]);
  expect(readFileSync(box.path(".codex/config.toml"), "utf8")).toContain(newMain.token);
  expect(await isAdmitted(withToken(main, commandToken))).toBe(false);
  expect((await box.cli(["status"])).code).toBe(0);

  expect(await isAdmitted(withToken(main, "a-token-of-my-own"))).toBe(true);
  expect((await box.cli(["token", "--profile", "fixed", "--rotate"])).stderr).toContain("set by profiles.fixed.token");
  expect((await newMain.status()).warnings).toEqual([expect.stringMatching(/"unset" is disabled.*NOT_SET/)]);

  // A profile's own token is found on a broken config too, though this gateway is no service.
  box.write(box.configFile, "{");
  expect(await startSession(rawRelay(box, { flags: ["--profile", "fixed"] }))).toHaveProperty("result.capabilities");
});

test("a misspelt key in a profile is an error", async () => {
  const box = sandbox();
  box.writeConfig({ profiles: { reviewer: { readonly: true } } });
  expect(await box.cli(["serve"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The nearest is "readOnly"'),
  });
});
