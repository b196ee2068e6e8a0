import { expect, test } from "vitest";
import { isAlive, until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { gate, probe } from "../support/servers.js";

test("editing a busy server lets its call finish, keeps its tools listed, and leaves other processes alone", async () => {
  const box = sandbox();
  const slow = gate(box);
  const config = (edited) => ({ repositories: { api: box.path("api") }, mcpServers: { edited, other: probe() } });
  box.repo("api");
  const gateway = await box.serve(config(probe({}, { scope: "checkout", env: { EDITION: "1" } })));
  const client = await gateway.connect("legacy");
  const whoami = async (name) => JSON.parse(await client.text(`${name}__whoami`));
  const [edited, other, worker] = [await whoami("edited"), await whoami("other"), (await gateway.repo("api")).pid];
  const call = client.text("edited__wait", { gate: slow.file });
  await slow.reached();

  box.writeConfig(config(probe({ "start-after": box.path("go") }, { scope: "checkout", env: { EDITION: "2" } })));
  await expect.poll(() => gateway.server("api", "edited")).toMatchObject({ state: "starting" });
  expect(await client.toolNames()).toContain("edited__wait");
  box.write("go", "");
  expect((await whoami("edited")).env.EDITION).toBe("2");
  slow.open();
  expect(await call).toBe("done");
  await until(() => !isAlive(edited.pid));
  expect([(await whoami("other")).pid, (await gateway.repo("api")).pid]).toEqual([other.pid, worker]);
});

test("a subscription comes back with its repository", async () => {
  const box = sandbox();
  const config = { repositories: { api: box.repo("api") }, mcpServers: { probe: probe({}, { scope: "checkout" }) } };
  const gateway = await box.serve(config);
  const client = await gateway.connect("legacy");
  await client.text("probe__whoami");
  await client.listen(["probe://cwd"]);
  for (const saved of [{}, config]) {
    box.writeConfig(saved);
    await gateway.reload();
  }
  await until(async () => (await client.text("probe__touch", { uri: "probe://cwd" })) === "true");
  await expect
    .poll(() => client.notifications.map(({ method }) => method))
    .toContain("notifications/resources/updated");
});
