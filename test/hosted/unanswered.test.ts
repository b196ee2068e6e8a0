import { expect, test } from "vitest";
import { until } from "../support/processes.js";
import { modernRequest } from "../support/raw.js";
import { sandbox } from "../support/sandbox.js";
import { gate, probe } from "../support/servers.js";

const question = {
  method: "elicitation/create",
  params: { message: "Sure?", requestedSchema: { type: "object", properties: {} } },
};
const serve = (box) =>
  box.serve({ repositories: { api: box.repo("api") }, mcpServers: { probe: probe({}, { concurrency: 1 }) } });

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

test("a question that a 2026 client walked away from gives way to another client's call", async () => {
  const box = sandbox();
  const gateway = await serve(box);
  const meta = { "io.modelcontextprotocol/clientCapabilities": { elicitation: {} } };
  const params = { name: "probe__ask", arguments: { questions: { question } } };
  const ask = async (more) =>
    (await (await gateway.fetch("/mcp", modernRequest("tools/call", { ...params, ...more }, { meta }))).json()).result;
  const { requestState } = await ask();
  expect((await gateway.repo("api")).inFlight).toBe(1);
  expect(await (await gateway.connect("legacy")).text("probe__echo", { text: "my turn" }, { timeout: 80_000 })).toBe(
    "my turn",
  );
  expect(await ask({ requestState })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("went unanswered") }],
  });
});
