import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";

test("SDK 1.x, which resumes even after an error response, is told that nothing follows", async () => {
  const box = sandbox();
  const gateway = await box.serve({});
  const statuses = [];
  const watchedFetch = async (url, init) => {
    const headers = new Headers(init.headers);
    // Without a standing stream the client never hears our long retry interval.
    if (init.method === "GET" && !headers.has("last-event-id")) return new Response(null, { status: 405 });
    headers.set("accept", "text/event-stream");
    headers.set("authorization", `Bearer ${gateway.token}`);
    const response = await fetch(url, { ...init, headers });
    if (init.method === "GET") statuses.push(response.status);
    return response;
  };
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(gateway.url), { fetch: watchedFetch }));
  box.defer(() => client.close());

  await expect(client.getPrompt({ name: "missing" })).rejects.toThrow("Unknown prompt");
  // It would take any stream for a standing one, and reopen it for ever.
  await expect.poll(() => statuses).toHaveLength(1);
  expect(statuses).toEqual([204]);
});
