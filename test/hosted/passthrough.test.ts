import { beforeAll, describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { until } from "../support/processes.js";
import { modernRequest, openSession, request } from "../support/raw.js";
import { sharedSandbox } from "../support/sandbox.js";
import { gate, linesOf, probe } from "../support/servers.js";

const PAIRINGS = ERAS.flatMap((client) => ERAS.map((server) => [client, server]));
const FORM = {
  method: "elicitation/create",
  params: { message: "Name?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } },
};
const SAMPLE = {
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: { type: "text", text: "Hi" } }], maxTokens: 5 },
};
const SAMPLED = { role: "assistant", model: "m", content: { type: "text", text: "Hello" } };
const named = (name) => ({ elicitation: () => ({ action: "accept", content: { name } }) });

const box = sharedSandbox();
let gateway;
const connect = (era, options = {}) => gateway.connect(era, { repo: "api", ...options });

beforeAll(async () => {
  const mcpServers = {
    legacy: probe({ era: "legacy", scheme: "legacy" }, { scope: "checkout" }),
    modern: probe({ era: "modern", scheme: "modern" }, { scope: "checkout" }),
    serial: probe({ scheme: "serial" }, { scope: "checkout", concurrency: 1 }),
    shared: probe({ era: "modern", scheme: "shared" }, { scope: "shared" }),
  };
  gateway = await box.serve({ repositories: { api: box.repo("api"), web: box.repo("web") }, mcpServers });
  const client = await connect("modern");
  for (const server of Object.keys(mcpServers)) await client.text(`${server}__whoami`);
});

