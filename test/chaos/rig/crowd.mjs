import { fork } from "node:child_process";
import { once } from "node:events";
import { CROWDS } from "../layout.mjs";
import { program } from "./site.mjs";

/** The SDKs' default. */
const TIMEOUT_MS = 60_000;
/** A client's timers run on while it is frozen, and would blame the gateway. */
export const TIMEOUT_WHEN_FREEZING_MS = 150_000;

/** One process of clients. What they report goes to the journal. */
export class Crowd {
  #generation = 0;
  #onDone = [];

  constructor(kind, site, journal, seed) {
    Object.assign(this, { kind, site, journal, seed });
  }

  async start() {
    const { kind, site, journal, seed } = this;
    this.name = `${kind}${++this.#generation}`;
    const settings = {
      name: this.name,
      size: CROWDS[kind],
      seed,
      url: `${site.origin}/mcp`,
      token: site.token,
      folder: site.home,
      timeout: kind === "freezing" ? TIMEOUT_WHEN_FREEZING_MS : TIMEOUT_MS,
      // A call whose question is left unanswered is not shorter than the drain.
      mayAsk: kind === "steady",
    };
    this.child = fork(program("crowd.mjs"), { env: { CROWD: JSON.stringify(settings) } });
    this.exited = once(this.child, "close");
    this.child.on("message", (event) => (event.type === "done" ? this.#onDone.shift()() : journal.hear(event)));
    await this.#done();
  }

  /** Resolves once the order has been carried out, and so after all that was reported before it. */
  tell(type, details = {}) {
    this.child.send({ type, ...details }, () => {});
    return this.#done();
  }

  #done() {
    return new Promise((resolve, reject) => {
      this.#onDone.push(resolve);
      const explain = ([code, signal]) => new Error(`The ${this.kind} clients ended with ${signal ?? `code ${code}`}.`);
      this.exited.then((exit) => reject(explain(exit)), reject);
    });
  }

  /** Its calls that have not ended. */
  get waiting() {
    return [...this.journal.waiting].filter(({ client }) => client.startsWith(`${this.name}-`));
  }
}
