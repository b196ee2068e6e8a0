import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";

const AS_SERVICE = { env: { REPOMUX_SERVICE: "systemd" } };
const namesIn = async (gateway) => (await gateway.status()).repos.map(({ name }) => name);

test("a service that starts on a broken config runs the last one that it applied, until the file is mended", async () => {
  const box = sandbox();
  const [api, web] = [box.repo("api"), box.repo("web")];
  const first = await box.serve({ repositories: { api } }, AS_SERVICE);
  box.writeConfig({ repositories: { api, web } });
  await first.reload();
  box.write(box.configFile, '{\n  "repositories": {');
  await first.reload();
  await first.stop();

  const gateway = await box.serve(undefined, AS_SERVICE);
  expect(await (await gateway.connect("legacy")).text("git_log", { repo: "web" })).toContain("Start web");
  const { stdout } = await box.cli(["status"]);
  expect(stdout).toContain(`${box.configFile}:2:`);
  expect(stdout).toContain("runs the last valid config");

  box.writeConfig({ repositories: { web } });
  await expect.poll(() => namesIn(gateway)).toEqual(["web"]);
  expect((await gateway.status()).config.error).toBeNull();
});

test("a config that has gone is not taken for an empty one", async () => {
  const box = sandbox();
  await (await box.serve({ repositories: { api: box.repo("api") } }, AS_SERVICE)).stop();
  rmSync(box.configFile);
  const gateway = await box.serve(undefined, AS_SERVICE);
  await gateway.reload();
  expect(await namesIn(gateway)).toEqual(["api"]);
  expect((await gateway.status()).config.error).toContain("no longer exists");
});

test("a damaged secrets file costs only its damaged line, and no secret is copied", async () => {
  const box = sandbox();
  const secrets = "REPOMUX_TOKEN=the-chosen-token\nDB_PASSWORD=correct-horse\n";
  const file = box.write("elsewhere/secrets", secrets, 0o600);
  const mcpServers = { probe: probe({}, { env: { DB_PASSWORD: "${DB_PASSWORD}" } }) };
  await (await box.serve({ envFile: file, repositories: { api: box.repo("api") }, mcpServers }, AS_SERVICE)).stop();
  const kept = join(box.stateDir, "last-valid-config.json");
  expect(readFileSync(kept, "utf8")).not.toMatch(/the-chosen-token|correct-horse/);
  expect(statSync(kept).mode & 0o777).toBe(0o600);

  box.write(file, `half a line\n${secrets}`);
  await box.serve(undefined, AS_SERVICE);
  expect((await box.cli(["status"])).stdout).toContain(`${file}:1: expected NAME=value`);
  box.write(box.configFile, "{");
  const { stdout } = await box.cli(["call", "probe__whoami"], { cwd: box.path("api") });
  expect(JSON.parse(stdout).env.DB_PASSWORD).toBe("correct-horse");
});

test("with nothing to fall back on, and in the foreground, a broken config is exit 2", async () => {
  const box = sandbox();
  await (await box.serve({}, AS_SERVICE)).stop();
  const other = box.write("other.json", "{");
  box.write(box.configFile, "{");
  expect(await box.cli(["serve"])).toMatchObject({ code: 2, stderr: expect.stringContaining("config.json:1:") });
  expect(await box.cli(["serve", "--config", other], AS_SERVICE)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("other.json:1:"),
  });
});
