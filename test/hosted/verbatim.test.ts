// As text, since the official clients and servers round numbers themselves.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { approvalView, callView } from "../../src/dashboard/call-views.js";
import { handshake, MODERN_META, rawRelay } from "../clients/relay.js";
import { answer as decide, history, untilPending } from "../history/support.js";
import { ERAS } from "../support/clients.js";
import { until } from "../support/processes.js";
import { modernRequest, openSession, request } from "../support/raw.js";
import { ROOT, sandbox, sharedSandbox } from "../support/sandbox.js";

const SERVER = join(ROOT, "test/fixtures/servers/verbatim.mjs");
const SERVERS = [
  "legacy-stdio",
  "legacy-json",
  "legacy-stream",
  "legacy-sse",
  "modern-stdio",
  "modern-json",
  "modern-stream",
];
const [BIG, NEIGHBOUR] = ["1234567890123456789", "1234567890123456788"];
const DATA = `{"numbers":[${BIG},-${BIG},0.1234567890123456789012345,1e400,1e-400],"text":"${BIG}","title":null}`;
const SEEN = '"result":{"content":[{"type":"text","text":SEEN}]}';
const SCHEMA = `"enum":[${BIG}],"maximum":9223372036854775807},"far":{"const":1e400,"default":null}`;

