import { expect, test } from "vitest";
import { freePort } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { headers, refusalOf, STATE_LOST, sharedHost, startRemote } from "./support.js";

const host = sharedHost();

test.each([
  ["legacy", "modern"],
  ["modern", "legacy"],
  ["legacy", "sse"],
  ["sse", "modern"],
])("a %s server that comes back as a %s one is reconnected unaided", async (before, after) => {
  const box = sandbox();
  const port = await freePort();
  const remote = await startRemote(box, before, port);
  const { gateway } = await host({ far: { url: `http://127.0.0.1:${port}/mcp`, headers } });
  const client = await gateway.connect("modern", { agent: `${before} to ${after}` });
  expect(await client.text("far__echo", { text: "before" })).toBe("before");
  remote.child.kill();
  await remote.exited;
  await startRemote(box, after, port);
  if (before !== "modern") expect(await refusalOf(client.call("far__echo"))).toMatchObject(STATE_LOST);
  expect(await client.text("far__echo", { text: "after" })).toBe("after");
});

test.each(["legacy", "sse", "modern"])(
  "a token that a running %s server stops taking shows in the error, the status and the log, until it is taken again",
  async (kind) => {
    const box = sandbox();
    const port = await freePort();
    await startRemote(box, kind, port);
    const { gateway, newLog } = await host({ far: { url: `http://127.0.0.1:${port}/mcp`, headers, scope: "shared" } });
    const client = await gateway.connect("legacy");
    const toggleExpiry = () => fetch(`http://127.0.0.1:${port}/toggle-expiry`);
    const errorInStatus = async () => (await gateway.status()).sharedServers[0].error;
    await client.text("far__echo", { text: "before" });

    await toggleExpiry();
    expect(await client.error("far__echo", { text: "during" })).toMatch(/HTTP 401: it refused.*Nothing was run/);
    await expect.poll(errorInStatus).toEqual(expect.stringContaining("HTTP 401"));
    expect((await gateway.box.cli(["status"])).stdout).toContain("HTTP 401");
    await expect.poll(newLog).toContain("HTTP 401");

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
    oauth: "HTTP 401: it needs an OAuth login",
    oldOauth: 'HTTP 401: it needs an OAuth login. Run "repomux login oldOauth".',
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
