import { expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { isAlive, until } from "../support/processes.js";
import { openSession, request } from "../support/raw.js";
import { sandbox } from "../support/sandbox.js";
import { gate, probe } from "../support/servers.js";

test("an agent whose stream closes for good loses its instance, and one that reconnects keeps it", async () => {
  const gateway = await sandbox().serve({ mcpServers: { own: probe({}, { scope: "session" }) } });
  const visit = async (era, agent) => {
    const client = await gateway.connect(era, { agent });
    await client.listen();
    return { client, pid: JSON.parse(await client.text("own__whoami")).pid };
  };
  const returning = await visit("modern", "returning");
  await returning.client.sdk.close();
  await visit("modern", "returning");

  const leaving = await Promise.all(ERAS.map((era) => visit(era, era === "modern" ? "leaving" : undefined)));
  for (const { client } of leaving) await client.sdk.close();
  // A notification that is sent as a client exits may arrive after its stream has closed.
  const session = await openSession(gateway);
  const stream = new AbortController();
  await session.send(undefined, { headers: { accept: "text/event-stream" }, signal: stream.signal });
  const { result } = await (await session.send(request(1, "tools/call", { name: "own__whoami" }))).json();
  const pids = [...leaving.map(({ pid }) => pid), JSON.parse(result.content[0].text).pid];
  stream.abort();
  await until(async () => /^repomux_client_streams 1$/m.test(await (await gateway.fetch("/metrics")).text()));
  await session.send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 1 } });
  await until(() => !pids.some(isAlive));
  expect(isAlive(returning.pid)).toBe(true);
});

test("a call outlasts the loss of its agent's stream, and the agent keeps its instance", async () => {
  const box = sandbox();
  const gateway = await box.serve({ repositories: { api: box.repo("api") }, mcpServers: { own: probe() } });
  const [calling, leaving] = await Promise.all(["a", "b"].map((agent) => gateway.connect("modern", { agent })));
  const streams = [await calling.listen(), await leaving.listen()];
  const pidOf = async (agent) => JSON.parse(await agent.text("own__whoami")).pid;
  const pids = [await pidOf(calling), await pidOf(leaving)];
  const held = gate(box);
  const running = calling.text("own__wait", { gate: held.file });
  await held.reached();
  for (const stream of streams) await stream.close();
  await until(() => !isAlive(pids[1]));
  held.open();
  await running;
  expect(await pidOf(calling)).toBe(pids[0]);
});
