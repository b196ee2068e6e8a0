import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { freePort, holdPort, until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { gate, linesOf } from "../support/servers.js";
import { handshake, MODERN_META, rawRelay, sdkOnRelay, toolCall } from "./relay.js";
import { configOf, serve, serveElsewhere } from "./support.js";

describe.each(ERAS)("a %s client", (era) => {
  test("is told at once of a call that a killed gateway may have run, which is not repeated", async () => {
    const box = sandbox();
    const first = await serve(box);
    const [client, held] = [await sdkOnRelay(box, era, { cwd: box.path("api") }), gate(box)];
    const plain = client.text("p__wait", { gate: held.file });
    const streamed = client.text("p__wait", { gate: held.file }, { onprogress() {} });
    await held.reached(2);
    await first.stop("SIGKILL");
    for (const text of await Promise.all([plain, streamed])) expect(text).toContain("outcome of this call is unknown");

    // With a new token and signing key, too.
    rmSync(join(box.stateDir, "credentials.json"));
    await serveElsewhere(box, first);
    expect(await client.text("p__echo", { text: "back" })).toBe("back");
    expect(linesOf(`${held.file}.reached`)).toHaveLength(2);
  });

  test("loses no call and doubles none while it calls all through a restart", async () => {
    const box = sandbox();
    const first = await serve(box);
    const [client, counted] = [await sdkOnRelay(box, era, { cwd: box.path("api") }), gate(box)];
    counted.open();
    const answers = [];
    let goal = Number.POSITIVE_INFINITY;
    const keepCalling = async () => {
      while (answers.length < goal) answers.push(await client.text("p__wait", { gate: counted.file }));
    };
    const callers = Array.from({ length: 8 }, keepCalling);
    await counted.reached(50);
    await first.stop();
    await box.serve();
    goal = answers.length + 50;
    await Promise.all(callers);
    expect(new Set(answers)).toEqual(new Set(["done"]));
    expect(linesOf(`${counted.file}.reached`)).toHaveLength(answers.length);
  });
});

test("does not call the port of a gateway that has just died, which may be another program's now", async () => {
  const box = sandbox();
  const first = await serve(box, { listen: { port: await freePort() } });
  const client = await sdkOnRelay(box, "modern", { cwd: box.path("api") });
  await client.text("p__echo", { text: "warm" });
  await first.stop("SIGKILL");
  box.defer((await holdPort(first.port)).release);
  const call = client.text("p__echo", { text: "back" });
  await box.serve(configOf(box));
  expect(await call).toBe("back");
});

test("withdraws the question of a call whose gateway is killed, and keeps the log level", async () => {
  const box = sandbox();
  const first = await serve(box);
  const relay = rawRelay(box, { cwd: box.path("api") });
  relay.send(...handshake(), { id: 1, method: "logging/setLevel", params: { level: "debug" } });
  await relay.answer(1);
  const params = { message: "Name?", requestedSchema: { type: "object", properties: {} } };
  relay.send(toolCall(2, "p__ask", { questions: { name: { method: "elicitation/create", params } } }));
  const question = await until(() => relay.messages().find(({ method }) => method === "elicitation/create"));
  await first.stop("SIGKILL");
  await relay.answer(2);
  expect(relay.messages().find(({ method }) => method === "notifications/cancelled").params.requestId).toBe(
    question.id,
  );

  await box.serve();
  relay.send(toolCall(3, "p__log"));
  await relay.answer(3);
  expect(relay.output.stdout).toContain("debug line");
});

test("gives up on a client that has stopped reading", async () => {
  const box = sandbox();
  // Short for the relay alone: the gateway would cut off a relay that is merely slow.
  await serve(box, { timeouts: { stalledWrite: "${STALLED_WRITE:-120}" } });
  const relay = rawRelay(box, { cwd: box.path("api"), env: { STALLED_WRITE: "1" } });
  relay.child.stdout.pause();
  relay.send(toolCall(1, "p__big", { unit: "x", count: 2_000_000 }, MODERN_META));
  await once(relay.child, "exit");
  expect(await relay.exited).toMatchObject({ code: 1, stderr: expect.stringContaining("stopped reading") });
});
