import { expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { gate, linesOf, probe } from "../support/servers.js";

const question = {
  method: "elicitation/create",
  params: { message: "Sure?", requestedSchema: { type: "object", properties: {} } },
};
const serve = (box) =>
  box.serve({
    repositories: { api: box.repo("api") },
    mcpServers: { probe: probe({}, { scope: "checkout", concurrency: 1 }) },
  });

test("a call does not wait for an answer that its server has given up on, or has died without", async () => {
  const box = sandbox();
  const gateway = await serve(box);
  let asked = 0;
  const client = await gateway.connect("legacy", { answers: { elicitation: () => new Promise(() => asked++) } });
  const slow = gate(box);
  const givenUp = client.text("probe__ask_until", { question, gate: slow.file });
  await until(() => asked === 1);
  slow.open();
  expect(await givenUp).toBe("done");

  const killed = client.error("probe__ask_until", { question, gate: gate(box).file });
  await until(() => asked === 2);
  process.kill((await gateway.server("api", "probe")).pid, "SIGKILL");
  expect(await killed).toContain("was killed by SIGKILL");
});

const ACCEPT = { action: "accept", content: {} };

test("a call that ends while its answer waits for a frozen worker is still cancelled at the server", async () => {
  const box = sandbox();
  const mcpServers = { probe: probe({}, { timeouts: { call: 8 } }) };
  const gateway = await box.serve({ repositories: { api: box.repo("api") }, mcpServers });
  const signalWorker = async (signal) => process.kill((await gateway.repo("api")).pid, signal);
  const elicitation = () => signalWorker("SIGSTOP").then(() => ACCEPT);
  const client = await gateway.connect("legacy", { answers: { elicitation } });
  const slow = gate(box);
  expect(await client.error("probe__ask_until", { question, gate: slow.file })).toContain("did not answer within 8 s");
  await signalWorker("SIGCONT");
  await slow.cancelled();
});

test.each(ERAS)("a cancelled call's late question does not reach another %s client", async (era) => {
  const box = sandbox();
  const gateway = await serve(box);
  const asked = [];
  const connect = () =>
    gateway.connect(era, { answers: { elicitation: ({ message }) => asked.push(message) && ACCEPT } });
  const [first, second] = [await connect(), await connect()];
  const [late, slow, stop] = [gate(box), gate(box), new AbortController()];
  const cancelled = first.call("probe__ask_after", { question, gate: late.file }, { signal: stop.signal });
  await late.reached();
  stop.abort();
  await expect(cancelled).rejects.toThrow();

  const running = second.text("probe__wait", { gate: slow.file });
  await slow.reached();
  late.open();
  await expect.poll(() => linesOf(`${late.file}.answer`).join()).toContain("a cancelled call may still be running");
  slow.open();
  expect([await running, asked]).toEqual(["done", []]);
  // The server has now answered the cancelled call, so a new question can only be the next call's.
  expect(JSON.parse(await second.text("probe__ask", { questions: { question } }))).toEqual({ question: ACCEPT });
  expect((await gateway.server("api", "probe")).pid).toBe(Number(linesOf(`${late.file}.reached`)[0]));
});

test("a call that is cancelled at its question leaves the next client's question alone", async () => {
  const box = sandbox();
  const gateway = await serve(box);
  const stop = new AbortController();
  const first = await gateway.connect("legacy", { answers: { elicitation: () => new Promise(() => stop.abort()) } });
  const second = await gateway.connect("legacy", { answers: { elicitation: () => ACCEPT } });
  await expect(first.call("probe__ask", { questions: { question } }, { signal: stop.signal })).rejects.toThrow();
  expect(JSON.parse(await second.text("probe__ask", { questions: { question } }))).toEqual({ question: ACCEPT });
});
