import { describe, expect, test } from "vitest";
import { ERAS, textOf } from "../support/clients.js";
import { until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { gate, linesOf } from "../support/servers.js";
import { handshake, rawRelay, sdkOnRelay, toolCall } from "./relay.js";
import { serve, serveElsewhere } from "./support.js";

const URI = "probe://cwd";

describe.each(ERAS)("a %s client", (era) => {
  test("keeps its calls and subscriptions across a restart on a new port", async () => {
    const box = sandbox();
    const first = await serve(box);
    const client = await sdkOnRelay(box, era, { cwd: box.path("api") });
    await client.listen(URI);
    const [running, duringDrain] = [gate(box), gate(box)];
    duringDrain.open();
    const calls = [client.text("p__wait", { gate: running.file, label: "running" })];
    await running.reached();

    const stopped = first.stop();
    await until(async () => (await first.fetch("/healthz")).status === 503);
    calls.push(client.text("p__wait", { gate: duringDrain.file, label: "during the drain" }));
    // Lists are still answered, and this one follows the call on the same pipe.
    await client.sdk.listTools();
    running.open();
    await stopped;
    calls.push(client.text("p__echo", { text: "while down" }));
    const changes = client.count("tools/list_changed");
    await serveElsewhere(box, first);

    expect(await Promise.all(calls)).toEqual(["running", "during the drain", "while down"]);
    expect(linesOf(`${duringDrain.file}.reached`)).toHaveLength(1);
    await expect.poll(() => client.count("tools/list_changed")).toBeGreaterThan(changes);
    await expect.poll(() => client.text("p__touch", { uri: URI })).toBe("true");
    const updates = client.count("resources/updated");
    await client.text("p__touch", { uri: URI });
    await expect.poll(() => client.count("resources/updated")).toBeGreaterThan(updates);
    expect(client.errors).toEqual([]);
  });

  test("never repeats a call whose own error claims that nothing was run", async () => {
    const box = sandbox();
    const gateway = await serve(box);
    const [client, held] = [await sdkOnRelay(box, era, { cwd: box.path("api") }), gate(box)];
    const result = {
      content: [{ type: "text", text: "The deployment failed. Nothing was run." }],
      isError: true,
      _meta: { "repomux/error": { code: "gateway_stopping", ran: "no" } },
    };
    const call = client.text("p__wait", { gate: held.file, result });
    await held.reached();
    const stopped = gateway.stop();
    await until(async () => (await gateway.fetch("/healthz")).status === 503);
    held.open();
    await stopped;
    await serveElsewhere(box, gateway);

    expect(await call).toBe("The deployment failed. Nothing was run.");
    expect(linesOf(`${held.file}.reached`)).toHaveLength(1);
  });
});

test("holds the handshake for a gateway that starts later, and drops a held call that is cancelled", async () => {
  const box = sandbox();
  const [relay, withdrawn] = [rawRelay(box), gate(box)];
  relay.send(...handshake(), toolCall(1, "p__wait", { gate: withdrawn.file }), { id: 2, method: "ping" });
  relay.send(
    { method: "notifications/cancelled", params: { requestId: 1 } },
    toolCall(3, "p__echo", { repo: "api", text: "late" }),
  );
  await relay.answer(2);
  await until(() => relay.output.stderr.includes("Waiting for a gateway"));
  // Time in which the relay is suspended does not count towards its hold, so the gateway may take as long as it needs.
  relay.child.kill("SIGSTOP");
  await serve(box);
  relay.child.kill("SIGCONT");
  expect(textOf((await relay.answer(3)).result)).toBe("late");
  expect([linesOf(`${withdrawn.file}.reached`), relay.messages().filter(({ id }) => id === 1)]).toEqual([[], []]);
});
