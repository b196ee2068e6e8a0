import { LRUCache } from "lru-cache";
import type { LastAgent } from "../../builtins/overlaps.js";
import { MAIN_PROFILE } from "../context/access.js";

interface Caller {
  checkout?: string;
  profile: string;
  client: string;
  agent?: string;
}

const MAX_CHECKOUTS = 500;

/** The agent that made the latest call in each of the checkouts that were used last. */
export class LastCallers {
  private readonly byCheckout = new LRUCache<string, { profile: string; agent: LastAgent }>({ max: MAX_CHECKOUTS });

  record({ checkout, profile, client, agent: id }: Caller): void {
    if (checkout) this.byCheckout.set(checkout, { profile, agent: { client, id, lastCallAt: Date.now() } });
  }

  /** The main token sees every agent, and a profile only its own. */
  seenBy(viewer: string): Record<string, LastAgent> {
    const seen = [...this.byCheckout].filter(([, { profile }]) => viewer === MAIN_PROFILE || profile === viewer);
    return Object.fromEntries(seen.map(([checkout, { agent }]) => [checkout, agent]));
  }
}
