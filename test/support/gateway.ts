import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "./clients.js";
import { isAlive, until } from "./processes.js";

/** A `repomux serve` process. */
export class RunningGateway {
  static async start(box, started) {
    const { child, output, exited } = started;
    let address;
    await until(() => {
      address = /at (http:\S+)\/mcp/.exec(output.stdout)?.[1];
      return address || child.exitCode !== null;
    });
    if (!address) throw new Error(`The gateway did not start:\n${(await exited).stderr}`);
    const gateway = new RunningGateway(box, started, address);
    box.defer(() => gateway.#dispose());
    return gateway;
  }

  constructor(box, { child, output, exited }, origin) {
    Object.assign(this, { box, child, output, exited, origin, pid: child.pid, url: `${origin}/mcp` });
    this.port = Number(new URL(origin).port);
    this.token = JSON.parse(readFileSync(join(box.stateDir, "credentials.json"), "utf8")).token;
  }

  /** An official client of the "legacy" or "modern" era. See `connect` for the options. */
  connect(era, options = {}) {
    return connect(this, era, options);
  }

  /** With the token. A `body` makes it a POST, and is sent as JSON unless it is a string. */
  fetch(path, { body = undefined, headers = {}, ...init } = {}) {
    return fetch(this.origin + path, {
      method: body === undefined ? "GET" : "POST",
      headers: {
        authorization: `Bearer ${this.token}`,
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: typeof body === "object" ? JSON.stringify(body) : body,
      ...init,
    });
  }

  async status() {
    return (await this.fetch("/api/status")).json();
  }

  async repo(name) {
    return (await this.status()).repos.find((repo) => repo.name === name);
  }

  async server(repo, name) {
    return (await this.repo(repo)).servers.find((server) => server.name === name);
  }

  async reload() {
    return (await this.fetch("/api/reload", { body: {} })).json();
  }

  /** The current log file. Lines reach it a moment after they are logged, so poll it. */
  log() {
    try {
      return readFileSync(join(this.box.stateDir, "logs/repomux.log"), "utf8");
    } catch {
      return "";
    }
  }

  /** The pids of every worker and hosted server, from the run record. */
  children() {
    try {
      return JSON.parse(readFileSync(join(this.box.stateDir, "run.json"), "utf8")).groups.map(({ pid }) => pid);
    } catch {
      return [];
    }
  }

  stop(signal = "SIGTERM") {
    this.child.kill(signal);
    return this.exited;
  }

  /** Two signals, which skip the drain. */
  async #dispose() {
    const children = this.children();
    for (const signal of ["SIGCONT", "SIGTERM", "SIGINT"]) this.child.kill(signal);
    await this.exited;
    await until(() => !children.some(isAlive));
  }
}
