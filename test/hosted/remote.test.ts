import { join } from "node:path";
import { expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { freePort, until } from "../support/processes.js";
import { ROOT, sandbox } from "../support/sandbox.js";

const headers = { Authorization: "Bearer right" };

async function startRemote(box, kind, port) {
  const remote = box.spawn(process.execPath, [join(ROOT, "test/fixtures/servers/remote.mjs"), kind, String(port)]);
  await until(() => remote.output.stdout.includes("listening"));
  return remote;
}

test.each(["legacy", "sse", "modern"])(
  "a remote %s server is found out, asks its questions, and is reconnected unaided",
  async (kind) => {
    const box = sandbox();
    const port = await freePort();
    const remote = await startRemote(box, kind, port);
    const gateway = await box.serve({ mcpServers: { far: { url: `http://127.0.0.1:${port}/mcp`, headers } } });
    const connect = (era) =>
      gateway.connect(era, { answers: { elicitation: () => ({ action: "accept", content: { name: era } }) } });
    const clients = await Promise.all(ERAS.map(connect));
    const expectEchoes = async () => {
      for (const client of clients) {
        await expect.poll(() => client.toolNames()).toContain("far__echo");
        expect(await client.text("far__echo", { text: "héllo " })).toBe("héllo ");
      }
    };
    await expectEchoes();
    // Only the oldest transport has no stream per request to tell two clients' questions apart.
    if (kind === "sse")
      for (const [index, client] of clients.entries()) expect(await client.text("far__ask")).toBe(ERAS[index]);
    else expect(await Promise.all(clients.map((client) => client.text("far__ask")))).toEqual(ERAS);
    expect(await gateway.status()).toMatchObject({ sharedServers: [{ name: "far", state: "ready", pid: null }] });

    expect(await clients[0].error("far__huge")).toContain("over the limit of 64 MiB");
    await expectEchoes();

    expect(await clients[0].error("far__die")).toContain("outcome of this call is unknown");
    await remote.exited;
    await startRemote(box, kind, port);
    await expectEchoes();
  },
);

test.each([
  ["legacy", "modern"],
  ["modern", "legacy"],
  ["legacy", "sse"],
  ["sse", "modern"],
])("a %s server that comes back as a %s one is reconnected unaided", async (before, after) => {
  const box = sandbox();
  const port = await freePort();
  const remote = await startRemote(box, before, port);
  const gateway = await box.serve({ mcpServers: { far: { url: `http://127.0.0.1:${port}/mcp`, headers } } });
  const client = await gateway.connect("modern");
  expect(await client.text("far__echo", { text: "before" })).toBe("before");
  remote.child.kill();
  await remote.exited;
  await startRemote(box, after, port);
  expect(await client.text("far__echo", { text: "after" })).toBe("after");
});

test.each(["legacy", "sse", "modern"])(
  "a token that a running %s server stops taking shows in the error, the status and the log, until it is taken again",
  async (kind) => {
    const box = sandbox();
    const port = await freePort();
    await startRemote(box, kind, port);
    const gateway = await box.serve({ mcpServers: { far: { url: `http://127.0.0.1:${port}/mcp`, headers } } });
    const client = await gateway.connect("legacy");
    const toggleExpiry = () => fetch(`http://127.0.0.1:${port}/toggle-expiry`);
    const errorInStatus = async () => (await gateway.status()).sharedServers[0].error;
    await client.text("far__echo", { text: "before" });

    await toggleExpiry();
    expect(await client.error("far__echo", { text: "during" })).toMatch(/HTTP 401: it refused.*Nothing was run/);
    await expect.poll(errorInStatus).toEqual(expect.stringContaining("HTTP 401"));
    expect((await box.cli(["status"])).stdout).toContain("HTTP 401");
    await expect.poll(() => gateway.log()).toContain("HTTP 401");

    await toggleExpiry();
    expect(await client.text("far__echo", { text: "after" })).toBe("after");
    await expect.poll(errorInStatus).toBeNull();
  },
);

test("a refusal or an absent server names its cause", async () => {
  const box = sandbox();
  const [port, closedPort] = [await freePort(), await freePort()];
  await startRemote(box, "legacy", port);
  const url = `http://127.0.0.1:${port}`;
  const gateway = await box.serve({
    mcpServers: {
      oauth: { url: `${url}/oauth` },
      oldOauth: { url: `${url}/oauth`, type: "sse" },
      wrong: { url, headers: { Authorization: "Bearer wrong-token" } },
      absent: { url: `http://127.0.0.1:${closedPort}/mcp?key=url-secret` },
    },
  });
  const client = await gateway.connect("legacy");
  const causes = {
    oauth: "HTTP 401: it needs an OAuth login, which repomux does not offer yet",
    oldOauth: "HTTP 401: it needs an OAuth login",
    wrong: 'HTTP 401: it refused the "Authorization" header',
    absent: `cannot be reached at http://127.0.0.1:${closedPort}: connect ECONNREFUSED`,
  };
  for (const [name, cause] of Object.entries(causes)) {
    expect(await client.error(`${name}__echo`)).toContain(cause);
    expect((await gateway.status()).sharedServers).toContainEqual(
      expect.objectContaining({ name, error: expect.stringContaining(cause) }),
    );
  }
  await expect.poll(() => gateway.log()).toContain(causes.oauth);
  expect(gateway.log()).not.toMatch(/wrong-token|url-secret/);
});
