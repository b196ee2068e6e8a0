import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { until } from "../support/processes.js";
import { eventsOf, messagesOf, openSession, request } from "../support/raw.js";
import { sandbox, sharedSandbox } from "../support/sandbox.js";
import { gate, probe } from "../support/servers.js";

const waitAt = (id, { file }) =>
  request(id, "tools/call", { name: "probe__wait", arguments: { gate: file }, _meta: { progressToken: "p" } });
const serveProbe = (box) =>
  box.serve({ repositories: { api: box.repo("api") }, mcpServers: { probe: probe({ era: "modern" }) } });

describe("sessions of older clients", () => {
  const box = sharedSandbox();
  let gateway;
  beforeAll(async () => {
    gateway = await serveProbe(box);
  });

  test.each([
    ["2025-03-26", "2025-03-26"],
    ["2025-06-18", "2025-06-18"],
    ["2025-11-25", "2025-11-25"],
    ["2031-01-01", "2025-11-25"],
  ])("asking for %s gives %s", async (asked, given) => {
    const { id, result, send } = await openSession(gateway, asked);
    expect(result).toMatchObject({
      protocolVersion: given,
      instructions: expect.stringContaining("working directory"),
    });
    expect(id).toMatch(/^[!-~]{32,511}$/);
    const response = await send(request(1, "tools/call", { name: "probe__echo", arguments: { text: "hi" } }));
    expect(await response.json()).toEqual({
      jsonrpc: "2.0",
      id: 1,
      result: { content: [{ type: "text", text: "hi" }] },
    });
  });

  test("a forged or ended id is a 404, an error within a session is a 200, and initialize ignores a stale id", async () => {
    const { id, send } = await openSession(gateway);
    expect(await (await send(request(1, "nope"))).json()).toMatchObject({ error: { code: -32601 } });
    expect((await send(request(1, "nope"))).status).toBe(200);
    expect((await send(request(1, "ping"), { headers: { "mcp-protocol-version": "1999-01-01" } })).status).toBe(400);
    for (const forged of ["x", id.replace("2025-11-25", "2025-03-26"), `${id}A`]) {
      const response = await send(request(1, "ping"), { headers: { "mcp-session-id": forged } });
      expect([response.status, (await response.json()).error.message]).toEqual([
        404,
        expect.stringContaining("initialize"),
      ]);
    }
    expect((await send(undefined, { method: "DELETE" })).status).toBe(200);
    expect((await send(request(1, "ping"))).status).toBe(404);
    expect((await send(request(1, "initialize", { protocolVersion: "2025-06-18" }))).status).toBe(200);
  });

  test("batches work in 2025-03-26 only", async () => {
    const initialized = { jsonrpc: "2.0", method: "notifications/initialized" };
    const batch = [
      request(1, "ping"),
      initialized,
      request("two", "tools/call", { name: "git_log" }),
      request(3, "nope"),
    ];
    const { send } = await openSession(gateway, "2025-03-26");
    expect(await (await send(batch)).json()).toMatchObject([
      { id: 1, result: {} },
      { id: "two", result: { content: [{ text: expect.stringContaining("Start api") }] } },
      { id: 3, error: { code: -32601 } },
    ]);
    expect((await send([initialized])).status).toBe(202);
    expect((await (await openSession(gateway, "2025-06-18")).send(batch)).status).toBe(400);
  });

  test("a disconnect does not cancel a call, and the client can come back for its result", async () => {
    const slow = gate(box);
    const { send } = await openSession(gateway);
    const events = eventsOf(await send(waitAt(7, slow)));
    const { id } = (await events.next()).value;
    await events.return();
    const resumed = await send(undefined, { headers: { "last-event-id": id } });
    slow.open();
    expect((await messagesOf(eventsOf(resumed))).at(-1)).toMatchObject({
      id: 7,
      result: { content: [{ text: "done" }] },
    });
  });

  test("a cancelled call ends its stream without a response", async () => {
    const slow = gate(box);
    const { send } = await openSession(gateway);
    const events = eventsOf(await send(waitAt(7, slow)));
    await send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 7 } });
    await slow.cancelled();
    expect((await messagesOf(events)).map(({ method }) => method)).toEqual(["notifications/progress"]);
  });
});

test("after a crash, a resumed call is told that its outcome is unknown, and a stream is told to list again", async () => {
  const box = sandbox();
  const first = await serveProbe(box);
  const { send } = await openSession(first);
  const { id } = (await eventsOf(await send(waitAt("mine", gate(box)))).next()).value;
  await first.stop("SIGKILL");
  const second = await box.serve();
  const resumed = await send(undefined, { headers: { "last-event-id": id } }, second);
  expect(await messagesOf(eventsOf(resumed))).toMatchObject([
    { id: "mine", error: { message: expect.stringContaining("unknown") } },
  ]);
  const stream = eventsOf(await send(undefined, {}, second));
  await stream.next();
  expect((await stream.next()).value.message.method).toBe("notifications/tools/list_changed");
  await stream.return();
});

test("a session keeps its subscriptions and log level across a restart, and is told what it may have missed", async () => {
  const box = sandbox();
  const first = await box.serve({ mcpServers: { probe: { ...probe({ era: "legacy" }), scope: "shared" } } });
  const { send } = await openSession(first);
  const [kept, dropped] = ["probe://kept", "probe://dropped"];
  for (const uri of [dropped, kept]) await send(request(1, "resources/subscribe", { uri }));
  await send(request(2, "resources/unsubscribe", { uri: dropped }));
  await send(request(3, "logging/setLevel", { level: "debug" }));
  await until(() => readFileSync(join(box.stateDir, "sessions.json"), "utf8").includes("debug"));
  await first.stop("SIGKILL");

  const second = await box.serve();
  const call = async (name, args) =>
    (await send(request(4, "tools/call", { name, arguments: args }), {}, second)).text();
  const stream = eventsOf(await send(undefined, {}, second));
  const nextUpdate = async () => {
    const { message } = (await stream.next()).value;
    return message?.method === "notifications/resources/updated" ? message.params.uri : nextUpdate();
  };
  expect(await nextUpdate()).toBe(kept);
  expect(await call("probe__touch", { uri: dropped })).toContain('"text":"false"');
  await call("probe__touch", { uri: kept });
  expect(await nextUpdate()).toBe(kept);
  expect(await call("probe__log")).toContain("debug line");
  await stream.return();
});