describe.each(PAIRINGS)("a %s client and a %s server", (era, server) => {
  test("unknown fields, _meta and errors pass through both ways", async () => {
    const { send } = await openSession(gateway);
    const call = async (name, args) => {
      const params = { name: `${server}__${name}`, arguments: { repo: "api", ...args } };
      const meta = { "test/trace": "abc" };
      const response =
        era === "modern"
          ? gateway.fetch("/mcp", modernRequest("tools/call", params, { meta }))
          : send(request(1, "tools/call", { ...params, _meta: meta }));
      return (await response).json();
    };
    const seen = JSON.parse((await call("whoami", { keep: 1 })).result.content[0].text);
    expect(seen.args).toEqual({ keep: 1 });
    expect(seen.meta["test/trace"]).toBe("abc");
    expect(seen.meta["io.modelcontextprotocol/protocolVersion"]).toBe(server === "modern" ? "2026-07-28" : undefined);

    const result = {
      content: [{ type: "hologram", depth: 3 }],
      structuredContent: { a: [1] },
      novel: { b: null },
      _meta: { "test/cost": 2 },
    };
    const info = { "io.modelcontextprotocol/serverInfo": { name: "repomux", version: expect.any(String) } };
    const expected =
      era === "modern" ? { ...result, resultType: "complete", _meta: { ...result._meta, ...info } } : result;
    expect((await call("result", { result })).result).toEqual(expected);
    const list = { content: [], structuredContent: [1] };
    expect((await call("result", { result: list })).result.structuredContent).toEqual(
      era === "modern" ? [1] : { result: [1] },
    );
    const error = { code: 42, message: "No", data: { why: 1 } };
    expect((await call("fail", { error })).error).toEqual(error);
  });

  test("elicitation and sampling reach the caller, and roots are the checkout", async () => {
    const client = await connect(era, { answers: { ...named("Ada"), sampling: () => SAMPLED } });
    const roots = { roots: [{ uri: `file://${box.path("api")}`, name: "api" }] };
    const ask = async (questions) => JSON.parse(await client.text(`${server}__ask`, { questions }));
    expect(await ask({ form: FORM, sample: SAMPLE, roots: { method: "roots/list" } })).toEqual({
      form: { action: "accept", content: { name: "Ada" } },
      sample: SAMPLED,
      roots,
    });
    expect(await ask({ roots: { method: "roots/list" } })).toEqual({ roots });
  });

  test("progress and cancellation stay with their own call", async () => {
    const [slow, stop] = [gate(box), new AbortController()];
    const [first, second] = [await connect(era), await connect(era)];
    const progress = { first: [], second: [] };
    const start = (client, label, signal) =>
      client.text(
        `${server}__wait`,
        { gate: slow.file, label },
        { signal, onprogress: ({ message }) => progress[label].push(message) },
      );
    const [cancelled, kept] = [expect(start(first, "first", stop.signal)).rejects.toThrow(), start(second, "second")];
    await until(() => progress.first.length + progress.second.length === 2);
    stop.abort();
    await Promise.all([cancelled, slow.cancelled()]);
    slow.open();
    expect(await kept).toBe("second");
    expect([progress, linesOf(`${slow.file}.cancelled`)]).toEqual([
      { first: ["first"], second: ["second"] },
      ["first"],
    ]);
  });

  test("log messages reach the caller at its own level", async () => {
    const client = await connect(era);
    if (era === "legacy") await client.sdk.setLoggingLevel("warning");
    const _meta = era === "modern" ? { "io.modelcontextprotocol/logLevel": "warning" } : undefined;
    // A call that the last test cancelled may still count as running.
    await until(
      async () => (await client.sdk.callTool({ name: `${server}__log`, _meta })) && client.notifications.length > 0,
    );
    expect(client.notifications.map(({ params }) => params)).toEqual([{ level: "error", data: "error line" }]);
  });

  test("prompts route like tools, and complete", async () => {
    const { sdk } = await gateway.connect(era);
    const name = `${server}__greet`;
    expect((await sdk.listPrompts()).prompts.find((prompt) => prompt.name === name).arguments).toMatchObject([
      { name: "who" },
      { name: "repo" },
    ]);
    const { messages } = await sdk.getPrompt({ name, arguments: { who: "me", repo: "web" } });
    expect(JSON.parse(messages[0].content.text)).toEqual({ cwd: box.path("web"), who: "me" });
    await expect(sdk.getPrompt({ name })).rejects.toThrow("Say which repository");
    const complete = async (argument, context) =>
      (await sdk.complete({ ref: { type: "ref/prompt", name }, argument, context })).completion.values;
    expect(await complete({ name: "repo", value: "w" })).toEqual(["web"]);
    expect(await complete({ name: "who", value: "m" }, { arguments: { repo: "api" } })).toEqual(["m-greet"]);
  });

  test("resources are those of the caller's repository and the shared servers", async () => {
    const { sdk } = await gateway.connect(era, { cwd: box.path("web") });
    const uris = async (client) => (await client.listResources()).resources.map(({ uri }) => uri);
    await expect.poll(() => uris(sdk)).toEqual(["legacy://cwd", "modern://cwd", "serial://cwd", "shared://cwd"]);
    expect(await uris((await gateway.connect(era)).sdk)).toEqual(["shared://cwd"]);
    expect((await sdk.listResourceTemplates()).resourceTemplates).toHaveLength(4);
    for (const path of ["cwd", "item/7", "unlisted"]) {
      expect((await sdk.readResource({ uri: `${server}://${path}` })).contents[0].text).toBe(
        `${server} in ${box.path("web")}`,
      );
    }
    const ref = { type: "ref/resource", uri: `${server}://item/{id}` };
    expect((await sdk.complete({ ref, argument: { name: "id", value: "1" } })).completion.values).toEqual([
      `1-${server}`,
    ]);
    await expect(sdk.readResource({ uri: "other://x" })).rejects.toMatchObject({
      code: era === "modern" ? -32602 : -32002,
    });
  });

  test("an update reaches its subscriber alone, also after the worker was replaced", async () => {
    const uri = `${server}://item/${era}`;
    const [subscriber, other] = [await connect(era), await connect(era)];
    const listening = await subscriber.listen([uri]);
    await other.listen();
    const updates = (client) =>
      client.notifications.filter(({ method }) => method.endsWith("updated")).map(({ params }) => params.uri);
    const isSubscribed = async () => (await other.text(`${server}__touch`, { uri })) === "true";
    await until(isSubscribed);
    await gateway.fetch("/api/restart", { body: { repo: "api" } });
    await until(isSubscribed);
    await expect.poll(() => updates(subscriber)).toEqual([uri, uri]);
    expect(updates(other)).toEqual([]);
    await (era === "modern" ? listening.close() : subscriber.sdk.unsubscribeResource({ uri }));
    await until(async () => !(await isSubscribed()));
  });

  test("a tool that the server adds is announced and listed", async () => {
    const client = await connect(era);
    await client.listen();
    await client.text(`${server}__add_tool`, { name: `for_${era}` });
    await expect
      .poll(() => client.notifications.map(({ method }) => method))
      .toContain("notifications/tools/list_changed");
    await expect.poll(() => client.toolNames()).toContain(`${server}__for_${era}`);
  });
});

