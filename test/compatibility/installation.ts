// One user's machine, the same when a release is recorded and when the recording is tested.
import { createHash } from "node:crypto";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import MemoryAdapter from "oidc-provider/lib/adapters/memory_adapter.js";
import { StandIn } from "../github/stand-in/server.js";
import { startProtectedServer } from "../oauth/protected-server.js";
import { startProvider } from "../oauth/provider.js";
import { fakeServiceManager } from "../service/support.js";
import { RunningGateway } from "../support/gateway.js";
import { freePort } from "../support/processes.js";
import { ROOT, Sandbox } from "../support/sandbox.js";
import { PROBE_SERVER } from "../support/servers.js";

/** The built checkout whose command is run. */
export const PACKAGE = realpathSync(process.env.REPOMUX_PACKAGE ?? ROOT);
const COMMAND = join(PACKAGE, "dist/src/cli/main.js");

export const GITHUB_TOKEN = "dummy-github-token";
export const JOB_ID = 7001;
const COMMENT_ID = "7002";
export const REPLY = { repo: "api", comment_id: `42-t${COMMENT_ID}`, body: "Fixed." };
export const AS_SERVICE = { env: { REPOMUX_SERVICE: "systemd" } };
/** The `Repomux-Session` of an agent that works in `api`. */
export const AGENT = "window-1";

const digest = (text, length) => createHash("sha256").update(text).digest("hex").slice(0, length);

export class Installation extends Sandbox {
  github = new StandIn([GITHUB_TOKEN]);
  /** The clients, grants and tokens that the OAuth provider knows. */
  providerRecords = new Map();

  /** Makes all that repomux does not write: two repositories, servers to host, GitHub and the service managers. */
  async prepare() {
    this.port = await freePort();
    this.manager = fakeServiceManager(this);
    this.write("servers/probe.mjs", readFileSync(PROBE_SERVER));
    this.repo("web");
    const api = this.repo("api", { "total.ts": "export function roundTotal(cents: number) {\n  return cents;\n}\n" });
    this.git(api, "remote", "add", "origin", "https://127.0.0.1/acme/api.git");
    this.git(api, "checkout", "-b", "cents");
    await this.#startGitHub(this.git(api, "rev-parse", "HEAD"));
    this.provider = await startProvider(this, { adapter: (model) => new MemoryAdapter(model, this.providerRecords) });
    this.issues = await startProtectedServer(this, this.provider);
    return this;
  }

  async #startGitHub(sha) {
    await this.github.start();
    this.defer(() => this.github.stop());
    const project = this.github.addRepo("acme/api");
    this.job = project.addRun(sha, "CI").addJob("types", "failure");
    this.job.rest.id = JOB_ID;
    this.pull = project.addPull(42, "cents", sha);
    this.thread = this.pull.addThread("total.ts", 2, [["reviewer", "This does not round."]]);
    const url = `${this.pull.fields.url}#discussion_r${COMMENT_ID}`;
    Object.assign(this.thread.comments[0], { fullDatabaseId: COMMENT_ID, url });
  }

  /** What differs between machines and runs. A value comes before any other that it contains. */
  get placeholders() {
    const projectUrl = `${this.github.origin}/api/v3/acme/api`;
    return {
      PATH: this.manager.PATH,
      HOME: this.home,
      PACKAGE,
      NODE: process.execPath,
      GITHUB: this.github.origin,
      PROVIDER: this.provider.issuer,
      ISSUES: this.issues.origin,
      // Digests of a port or a path, made as the releases made them. Today's code must arrive at the same.
      PROJECT_DIGEST: digest(projectUrl, 16),
      LOGIN_DIGEST: digest(JSON.stringify(["issues", this.issues.url, null, null]), 32),
      INSTANCE_DIGEST: digest(JSON.stringify(["api", "browser", this.path("api"), digest(AGENT, 16)]), 16),
      PORT: String(this.port),
    };
  }

  cli(args, { env = {} } = {}) {
    const { child, exited } = this.#run(args, env);
    child.stdin.end();
    return exited;
  }

  serve({ env = {} } = {}) {
    return RunningGateway.start(this, this.#run(["serve"], env));
  }

  #run(args, env) {
    return this.spawn(process.execPath, [COMMAND, ...args], { env: { PATH: this.manager.PATH, ...env } });
  }

  /** The stdout of a command that must succeed. */
  async output(...args) {
    const { code, stdout, stderr } = await this.cli(args);
    if (code !== 0) throw new Error(`repomux ${args.join(" ")} exited ${code}:\n${stdout}${stderr}`);
    return stdout;
  }
}
