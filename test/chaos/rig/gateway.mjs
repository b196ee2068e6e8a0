import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { eventually, Violation } from "../judge/assertions.mjs";
import { SHARED } from "../layout.mjs";

/** The gateway under test, driven as a user would: by its command line and its status. */
export class Gateway {
  constructor(site) {
    this.site = site;
    this.output = openSync(join(site.home, "serve.log"), "a");
  }

  get pid() {
    return this.child.pid;
  }

  async start() {
    const { cli, env, home } = this.site;
    this.child = spawn(process.execPath, [cli, "serve"], {
      cwd: home,
      env,
      stdio: ["ignore", this.output, this.output],
    });
    this.exited = once(this.child, "exit").then(([code, signal]) => signal ?? code);
    await eventually("continuity", "the gateway to start", () => this.status().catch(() => {}));
  }

  /** A command that must succeed. */
  command(...args) {
    const { cli, env } = this.site;
    return new Promise((resolve, reject) => {
      execFile(process.execPath, [cli, ...args], { env, timeout: 90_000 }, (error, stdout, stderr) => {
        if (error) reject(new Violation("draining", `"repomux ${args.join(" ")}" failed: ${stdout}${stderr}`));
        else resolve();
      });
    });
  }

  async status() {
    const { origin, token } = this.site;
    const options = { headers: { authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(60_000) };
    return (await fetch(`${origin}/api/status`, options)).json();
  }

  /** The status of each worker, the shared one too, with that of its servers. */
  async workers() {
    const { repos, sharedWorker, sharedServers } = await this.status();
    return [...repos, { ...sharedWorker, name: SHARED, servers: sharedServers }];
  }

  /** Of a worker, or of one of its servers. Waits until it is ready, and is not the process `other`. */
  readyPid({ repo, server }, other = undefined) {
    return eventually("continuity", `${server ?? "the worker"} of ${repo} to be ready`, async () => {
      const worker = (await this.workers()).find(({ name }) => name === repo);
      const { state, pid } = (server ? worker.servers.find(({ name }) => name === server) : worker) ?? {};
      return state === "ready" && pid !== other && pid;
    });
  }

  timesLogged(text) {
    return readFileSync(this.site.logFile, "utf8").split(text).length - 1;
  }
}