/** JSON in which each `raw(text)` is that text. */
const raw = (text) => `raw:${Buffer.from(text).toString("hex")}`;
const json = (value) => JSON.stringify(value).replace(/"raw:(\w+)"/g, (_, hex) => Buffer.from(hex, "hex").toString());
/** The text of a request or response as the server got it. */
const seenIn = (text) => JSON.parse(/\{.*/.exec(text.trim().split("\n").at(-1))[0]).result.content[0].text;
const local = (era) => ({ command: process.execPath, args: [SERVER, era, "stdio"], scope: "shared" });

const box = sharedSandbox();
let gateway;
let session;

beforeAll(async () => {
  const entryOf = async ([era, transport]) => {
    if (transport === "stdio") return local(era);
    const { output } = box.spawn(process.execPath, [SERVER, era, transport]);
    await until(() => output.stdout.endsWith("\n"));
    return { url: output.stdout.trim(), type: transport === "sse" ? "sse" : "http", scope: "shared" };
  };
  const entries = await Promise.all(SERVERS.map(async (name) => [name, await entryOf(name.split("-"))]));
  const mcpServers = { ...Object.fromEntries(entries), guarded: { ...local("legacy"), tools: { ask: ["run"] } } };
  gateway = await box.serve({ mcpServers });
  session = await openSession(gateway, "2025-11-25", {
    elicitation: { form: {}, url: null },
    sampling: {},
    roots: null,
  });
  await Promise.all(SERVERS.map((server) => call("legacy", server, { answer: SEEN })));
  await until(async () => (await textOf(post("legacy", "tools/list"))).includes("guarded__run"));
});

const textOf = async (responding) => (await responding).text();

function post(era, method, params = {}, { meta = {}, headers = {}, to = gateway } = {}) {
  if (era === "legacy") return session.send(json(request(raw(BIG), method, { ...params, _meta: meta })));
  const modern = modernRequest(method, params, { id: raw(BIG), meta });
  return to.fetch("/mcp", { body: json(modern.body), headers: { ...modern.headers, ...headers } });
}

const call = (era, server, args, options = {}) =>
  textOf(post(era, "tools/call", { name: `${server}__run`, arguments: args }, options));

/** Collects a stream's text while it lasts. */
function follow(response) {
  const stream = { text: "", ended: undefined };
  const write = (text) => {
    stream.text += text;
  };
  stream.ended = response.body.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
  return stream;
}

describe.each(ERAS)("a %s client", (era) => {
  test.each(SERVERS)("and %s get each other's data as it was written", async (server) => {
    const args = { id: raw(BIG), data: raw(DATA), answer: SEEN };
    const sent = await call(era, server, args, { meta: { own: raw(DATA) }, headers: { "mcp-param-id": BIG } });
    expect(sent).toContain(`{"jsonrpc":"2.0","id":${BIG},`);
    expect(seenIn(sent)).toContain(`"arguments":{"id":${BIG},"data":${DATA},`);
    expect(seenIn(sent)).toContain(`"own":${DATA}`);
    if (/modern-(json|stream)/.test(server)) expect(seenIn(sent)).toContain(`Id: ${BIG}\n`);

    for (const isError of [false, true]) {
      const block = '{"type":"text","text":"","annotations":{"priority":null},"_meta":null}';
      const answer = `"result":{"content":[${block}],"isError":${isError},"structuredContent":${DATA},"_meta":{"own":${DATA}}}`;
      const result = await call(era, server, { answer });
      expect(result).toContain(`"structuredContent":${DATA}`);
      expect(result).toContain(`"own":${DATA}`);
      expect(result).toContain('"content":[{"type":"text","text":"","annotations":{}}]');
    }
    const error = `"error":{"code":-32602,"message":"No","data":${DATA}}`;
    expect(await call(era, server, { answer: error })).toContain(error);
  });

  test.each(SERVERS.filter((name) => !name.endsWith("json")))("gets the progress of %s", async (server) => {
    const first = `"method":"notifications/progress","params":{"progressToken":TOKEN,"progress":${NEIGHBOUR},"total":null}`;
    expect(await call(era, server, { first, answer: SEEN }, { meta: { progressToken: raw(BIG) } })).toContain(
      `"params":{"progressToken":${BIG},"progress":${NEIGHBOUR}}`,
    );
  });

  test("gets lists with their numbers, and without what is unset", async () => {
    const list = (kind) => textOf(post(era, `${kind}/list`));
    const count = async (kind, text) => (await list(kind)).split(text).length - 1;
    expect(await count("tools", SCHEMA)).toBe(SERVERS.length + 1);
    expect(await list("tools")).not.toMatch(/"(title|required)":null/);
    expect(await count("prompts", '"arguments":[{"name":"who"}]')).toBe(SERVERS.length + 1);
    expect(await list("resources")).toContain(
      '"size":18446744073709551615,"annotations":{"priority":0.80000000000000004}',
    );
    expect(await list("resources/templates")).toContain('"annotations":{"priority":0.80000000000000004}');
  });

  test("is relayed by repomux stdio", async () => {
    const relay = rawRelay(box);
    const _meta = era === "modern" ? MODERN_META : undefined;
    const params = { name: "modern-json__run", arguments: { id: raw(BIG), answer: SEEN }, _meta };
    const message = request(raw(BIG), "tools/call", params);
    if (era === "legacy") relay.send(...handshake("2025-03-26"));
    relay.child.stdin.end(`${json(era === "legacy" ? [message] : message)}\n`);
    const { stdout } = await relay.exited;
    expect(stdout).toContain(`{"jsonrpc":"2.0","id":${BIG},"result"`);
    expect(stdout).toContain(`Id: ${BIG}`);
  });
});

const FORM = `"requestedSchema":{"type":"object","properties":{"n":{"type":"integer","maximum":${BIG}}}}`;
const FILLED = `{"action":"accept","content":{"n":${NEIGHBOUR}}}`;
const ELICITATION = `"method":"elicitation/create","params":{"message":"Which?",${FORM}}`;
const SAMPLING = `"method":"sampling/createMessage","params":{"messages":[],"maxTokens":1,"metadata":${DATA}}`;
const SAMPLED = `{"role":"assistant","model":"m","content":{"type":"tool_use","id":"1","name":"a","input":${DATA}}}`;

describe.each([
  ["a form", ELICITATION, FILLED],
  ["sampling", SAMPLING, SAMPLED],
])("%s keeps its numbers", (_kind, question, response) => {
  const firstOf = (server) =>
    server.startsWith("legacy")
      ? `"id":${BIG},${question}`
      : `"result":{"resultType":"input_required","inputRequests":{"q":{${question}}}}`;
  const servers = SERVERS.filter((name) => name !== "legacy-json");

  test.each(servers)("between %s and an older client", async (server) => {
    const params = { name: `${server}__run`, arguments: { first: firstOf(server), answer: SEEN } };
    const stream = follow(await post("legacy", "tools/call", params));
    const [id] = await until(() => /repomux-[\w-]+/.exec(stream.text));
    expect(stream.text).toContain(question);
    await session.send(json({ jsonrpc: "2.0", id, result: raw(response) }));
    await stream.ended;
    expect(seenIn(stream.text)).toContain(server.startsWith("legacy") ? `"id":${BIG},"result":${response}` : response);
  });

  test.each(servers)("between %s and a 2026 client", async (server) => {
    const params = { name: `${server}__run`, arguments: { first: firstOf(server), answer: SEEN } };
    const meta = { "io.modelcontextprotocol/clientCapabilities": { elicitation: {}, sampling: {}, roots: null } };
    const asked = await textOf(post("modern", "tools/call", params, { meta }));
    expect(asked).toContain(question);
    const { inputRequests, requestState } = JSON.parse(asked).result;
    const inputResponses = { [Object.keys(inputRequests)[0]]: raw(response) };
    const answered = post("modern", "tools/call", { ...params, inputResponses, requestState }, { meta });
    expect(seenIn(await textOf(answered))).toContain(response);
  });
});

describe.each(ERAS)("a long number where a %s client must send text", (era) => {
  test.each([
    ["tools/call", (name) => ({ name })],
    ["tools/list", (cursor) => ({ cursor })],
    ["prompts/get", (name) => ({ name })],
    ["resources/read", (uri) => ({ uri })],
    ["resources/subscribe", (uri) => ({ uri })],
    ["completion/complete", (name) => ({ ref: { type: "ref/prompt", name }, argument: { name, value: name } })],
    ["completion/complete", (uri) => ({ ref: { type: "ref/resource", uri }, argument: { name: "part", value: "" } })],
    ["logging/setLevel", (level) => ({ level })],
  ])("is refused in %s as a short one is", async (method, paramsWith) => {
    const answerTo = async (number) => {
      const text = await textOf(post(era, method, paramsWith(raw(number)), { headers: { "mcp-name": "x" } }));
      return /\{.*/.exec(text.trim().split("\n").at(-1))[0].replaceAll(number, "N");
    };
    expect(await answerTo(NEIGHBOUR)).toBe(await answerTo("7777"));
  });
});

test("a header must mirror every digit", async () => {
  const options = { headers: { "mcp-param-id": NEIGHBOUR } };
  expect(await call("modern", "modern-json", { id: raw(BIG) }, options)).toContain("does not match the body");
});

test("a batch keeps ids apart that round to one number", async () => {
  const { send } = await openSession(gateway, "2025-03-26");
  expect(await textOf(send(json([BIG, NEIGHBOUR].map((id) => request(raw(id), "ping")))))).toBe(
    `[{"jsonrpc":"2.0","id":${BIG},"result":{}},{"jsonrpc":"2.0","id":${NEIGHBOUR},"result":{}}]`,
  );
});

test("a resumed stream is answered under its request's id", async () => {
  const params = { name: "legacy-stdio__run", arguments: { first: `"id":1,${ELICITATION}`, answer: SEEN } };
  const stream = follow(await post("legacy", "tools/call", params));
  const [id] = await until(() => /repomux-[\w-]+/.exec(stream.text));
  await session.send({ jsonrpc: "2.0", id, result: { action: "cancel" } });
  await stream.ended;
  const headers = { "last-event-id": /^id: (.*)/.exec(stream.text)[1] };
  expect(await textOf(session.send(undefined, { headers }))).toContain(`"id":${BIG},`);
});

test("an approval shows every digit, covers only that number, and is recorded with it", async () => {
  const params = (id) => ({ name: "guarded__run", arguments: { record: raw(id), answer: SEEN } });
  const { send } = await openSession(gateway);
  const ask = (id) => textOf(send(json(request(raw(id), "tools/call", params(id)))));
  const [approved, cancelled] = [ask(BIG), ask(NEIGHBOUR)];
  const approval = (await untilPending(gateway, 2)).find((each) => each.arguments.includes(`"record":${BIG},`));
  expect(approvalView(approval).arguments).toContain(`"record": ${BIG},`);
  await send(json(request(undefined, "notifications/cancelled", { requestId: raw(NEIGHBOUR) })));
  expect(await cancelled).not.toContain("result");
  await decide(gateway, approval, true);
  expect(seenIn(await approved)).toContain(`"record":${BIG},`);

  const record = (await history(box, "--tool", "guarded__run")).find(({ outcome }) => outcome === "ok");
  expect(record.arguments).toContain(`"record":${BIG},`);
  expect(callView({ record }).summary).toContain(`record: ${BIG}`);
});

test("repomux call sends and prints every digit", async () => {
  const run = (args) => box.cli(["call", "modern-json__run", json(args)]);
  const { stdout, stderr } = await run({ id: raw(BIG), data: raw(DATA), answer: SEEN });
  expect(stdout, stderr).toContain(`Id: ${BIG}\n`);
  expect(stdout).toContain(`"data":${DATA}`);
  const printed = await run({ answer: `"result":{"content":[],"structuredContent":${DATA}}` });
  expect(printed.stdout.replace(/\s/g, "")).toBe(DATA);
});

test("tool search shows the stored schema and passes arguments on, with every digit", async () => {
  const own = sandbox();
  const config = { repositories: { api: own.repo("api") }, mcpServers: { db: local("legacy") }, toolSearch: true };
  const use = (to, name, args) => textOf(post("modern", "tools/call", { name, arguments: args }, { to }));
  const first = await own.serve(config);
  const args = { data: raw(DATA), answer: SEEN };
  // Models also send an object in quotes.
  for (const given of [args, json(args)])
    expect(seenIn(await use(first, "use_tool", { name: "db__run", arguments: given }))).toContain(`"data":${DATA}`);
  expect(await use(first, "git_log", { ref: raw(BIG) })).toContain("expected string, received number");
  await first.stop();

  const second = await own.serve();
  expect(seenIn(await use(second, "find_tools", { query: "db__run" }))).toContain(SCHEMA);
  expect((await second.status()).sharedServers).not.toContainEqual(expect.objectContaining({ state: "ready" }));
});

test("a long number in any field shows as its digits in answers, history, status and log", async () => {
  const n = raw(BIG);
  const answers = [
    `"error":{"code":${BIG},"message":${BIG}}`,
    `"error":${BIG}`,
    `"result":{"isError":true,"content":[{"type":"text","text":${BIG}},{"type":"resource_link","uri":${BIG}}]}`,
    `"result":{"resultType":${BIG},"ttlMs":${BIG},"content":${BIG}}`,
    `"result":{"resultType":"input_required","requestState":${BIG},"inputRequests":{"q":{"method":${BIG}}}}`,
  ];
  const firsts = [`"method":${BIG}`, `"method":"notifications/message","params":{"level":${BIG},"logger":${BIG}}`];
  const metas = ["clientInfo", "logLevel", "protocolVersion"].flatMap((key) =>
    [n, { name: n, version: n }].map((value) => ({ [`io.modelcontextprotocol/${key}`]: value })),
  );
  const texts = await Promise.all(
    ERAS.flatMap((era) => [
      ...answers.flatMap((answer) => ["legacy-stdio", "modern-stream"].map((name) => call(era, name, { answer }))),
      ...firsts.map((first) => call(era, "modern-stdio", { first, answer: SEEN })),
      ...[...metas, { traceparent: n }].map((meta) => call(era, "legacy-json", { answer: SEEN }, { meta })),
      textOf(post(era, "tools/call", { name: n, arguments: { repo: n } }, { headers: { "mcp-name": BIG } })),
      textOf(post(era, "tools/call", { name: "legacy-json__run", arguments: { answer: SEEN }, requestState: n })),
    ]),
  );
  const kept = [await history(box), await gateway.status(), (await box.cli(["logs", "--json"])).stdout];
  expect(JSON.stringify(kept)).toContain(BIG);
  expect(JSON.stringify([texts, kept]).match(/.{0,200}~[\w-]{12}\d{4}/g)).toBeNull();
});
