// Starts today's command on the files that each release left behind.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { pageApi } from "../dashboard/support.js";
import { FILES, jobFrom, PLATFORMS } from "../service/support.js";
import { textOf } from "../support/clients.js";
import { until } from "../support/processes.js";
import { eventsOf, request } from "../support/raw.js";
import { linesOf } from "../support/servers.js";
import { AS_SERVICE, JOB_ID, REPLY } from "./installation.js";
import { publicNames } from "./public-names.js";
import { RELEASES, restore, upgradedFrom } from "./recording.js";

const STATE = ".local/state/repomux";
const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

describe.each(readdirSync(RELEASES))("after an upgrade from %s", (version) => {
  const recorded = (...parts) => join(RELEASES, version, ...parts);
  const issued = readJson(recorded("issued.json"));
  const upgraded = () => upgradedFrom(recorded());

  describe("a gateway on its config and state", () => {
    let box;
    let gateway;
    let client;
    let killedRun;

    beforeAll(async () => {
      box = await upgraded();
      killedRun = readJson(box.path(STATE, "run.json"));
      gateway = await box.serve();
      gateway.token = issued.token;
      client = await gateway.connect("modern");
    });
    afterAll(() => box.dispose());

    // First, because later tests start the servers.
    test("lists the catalog's tools without starting a server", async () => {
      expect(await client.toolNames()).toEqual(expect.arrayContaining(issued.hostedTools));
      expect([...linesOf(box.path("probe-starts")), ...linesOf(box.path("notes-starts"))]).toEqual([]);
    });

    test("takes the config without a warning, and passes its variables and secrets on", async () => {
      expect(await gateway.status()).toMatchObject({ config: { error: null }, warnings: [] });
      const { env } = JSON.parse(await client.text("probe__whoami", { repo: "api" }));
      expect(env).toMatchObject({ TEAM: "shop", REPOSITORY: "api", API_KEY: "dummy#probe key" });
      expect(await client.toolNames()).not.toContain("probe__big");
    });

    test("keeps the token", async () => {
      expect((await box.output("token")).trim()).toBe(issued.token);
    });

    test("serves a session id, and knows from it that the client can be asked a question", async () => {
      const send = (body) => gateway.fetch("/mcp", { body, headers: { "mcp-session-id": issued.sessionId } });
      const params = { message: "Go on?", requestedSchema: { type: "object", properties: {} } };
      const args = { repo: "api", questions: { go: { method: "elicitation/create", params } } };
      const response = await send(request(1, "tools/call", { name: "probe__ask", arguments: args }));
      expect(response.status).toBe(200);
      let result;
      for await (const { message } of eventsOf(response)) {
        if (message?.method === "elicitation/create")
          await send({ jsonrpc: "2.0", id: message.id, result: { action: "decline" } });
        result ??= message?.result;
      }
      expect(JSON.parse(textOf(result))).toMatchObject({ go: { action: "decline" } });
    });

    test("keeps a browser signed in", async () => {
      expect((await pageApi(gateway, "snapshot", issued.dashboardSession)).status).toBe(200);
    });

    test("reports the run that was killed, and prints its log", async () => {
      expect((await gateway.status()).lastCrash).toMatchObject({ pid: killedRun.pid, since: killedRun.since });
      expect(await box.output("logs", "api")).toContain("github_get_job_log");
    });

    test("finds a symbol in a file that was indexed", async () => {
      expect(await client.text("code_symbols", { repo: "api", query: "roundTotal" })).toMatch(
        /total\.ts.*function roundTotal\(cents: number\)/s,
      );
    });

    test("reads a cached CI log that GitHub no longer has", async () => {
      expect(await client.text("github_get_job_log", { repo: "api", job_id: JOB_ID })).toContain("error TS2322");
    });

    test("waits for a reply that was under way, and does not post it again", async () => {
      // A reply is waited for only in the seconds after it was sent, so its record is restored at the last moment.
      restore(box, recorded("home"), [`${STATE}/replies/api.json`]);
      box.github.intercept(/graphql.*reviewThreads/s, async (proceed) => {
        const answerWithoutReply = await proceed();
        box.pull.addToThread(box.thread, "owner", issued.replyBody);
        return answerWithoutReply;
      });
      expect(await client.text("github_reply", REPLY)).toContain(box.thread.comments[1].url);
      expect(box.github.seen(/^POST .*\/replies/)).toEqual([]);
    });

    describe.each(["http", "stdio"])("and the %s entries that connect wrote", (transport) => {
      const clients = readJson(recorded("clients/names.json"));
      let files;
      const entriesNamed = (name) => files.flatMap((file) => serversIn(file)[name] ?? []);

      beforeAll(() => {
        files = restore(box, recorded("clients", transport));
      });

      test.each([
        ["repomux", { repo: "api" }, "Start api"],
        ["repomux-web", {}, "Start web"],
      ])("%s reaches its repository from every client", async (name, args, commit) => {
        const entries = entriesNamed(name);
        expect(entries).toHaveLength(clients.length);
        const distinct = new Map(entries.map(accessOf).map((access) => [JSON.stringify(access), access]));
        for (const access of distinct.values()) {
          const agent = await connectBy(box, access);
          expect(textOf(await agent.callTool({ name: "git_log", arguments: args }))).toContain(commit);
        }
      });

      test("doctor accepts them, and disconnect removes them", async () => {
        expect(await doctorLevels(box, "clients")).toEqual(["ok"]);
        const [name, flags] = transport === "http" ? ["repomux", []] : ["repomux-web", ["--repo", "web"]];
        for (const client of clients) await box.output("disconnect", client, ...flags);
        expect(entriesNamed(name)).toEqual([]);
      });
    });

    test("has added no required argument to a released tool", async () => {
      const { tools: facts } = readJson(recorded("public-names.json"));
      const wasReleased = (path) => facts.some((fact) => fact.startsWith(`${path}:`));
      const tools = (await client.sdk.listTools()).tools.filter(({ name }) => wasReleased(name));
      const required = tools.flatMap(({ name, inputSchema }) =>
        (inputSchema.required ?? []).map((key) => `${name}.${key}`),
      );
      expect(required).toContain("github_reply.body");
      expect(required.filter((path) => !wasReleased(path))).toEqual([]);
    });

    // Last, because it stops the gateway.
    test("still has every command, flag, config key, route, status field, metric, tool and argument", async () => {
      const present = await publicNames(box, gateway);
      const lost = Object.entries(readJson(recorded("public-names.json"))).flatMap(([kind, facts]) =>
        facts.filter((fact) => !present[kind].includes(fact)),
      );
      expect(lost).toEqual([]);
    });
  });

  test("a service with a broken config runs the last valid one, and remembers the last crash", async () => {
    const box = await upgraded();
    onTestFinished(() => box.dispose());
    const { pid, cause } = readJson(box.path(STATE, "last-crash.json"));
    rmSync(box.path(STATE, "run.json"));
    box.write(box.configFile, "{");
    const status = await (await box.serve(AS_SERVICE)).status();
    expect(status).toMatchObject({ repos: [{ name: "api" }, { name: "web" }], lastCrash: { pid, cause } });
  });

  test.each(PLATFORMS)("its %s files start a gateway that service status and doctor accept", async (platform) => {
    const box = await upgraded();
    onTestFinished(() => box.dispose());
    restore(box, recorded("services", platform));
    const file = box.path(FILES[platform]);
    const run = ([program, ...args], env) => box.spawn(program, args, { env }).exited;
    const start = {
      systemd: ["systemctl", "--user", "start", "repomux.service"],
      launchd: ["launchctl", "bootstrap", `gui/${userInfo().uid}`, file],
    };
    expect(await run(start[platform], { PATH: box.manager.PATH })).toMatchObject({ code: 0 });
    await until(async () => (await fetch(`http://127.0.0.1:${box.port}/healthz`).catch(() => undefined))?.ok);

    expect(await box.output("service", "status")).toContain(file);
    expect(await box.output("call", "notes__echo", '{"text": "served"}')).toContain("served");
    expect(await doctorLevels(box, "service")).toEqual(["ok"]);
    const { reload, env } = jobFrom[platform](readFileSync(file, "utf8"));
    if (platform === "systemd") expect(await run(reload, env)).toMatchObject({ code: 0 });
  });
});

async function doctorLevels(box, name) {
  const { findings } = JSON.parse((await box.cli(["doctor", "--json"])).stdout);
  return findings.filter(({ check }) => check === name).map(({ level, message }) => (level === "ok" ? level : message));
}

/** Each recorded file has one top-level key, which holds the client's servers. */
function serversIn(file) {
  const document = file.endsWith(".toml") ? getStaticTOMLValue(parseTOML(readFileSync(file, "utf8"))) : readJson(file);
  return Object.values(document)[0] ?? {};
}

/** What an entry means, in whichever way its client spells it. */
function accessOf({ url, headers, http_headers, command, args = [], env, environment }) {
  return url ? { url, headers: headers ?? http_headers } : { argv: [command, args].flat(), env: env ?? environment };
}

async function connectBy(box, { url, headers, argv, env }) {
  const transport = url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
    : new StdioClientTransport({ command: argv[0], args: argv.slice(1), cwd: box.home, env: { ...box.env, ...env } });
  const agent = new Client({ name: "agent", version: "1.0.0" });
  onTestFinished(() => agent.close());
  await agent.connect(transport);
  return agent;
}
