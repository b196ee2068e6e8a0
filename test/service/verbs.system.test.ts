import { existsSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { describe, expect, test } from "vitest";
import { freePort, holdPort, isAlive } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";
import { FILES, fakeServiceManager, jobFrom, PLATFORMS, SOCKET_UNIT } from "./support.js";

const BOTH = "repomux.socket repomux.service";
const DOMAIN = `gui/${userInfo().uid}`;
const JOB = `${DOMAIN}/repomux`;
const systemctl = (...calls) => calls.map((call) => `systemctl --user ${call}`);
const launchctl = (...calls) => calls.map((call) => `launchctl ${call}`);
const SYSTEMD_INSTALL = systemctl(
  "show-environment",
  "daemon-reload",
  `enable ${BOTH}`,
  `reset-failed ${BOTH}`,
  "restart repomux.service",
);

const expectedCalls = {
  systemd: () => ({
    install: SYSTEMD_INSTALL,
    upgrade: SYSTEMD_INSTALL,
    restart: systemctl(`reset-failed ${BOTH}`, "restart repomux.service"),
    stop: systemctl(`stop ${BOTH}`),
    start: systemctl(`reset-failed ${BOTH}`, `start ${BOTH}`),
    uninstall: systemctl(`disable --now ${BOTH}`, `reset-failed ${BOTH}`, "daemon-reload"),
  }),
  launchd: (file) => ({
    install: launchctl(`print ${DOMAIN}`, `enable ${JOB}`, `bootstrap ${DOMAIN} ${file}`),
    upgrade: launchctl(`print ${DOMAIN}`, `bootout ${JOB}`, `enable ${JOB}`, `bootstrap ${DOMAIN} ${file}`),
    // The keeper starts the next master, since launchctl would close the port.
    restart: [],
    stop: launchctl(`bootout ${JOB}`),
    start: launchctl(`print ${JOB}`, `bootstrap ${DOMAIN} ${file}`),
    uninstall: launchctl(`bootout ${JOB}`),
  }),
};

async function setUp(platform, config = {}) {
  const box = sandbox();
  const manager = fakeServiceManager(box);
  const port = await freePort();
  const writeConfig = (more) => box.writeConfig({ listen: { port }, repositories: { api: box.path("api") }, ...more });
  box.repo("api");
  writeConfig(config);
  const install = () => manager.cli(["service", "install", "--platform", platform]);
  return { box, manager, port, writeConfig, install, file: box.path(FILES[platform]) };
}

describe.each(PLATFORMS)("under %s", (platform) => {
  test("a service is installed, upgraded, restarted, stopped, started and uninstalled", async () => {
    const { box, manager, port, writeConfig, install, file } = await setUp(platform);
    const expected = expectedCalls[platform](file);
    const service = (verb) => manager.cli(["service", verb]);
    const pids = [];
    const expectNewGateway = async (running, calls) => {
      manager.takeCalls();
      const { code, stdout, stderr } = await running();
      expect(code, stderr).toBe(0);
      expect(manager.takeCalls()).toEqual(calls);
      const { pid, keeper } = JSON.parse(readFileSync(`${box.stateDir}/run.json`, "utf8"));
      expect(platform === "launchd" ? keeper.pid : pid).toBe(manager.pid());
      expect(stdout).toContain(`http://127.0.0.1:${port}/mcp (pid ${pid})`);
      expect(pids.filter(isAlive)).toEqual([]);
      pids.push(pid);
    };

    await expectNewGateway(install, expected.install);
    expect((await box.cli(["call", "git_log", "--repo", "api"])).stdout).toContain("Start api");
    expect(await service("status")).toMatchObject({ code: 0, stdout: expect.stringContaining("ready at") });
    expect((await service("start")).stdout).toContain("already runs");
    expect((await box.cli(["dashboard", "--print"])).stdout).toContain(`http://127.0.0.1:${port}/#code=`);
    const headers = { authorization: `Bearer ${(await box.cli(["token"])).stdout.trim()}` };
    const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`, { headers })).text();
    expect(metrics).toMatch(/^repomux_calls_total.*git_log.* 1$/m);

    writeConfig({ timeouts: { drain: 100 } });
    await expectNewGateway(install, expected.upgrade);
    expect(jobFrom[platform](readFileSync(file, "utf8")).stopSeconds).toBe(115);
    await expectNewGateway(() => service("restart"), expected.restart);

    expect((await service("stop")).code).toBe(0);
    expect(manager.takeCalls()).toEqual(expected.stop);
    expect([...pids, manager.pid()].filter(isAlive)).toEqual([]);
    expect((await service("stop")).code).toBe(0);
    expect(await service("status")).toMatchObject({ code: 1, stdout: expect.stringMatching(/not running.*Stopped/s) });
    await expectNewGateway(() => service("start"), expected.start);

    expect((await service("uninstall")).code).toBe(0);
    expect(manager.takeCalls()).toEqual(expected.uninstall);
    expect(pids.filter(isAlive)).toEqual([]);
    expect([file, box.path(SOCKET_UNIT), box.configFile].filter(existsSync)).toEqual([box.configFile]);
    expect(await service("uninstall")).toMatchObject({ code: 0, stdout: "No service is installed.\n" });
    expect(await service("start")).toMatchObject({ code: 1, stderr: expect.stringContaining("service install") });
  }, 180_000);

  test("a gateway that does not come up is a failure that shows its log", async () => {
    const { box, install } = await setUp(platform, { timeouts: { start: 1 } });
    // Written now, since a starved gateway may not get to say it within that second.
    box.write(
      platform === "systemd" ? "manager/journal" : `${box.stateDir}/logs/launchd.log`,
      "Cannot read credentials.json\n",
    );
    box.write(`${box.stateDir}/credentials.json`, "damaged");
    const { code, stderr } = await install();
    expect([code, stderr]).toEqual([1, expect.stringMatching(/not healthy after 1 s.*Cannot read credentials.json/s)]);
  });

  test("a manager that cannot be reached is quoted, and nothing is written", async () => {
    const { manager, install, file } = await setUp(platform);
    manager.failOnce(platform === "systemd" ? "show-environment" : "print", 1, "No medium found");
    expect(await install()).toMatchObject({ code: 1, stderr: expect.stringMatching(/Cannot reach.*No medium found/) });
    expect(existsSync(file)).toBe(false);
  });
});

test("install is refused for a broken config, a taken port or a gateway in the foreground", async () => {
  const { box, manager, port, writeConfig, install, file } = await setUp("systemd", { timeouts: { drain: "soon" } });
  expect(await install()).toMatchObject({ code: 2, stderr: expect.stringContaining("timeouts.drain") });
  writeConfig();
  const held = await holdPort(port);
  expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining(`Port ${port}`) });
  await held.release();
  await box.serve();
  expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining('Run "repomux stop" first') });
  expect([manager.takeCalls(), existsSync(file)]).toEqual([[], false]);
});

test("a restart moves the socket to a free port only, keeps it for a broken config, and a plain stop closes it", async () => {
  const { box, manager, port, writeConfig, install } = await setUp("systemd");
  const addresses = () => readFileSync(box.path(SOCKET_UNIT), "utf8").match(/(?<=^ListenStream=).*/gm);
  await install();
  expect(addresses()).toContain(`127.0.0.1:${port}`);

  const next = await freePort();
  writeConfig({ listen: { port: next } });
  const held = await holdPort(next);
  const working = manager.pid();
  expect(await manager.cli(["service", "restart"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Port ${next}`),
  });
  expect([isAlive(working), addresses()[0]]).toEqual([true, `127.0.0.1:${port}`]);
  await held.release();
  expect((await manager.cli(["service", "restart"])).stdout).toContain(`:${next}/mcp`);
  expect(manager.takeCalls()).toContain(`systemctl --user disable --now ${BOTH}`);

  box.write(box.configFile, "{");
  expect(await manager.cli(["service", "restart"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("last valid"),
  });
  expect((await manager.cli(["service", "status"])).stdout).toMatch(/runs the last valid config.*config.json:1/);
  expect(addresses().filter((address) => !address.endsWith(`:${next}`))).toEqual([]);

  manager.takeCalls();
  expect((await manager.cli(["stop"])).stdout).toContain("Stopped the gateway");
  expect(manager.takeCalls()).toEqual(systemctl(`stop ${BOTH}`));
});

test("a label that launchd has yet to release is tried again", async () => {
  const { manager, install } = await setUp("launchd");
  manager.failOnce("bootstrap", 5, "Bootstrap failed: 5: Input/output error");
  expect((await install()).code).toBe(0);
  expect(manager.takeCalls().filter((call) => call.includes("bootstrap"))).toHaveLength(2);
});
