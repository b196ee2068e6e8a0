import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { connect } from "node:net";
import { networkInterfaces } from "node:os";
import { text } from "node:stream/consumers";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { until } from "../support/processes.js";
import { eventsOf, messagesOf, modernRequest, openSession, request } from "../support/raw.js";
import { sandbox, sharedSandbox } from "../support/sandbox.js";
import { gate, probe } from "../support/servers.js";

const MEBIBYTE = 1024 * 1024;
const list = modernRequest("tools/list");
const callOf = (name, args) => modernRequest("tools/call", { name, arguments: args });
const withHeaders = ({ body, headers }, more) => ({ body, headers: { ...headers, ...more } });

describe("the HTTP edge", () => {
  const box = sharedSandbox();
  let gateway;
  const post = async (options, path = "/mcp") => {
    const response = await gateway.fetch(path, options);
    expect(response.headers.get("content-type")).toMatch(/^application\/json/);
    return { status: response.status, ...(await response.json()) };
  };
  /** fetch would not send these headers as given. */
  const rawStatus = async (headers, host = "127.0.0.1") => {
    const all = {
      authorization: `Bearer ${gateway.token}`,
      "content-type": "application/json",
      ...list.headers,
      ...headers,
    };
    const outgoing = httpRequest({ host, port: gateway.port, path: "/mcp", method: "POST", headers: all });
    const [response] = await once(outgoing.end(JSON.stringify(list.body)), "response");
    expect(JSON.parse(await text(response)).jsonrpc).toBe("2.0");
    return response.statusCode;
  };

  beforeAll(async () => {
    const region = {
      name: "regional",
      inputSchema: { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } },
    };
    gateway = await box.serve({
      listen: { allowedHosts: ["gateway.test:1"], allowedOrigins: ["https://app.test"] },
      repositories: { api: box.repo("api") },
      mcpServers: { probe: probe({ tools: JSON.stringify([region]) }, { scope: "checkout" }) },
    });
    await post(callOf("probe__echo", { text: "" }));
  });

  afterEach(async () => expect((await post(callOf("git_status"))).result.isError).toBeUndefined());

  const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
  test.each([
    ["bad JSON", { body: "{nope" }, 400, -32700],
    ["an empty body", { body: "" }, 400, -32700],
    ["JSON that is no message", { body: { hello: 1 } }, 400, -32600],
    ["an empty batch", { body: [] }, 400, -32600],
    ["a wrong token", withHeaders(list, { authorization: "Bearer wrong" }), 401, -32600],
    ["no token", withHeaders(list, { authorization: "" }), 401, -32600],
    ["a foreign origin", withHeaders(list, { origin: "https://evil.test" }), 403, -32600],
    ["an allowed origin's host on another scheme", withHeaders(list, { origin: "http://app.test" }), 403, -32600],
    ["an opaque origin", withHeaders(list, { origin: "null" }), 403, -32600],
    ["another content type", withHeaders(list, { "content-type": "text/plain" }), 415, -32600],
    ["an Accept with neither type", withHeaders(list, { accept: "text/html" }), 406, -32600],
    ["PUT", { ...list, method: "PUT" }, 405, -32600],
    ["GET without a session", {}, 405, -32600],
    ["no session", { body: request(1, "tools/list") }, 400, -32600],
    ["a body over 16 MiB", callOf("probe__echo", { text: "x".repeat(16 * MEBIBYTE) }), 413, -32600],
    ["nesting over 200", callOf("probe__echo", { text: nested(198) }), 400, -32600],
    ["a million brackets", { body: "[".repeat(1e6) }, 400, -32600],
    ["a malformed cwd", withHeaders(list, { "repomux-cwd": "/%zz" }), 400, -32600],
    ["an unknown method", modernRequest("nope"), 404, -32601],
    ["an unknown tool", callOf("git_stats"), 200, -32602],
    ["a wrong Mcp-Name", withHeaders(callOf("git_log"), { "mcp-name": "git_diff" }), 400, -32020],
    ["no Mcp-Method", { body: list.body, headers: { "mcp-protocol-version": "2026-07-28" } }, 400, -32020],
    ["a missing Mcp-Param", callOf("probe__regional", { region: "eu" }), 400, -32020],
    [
      "a wrong Mcp-Param",
      withHeaders(callOf("probe__regional", { region: "eu" }), { "mcp-param-region": "us" }),
      400,
      -32020,
    ],
    ["a forged requestState", modernRequest("tools/call", { name: "git_log", requestState: "v1.a.b" }), 200, -32602],
    [
      "an unknown version",
      withHeaders(
        modernRequest("tools/list", {}, { meta: { "io.modelcontextprotocol/protocolVersion": "2099-01-01" } }),
        { "mcp-protocol-version": "2099-01-01" },
      ),
      400,
      -32022,
    ],
  ])("%s is refused", async (_name, options, status, code) => {
    expect(await post(options)).toMatchObject({ status, error: { code, message: expect.any(String) } });
  });

  test("input right at the limits, or with odd keys, gets through", async () => {
    const echo = async (value) => (await post(callOf("probe__echo", { text: value }))).result.content[0].text;
    expect(await echo(nested(197))).toBe(JSON.stringify(nested(197)));
    expect(await echo('"[{'.repeat(500))).toBe('"[{'.repeat(500));
    expect(await echo(JSON.parse('{"__proto__":1}'))).toBe('{"__proto__":1}');
    expect(await echo("x".repeat(16 * MEBIBYTE - 1000))).toHaveLength(16 * MEBIBYTE - 1000);
    const encoded = { "mcp-param-region": `=?base64?${Buffer.from("東京").toString("base64")}?=` };
    expect((await post(withHeaders(callOf("probe__regional", { region: "東京" }), encoded))).status).toBe(200);
  });

  test("Host must be ours or allowed, and Accept may be absent", async () => {
    const hosts = ["evil.test", "localhost.evil.test", "localhost:1", "gateway.test"];
    expect(await Promise.all(hosts.map((host) => rawStatus({ host })))).toEqual([403, 403, 200, 200]);
    const hasIPv6 = Object.values(networkInterfaces())
      .flat()
      .some(({ address }) => address === "::1");
    expect(await rawStatus({}, hasIPv6 ? "::1" : "127.0.0.1")).toBe(200);
  });

  test("a page cannot stop the gateway with a request that needs no preflight", async () => {
    expect((await post({ method: "POST", headers: { origin: "http://localhost:3000" } }, "/api/stop")).status).toBe(
      415,
    );
  });

  test("an allowed origin gets CORS", async () => {
    const response = await fetch(gateway.url, { method: "OPTIONS", headers: { origin: "https://app.test" } });
    expect([response.status, response.headers.get("access-control-allow-origin")]).toEqual([204, "https://app.test"]);
  });

  test("Accept decides between JSON and a stream, and a trailing slash is the same route", async () => {
    for (const path of ["/mcp/", "/mcp/api/"]) {
      expect(
        (await post({ ...withHeaders(list, { accept: "application/json" }), redirect: "error" }, path)).status,
      ).toBe(200);
    }
    const streamed = await gateway.fetch("/mcp", withHeaders(list, { accept: "text/event-stream" }));
    expect(await messagesOf(eventsOf(streamed))).toMatchObject([
      { id: 1, result: { resultType: "complete", ttlMs: 0, cacheScope: "private" } },
    ]);
    expect(await post(list, "/mcp/nope")).toMatchObject({
      status: 404,
      error: { message: expect.stringContaining('"nope"') },
    });
  });

  test("only health and OAuth discovery answer without a token", async () => {
    const paths = [
      "/healthz",
      "/.well-known/oauth-protected-resource/mcp",
      "/register",
      "/api/status",
      "/mcp/nope",
      "/other",
    ];
    const responses = await Promise.all(paths.map((path) => fetch(gateway.origin + path)));
    expect(responses.map(({ status }) => status)).toEqual([200, 404, 404, 401, 401, 401]);
    expect((await Promise.all(responses.map((response) => response.json())))[0]).toEqual({ status: "ready" });
    expect((await fetch(`${gateway.origin}/register`, { method: "POST", body: "{}" })).status).toBe(404);
  });

  test("a worker's port refuses anything but its own secret", async () => {
    const { port } = await gateway.repo("api");
    for (const authorization of ["", `Bearer ${gateway.token}`, gateway.token]) {
      const body = JSON.stringify({ method: "tools/call", params: { name: "git_status", arguments: {} } });
      const response = await fetch(`http://127.0.0.1:${port}/`, { method: "POST", headers: { authorization }, body });
      expect([response.status, (await response.json()).error.code]).toEqual([401, -32600]);
    }
  });

  test("a worker keeps only a few connections that send nothing, and goes on serving", async () => {
    const client = await gateway.connect("modern");
    await client.text("git_status", { repo: "api" });
    const { port, pid } = await gateway.repo("api");
    const sockets = Array.from({ length: 100 }, () => connect(port, "127.0.0.1").on("error", () => {}));
    await until(() => sockets.filter((socket) => !socket.resume().destroyed).length <= 16);
    for (const socket of sockets) socket.destroy();
    expect(await client.text("git_status", { repo: "api" })).toContain("on branch");
    expect((await gateway.repo("api")).pid).toBe(pid);
  });

  test("past 256 running and 1,024 waiting calls to one server, only the extra call is refused", async () => {
    const slow = gate(box);
    const { send } = await openSession(gateway, "2025-03-26");
    const wait = (id) => request(id, "tools/call", { name: "probe__wait", arguments: { gate: slow.file } });
    const batches = Array.from({ length: 5 }, (_, batch) =>
      send(Array.from({ length: 256 }, (_, index) => wait(`${batch}-${index}`))),
    );
    await until(async () => (await gateway.repo("api")).inFlight === 1280);
    await slow.reached(256);
    expect((await post(callOf("git_status"))).status).toBe(200);
    expect(await post(callOf("probe__whoami"))).toMatchObject({
      status: 429,
      error: { message: expect.stringContaining("Nothing was run") },
    });
    expect((await post(list)).status).toBe(200);
    slow.open();
    const read = (response) =>
      response.headers.get("content-type").includes("json") ? response.json() : messagesOf(eventsOf(response));
    const answers = (await Promise.all(batches.map(async (batch) => read(await batch)))).flat();
    expect(answers.filter(({ result }) => result.content[0].text === "done")).toHaveLength(1280);
  });
});

test("a client that stops reading is cut off, while others are served", async () => {
  const box = sandbox();
  const gateway = await box.serve({
    auth: "none",
    repositories: { api: box.repo("api") },
    mcpServers: { probe: probe() },
    timeouts: { stalledWrite: 1 },
  });
  const { body, headers } = callOf("probe__big", { unit: "x", count: 30 * MEBIBYTE });
  const all = {
    ...headers,
    host: "localhost",
    "content-type": "application/json",
    "content-length": JSON.stringify(body).length,
  };
  const socket = connect(gateway.port, "127.0.0.1")
    .pause()
    .on("error", () => {});
  box.defer(() => socket.destroy());
  socket.write(
    `POST /mcp HTTP/1.1\r\n${Object.entries(all)
      .map(([name, value]) => `${name}: ${value}\r\n`)
      .join("")}\r\n${JSON.stringify(body)}`,
  );
  await expect.poll(() => gateway.log()).toContain("Cut off a client that stopped reading");
  await new Promise((resolve) => socket.resume().on("close", resolve));
  expect(socket.bytesRead).toBeLessThan(30 * MEBIBYTE);
  expect(await (await gateway.connect("modern")).text("probe__echo", { text: "next" })).toBe("next");
});
