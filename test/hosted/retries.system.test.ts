import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { freePort } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { linesOf, probe } from "../support/servers.js";
import { headers, startRemote } from "./support.js";

test("a failed server stays down through a new worker, and reload and restart try it and print the outcome", async () => {
  const box = sandbox();
  const [starts, broken] = [box.path("starts"), box.path("broken")];
  const gateway = await box.serve({
    repositories: { api: box.repo("api") },
    mcpServers: { db: probe({ starts, "fail-if": broken }) },
  });
  const db = () => gateway.server("api", "db");
  await (await gateway.connect("modern")).text("db__echo", { text: "fine so far" });
  box.write(broken, "");
  expect((await box.cli(["server", "restart", "db"])).code).toBe(1);

  for (const command of ["restart", "reload"]) {
    // The new worker has no cooldown to end, and knows nothing of the failure.
    const { pid, restarts } = await gateway.repo("api");
    process.kill(pid, "SIGKILL");
    await expect.poll(() => gateway.repo("api")).toMatchObject({ state: "ready", restarts: restarts + 1 });
    expect(await db()).toMatchObject({ state: "idle", error: expect.stringContaining("cannot open the database") });
    const startsBefore = linesOf(starts).length;
    expect(await box.cli([command])).toMatchObject({ code: 0, stderr: expect.stringContaining('Server "db"') });
    await expect.poll(db).toMatchObject({ state: "backoff" });
    expect(linesOf(starts).length).toBeGreaterThan(startsBefore);
  }

  rmSync(broken);
  expect((await box.cli(["restart"])).stdout).toContain(`Server "db" in ${box.path("api")} works again`);
  expect(await db()).toMatchObject({ error: null });
});

test("reload finds out whether a remote server that went away is back", async () => {
  const box = sandbox();
  const port = await freePort();
  const remote = await startRemote(box, "modern", port);
  const gateway = await box.serve({ mcpServers: { far: { url: `http://127.0.0.1:${port}/mcp`, headers } } });
  const client = await gateway.connect("modern");
  await client.error("far__die");
  await remote.exited;
  await client.error("far__echo", { text: "away" });
  expect((await gateway.reload()).problems).toEqual([expect.stringContaining('"far"')]);
  await startRemote(box, "modern", port);
  expect(await gateway.reload()).toMatchObject({ changes: ['Server "far" works again'], problems: [] });
});
