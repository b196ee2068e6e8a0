import type { Access } from "../context/access.js";

/** Whom a list is for. A server's offer may differ by checkout, and an agent's own instance may change its own. */
export interface Viewer extends Access {
  /** See `agentKeyOf`. */
  readonly agent?: string;
  /** The repository that the agent works in, if that is known. */
  readonly repo?: string;
  /** Its checkout, unless that is the configured one. */
  readonly worktree?: string;
}
