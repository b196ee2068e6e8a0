import { expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { freePort } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { headers, startRemote } from "./support.js";

test.each(["legacy", "sse", "modern"])(
  "a remote %s server is found out, asks its questions, and is reconnected unaided",
  async (kind) => {
    const box = sandbox();
    const port = await freePort();
    const remote = await startRemote(box, kind, port);
    const gateway = await box.serve({
      mcpServers: { far: { url: `http://127.0.0.1:${port}/mcp`, headers, scope: "shared" } },
    });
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
