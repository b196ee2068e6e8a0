import { eventually } from "../judge/assertions.mjs";
import { Journal } from "../judge/journal.mjs";
import { CROWDS, STATEFUL_SERVERS } from "../layout.mjs";
import { Crowd } from "./crowd.mjs";
import { Gateway } from "./gateway.mjs";
import { Site } from "./site.mjs";
import { Tree } from "./tree.mjs";

/** Everything that a fault can act on. */
export class Rig {
  site = new Site();
  journal = new Journal();
  tree = new Tree(this.site);
  gateway = new Gateway(this.site);
  burners = new Set();
  #turns = new Map();

  constructor(seed) {
    const crowds = Object.keys(CROWDS).map((kind) => [kind, new Crowd(kind, this.site, this.journal, seed)]);
    this.crowds = Object.fromEntries(crowds);
  }

  async start() {
    await this.gateway.start();
    await Promise.all(Object.values(this.crowds).map((crowd) => crowd.start()));
  }

  pauseClients(isPaused) {
    return this.#tellCrowds("pause", { isPaused });
  }

  /** No agent makes new state during `act`. All other calls go on. */
  async withoutStatefulCalls(act) {
    await this.#tellCrowds("pauseState", { isPaused: true });
    const haveEnded = () => ![...this.journal.waiting].some(({ server }) => server in STATEFUL_SERVERS);
    await eventually("delivery", "the calls that keep state to end", haveEnded);
    await act();
    await this.#tellCrowds("pauseState", { isPaused: false });
  }

  #tellCrowds(type, details) {
    return Promise.all(Object.values(this.crowds).map((crowd) => crowd.tell(type, details)));
  }

  /** Faults that use the same thing, such as the config file, take turns. */
  inTurn(thing, act) {
    const turn = Promise.resolve(this.#turns.get(thing)).then(act);
    this.#turns.set(thing, turn);
    return turn;
  }

  /** Synchronous, so that it also works on the way out of the process. */
  killEverything() {
    for (const child of [...Object.values(this.crowds).map((crowd) => crowd.child), this.site.remote, ...this.burners])
      child?.kill("SIGKILL");
    this.tree.signalAll("SIGSTOP");
    this.tree.signalAll("SIGKILL");
  }
}