describe.each(ERAS)("questions to a %s client", (era) => {
  test("are refused while another client's call runs on an older stdio server", async () => {
    const slow = gate(box);
    const asked = [];
    const answers = { elicitation: (params) => asked.push(params) };
    const running = (await connect(era, { answers })).text("legacy__wait", { gate: slow.file });
    await slow.reached();
    const { form } = JSON.parse(
      await (await connect(era, { answers })).text("legacy__ask", { questions: { form: FORM } }),
    );
    expect(form.error.message).toContain('"concurrency": 1');
    slow.open();
    await running;
    expect(asked).toEqual([]);
  });

  test("each reach the right client with concurrency 1", async () => {
    const calls = ["a", "b", "c"].map(async (name) => {
      const client = await connect(era, { answers: named(name) });
      return JSON.parse(await client.text("serial__ask", { questions: { form: FORM } })).form.content.name;
    });
    expect(await Promise.all(calls)).toEqual(["a", "b", "c"]);
  });

  test("that it cannot answer are refused to the server", async () => {
    const { sample } = JSON.parse(await (await connect(era)).text("serial__ask", { questions: { sample: SAMPLE } }));
    expect(sample.error.message).toContain("does not support this sampling/createMessage");
  });

  test("include a shared server's request for roots", async () => {
    const roots = { roots: [{ uri: "file:///mine" }] };
    const client = await connect(era, { answers: { roots: () => roots } });
    expect(JSON.parse(await client.text("shared__ask", { questions: { roots: { method: "roots/list" } } }))).toEqual({
      roots,
    });
  });
});

test("an older client's error in place of an answer reaches an older server, and ends a newer one's call", async () => {
  const client = await connect("legacy", { answers: { sampling: () => Promise.reject(new Error("User said no")) } });
  expect(await client.text("serial__ask", { questions: { sample: SAMPLE } })).toContain("User said no");
  expect(await client.error("modern__ask", { questions: { sample: SAMPLE } })).toContain("User said no");
});

test("a requestState is good only for the call that it came from", async () => {
  const meta = { "io.modelcontextprotocol/clientCapabilities": { elicitation: {} } };
  const call = async (repo, more) => {
    const params = { name: "modern__ask", arguments: { repo, questions: { form: FORM } }, ...more };
    return (await gateway.fetch("/mcp", modernRequest("tools/call", params, { meta }))).json();
  };
  const retry = {
    requestState: (await call("api")).result.requestState,
    inputResponses: { form: { action: "cancel" } },
  };
  expect((await call("web", retry)).error.message).toContain("belongs to another call");
  expect((await call("api", retry)).result.content[0].text).toContain("cancel");
});

test("50 clients share one server process", async () => {
  const clients = await Promise.all(Array.from({ length: 50 }, (_, index) => connect(ERAS[index % 2])));
  const answers = await Promise.all(
    clients.map(async (client, index) => JSON.parse(await client.text("legacy__whoami", { index }))),
  );
  expect(answers.map(({ args }) => args.index)).toEqual(clients.map((_, index) => index));
  expect(new Set(answers.map(({ pid }) => pid))).toEqual(new Set([(await gateway.server("api", "legacy")).pid]));
});
