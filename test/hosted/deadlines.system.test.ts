// These wait out deadlines that no config key shortens, side by side.
import { test } from "vitest";
import { ERAS } from "../support/clients.js";
import { isAlive, until } from "../support/processes.js";
import { modernRequest } from "../support/raw.js";
import { sandbox } from "../support/sandbox.js";
import { gate, probe } from "../support/servers.js";

const serve = (box, mcpServers) => box.serve({ repositories: { api: box.repo("api") }, mcpServers });

test.concurrent("a call to a server that never finishes starting says so before the client gives up", async ({
  expect,
  onTestFinished,
}) => {
  const box = sandbox(onTestFinished);
  const gateway = await serve(box, { stuck: probe({ "start-after": box.path("never") }) });
  const errors = ERAS.map(async (era) => (await gateway.connect(era)).error("stuck__echo"));
  for (const error of await Promise.all(errors)) expect(error).toMatch(/"stuck".* is still starting.*Nothing was run/);
});

test.concurrent("a question that a 2026 client walked away from gives way to another client's call", async ({
  expect,
  onTestFinished,
}) => {
  const box = sandbox(onTestFinished);
  const gateway = await serve(box, { probe: probe({}, { scope: "checkout", concurrency: 1 }) });
  const question = {
    method: "elicitation/create",
    params: { message: "Sure?", requestedSchema: { type: "object", properties: {} } },
  };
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

test.concurrent("a call past its timeout is cancelled, and a server that then stays silent is replaced", async ({
  expect,
  onTestFinished,
}) => {
  const box = sandbox(onTestFinished);
  const slow = gate(box);
  const gateway = await serve(box, {
    slow: probe({}, { scope: "checkout", timeouts: { call: 2 } }),
    frozen: probe({}, { scope: "checkout", timeouts: { call: 2 } }),
  });
  const client = await gateway.connect("modern");
  await expect.poll(async () => (await gateway.repo("api")).servers.map(({ state }) => state)).toContain("ready");
  for (const name of ["slow", "frozen"]) await until(async () => !(await client.call(`${name}__whoami`)).isError);
  const [healthy, frozen] = (await gateway.repo("api")).servers;
  expect(await client.error("slow__wait", { gate: slow.file })).toContain("did not answer within 2 s (timeouts.call)");
  await slow.cancelled();
  process.kill(frozen.pid, "SIGSTOP");
  await client.error("frozen__whoami");
  await until(() => !isAlive(frozen.pid));
  await until(async () => !(await client.call("frozen__whoami")).isError);
  expect(await gateway.server("api", "slow")).toMatchObject({ pid: healthy.pid, restarts: 0 });
});
