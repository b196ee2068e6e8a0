import { describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { freePort, isAlive, until } from "../support/processes.js";
import { eventsOf, messagesOf, modernRequest, openSession } from "../support/raw.js";
import { sandbox } from "../support/sandbox.js";
import { gate, linesOf, probe, slowGitEnv } from "../support/servers.js";

const isDraining = async (gateway) => (await fetch(`${gateway.origin}/healthz`)).status === 503;

async function onFixedPorts(box, extra = {}) {
  const repositories = { api: { path: box.repo("api"), port: await freePort(), eager: true } };
  return { listen: { port: await freePort() }, repositories, ...extra };
}

async function expectCleanEnd(box, gateway, children, config) {
  expect((await gateway.exited).code).toBe(0);
  expect(children.filter(isAlive)).toEqual([]);
  const next = await box.serve();
  expect(await (await next.connect("modern")).text("git_diff")).toContain("No changes");
  expect([next.port, (await next.repo("api")).port]).toEqual([config.listen.port, config.repositories.api.port]);
  expect((await next.status()).lastCrash).toBeNull();
}

describe.each(ERAS)("with a %s client", (era) => {
  test("SIGTERM lets a slow call finish, refuses new ones, and exits as soon as it has", async () => {
    const box = sandbox();
    const slow = gate(box);
    // A gateway that sat out this drain would outlast the test.
    const config = await onFixedPorts(box, { timeouts: { drain: 3600 } });
    const gateway = await box.serve(config, { env: slowGitEnv(box, slow) });
    const client = await gateway.connect(era);
    const call = client.text("git_log");
    await slow.reached();
    const children = gateway.children();

    gateway.child.kill("SIGTERM");
    await until(() => isDraining(gateway));
    expect(await (await fetch(`${gateway.origin}/healthz`)).json()).toEqual({ status: "draining" });
    expect(await client.error("git_diff")).toMatch(/gateway is stopping.*Nothing was run/);
    expect(await (await gateway.connect(era)).toolNames()).toContain("git_log");
    expect(await gateway.status()).toMatchObject({ state: "draining", repos: [{ state: "draining", inFlight: 1 }] });

    slow.open();
    expect(await call).toContain("Start api");
    await gateway.exited;
    const steps = [...gateway.log().matchAll(/"ms":\d+,"msg":"Shutdown step (\d), ([^:"]+)/g)].map((match) => match[2]);
    expect(steps).toEqual(["announce", "drain", "stop servers", "end streams", "kill and verify"]);
    expect(gateway.log()).toMatch(/1 of 1 workers acknowledged[\s\S]*0 groups killed, (\d) of \1 ports free/);
    await expectCleanEnd(box, gateway, children, config);
  });

  test("a frozen worker's caller gets an error, and the worker is killed at the deadline", async () => {
    const box = sandbox();
    const slow = gate(box);
    const config = await onFixedPorts(box, { timeouts: { drain: 1 } });
    const gateway = await box.serve(config, { env: slowGitEnv(box, slow) });
    const call = (await gateway.connect(era)).error("git_log");
    await slow.reached();
    const { pid } = await gateway.repo("api");
    process.kill(pid, "SIGSTOP");

    gateway.child.kill("SIGTERM");
    expect(await call).toContain("The gateway stopped before this call had finished");
    await gateway.exited;
    expect(gateway.log()).toContain("was killed at the drain deadline");
    await expectCleanEnd(box, gateway, [pid, Number(linesOf(`${slow.file}.reached`)[0])], config);
  });

  test.each(["SIGTERM", "SIGKILL"])(
    "it keeps working, without reconnecting, after %s and a new start",
    async (signal) => {
      const box = sandbox();
      const first = await box.serve(await onFixedPorts(box));
      const client = await first.connect(era);
      await client.text("git_status");
      const { sessionId } = client.transport;
      const children = first.children();
      await first.stop(signal);
      await until(() => !children.some(isAlive));
      await box.serve();
      expect(await client.text("git_status")).toContain("on branch main");
      expect(client.transport.sessionId).toBe(sessionId);
    },
  );

  test("a question that is open when the drain starts can still be answered", async () => {
    const box = sandbox();
    const gateway = await box.serve({ repositories: { api: box.repo("api") }, mcpServers: { probe: probe() } });
    const elicitation = async () => {
      gateway.child.kill("SIGTERM");
      await until(() => isDraining(gateway));
      return { action: "decline" };
    };
    const client = await gateway.connect(era, { answers: { elicitation } });
    const params = { message: "Sure?", requestedSchema: { type: "object", properties: {} } };
    const answer = await client.text("probe__ask", { questions: { sure: { method: "elicitation/create", params } } });
    expect(JSON.parse(answer)).toEqual({ sure: { action: "decline" } });
    expect((await gateway.exited).code).toBe(0);
  });
});

test("a second signal skips the drain, and the call still gets an error", async () => {
  const box = sandbox();
  const slow = gate(box);
  const config = await onFixedPorts(box, {
    timeouts: { drain: 3600 },
    mcpServers: { probe: probe({ stubborn: true }) },
  });
  const gateway = await box.serve(config);
  const call = (await gateway.connect("legacy")).error("probe__wait", { gate: slow.file });
  await slow.reached();
  const children = gateway.children();
  gateway.child.kill("SIGINT");
  await until(() => isDraining(gateway));
  gateway.child.kill("SIGINT");
  expect(await call).toContain("outcome of this call is unknown");
  await expectCleanEnd(box, gateway, children, config);
});

test("an older stream is warned, a listen gets its completion, and both end after the calls", async () => {
  const box = sandbox();
  const gateway = await box.serve({ repositories: { api: box.repo("api") } });
  const older = eventsOf(await (await openSession(gateway)).send(undefined));
  const listen = modernRequest("subscriptions/listen", { notifications: { toolsListChanged: true } }, { id: "L" });
  const newer = eventsOf(await gateway.fetch("/mcp", listen));
  expect((await older.next()).value.retry).toBe("15000");
  expect((await newer.next()).value.message.method).toBe("notifications/subscriptions/acknowledged");

  expect(await box.cli(["stop"])).toMatchObject({ code: 0, stdout: `Stopped the gateway (pid ${gateway.pid}).\n` });
  expect(await messagesOf(older)).toMatchObject([{ method: "notifications/message", params: { level: "warning" } }]);
  const completion = { resultType: "complete", _meta: { "io.modelcontextprotocol/subscriptionId": "L" } };
  expect(await messagesOf(newer)).toMatchObject([{ id: "L", result: completion }]);
  expect((await gateway.exited).code).toBe(0);
});
