import { poll } from "../time.mjs";

export const ASSERTIONS = {
  delivery: "every call ends in its own result, or in a clear error that a fault explains",
  once: "no call with side effects runs twice",
  draining: "reload, restart, upgrade and a graceful stop fail no running call",
  continuity: "no client has to initialise again, no tool leaves the list, and everything recovers unaided",
  patience: "starvation and suspension restart nothing",
  leftovers: "no process, port or descriptor is left over, and memory is flat",
  state: "no call runs on another agent's state, or silently on reset state, and only a fault takes state",
};

export const REPLACES_MASTER = [
  "stop-master",
  "kill-master",
  "crash-master",
  "planned-restart",
  "upgrade",
  "replace-node",
];
export const REPLACES_EVERY_WORKER = [...REPLACES_MASTER, "restart-all", "broken-upgrade"];

/** A run without any of these faults says nothing about the claim. */
export const TRIED_BY = {
  draining: [
    "edit-config",
    "reload",
    "restart-worker",
    "restart-all",
    "stop-master",
    "planned-restart",
    "upgrade",
    "broken-upgrade",
    "replace-node",
  ],
  patience: ["starve", "suspend"],
  state: [
    ...REPLACES_EVERY_WORKER,
    "kill-worker",
    "freeze-worker",
    "restart-worker",
    "kill-own-server",
    "forget-sessions",
  ],
};

/** Far beyond what a healthy gateway needs on a busy machine. It only ends a run that would otherwise hang. */
const PATIENCE_MS = 90_000;

export class Violation extends Error {
  constructor(assertion, message) {
    super(message);
    this.assertion = assertion;
  }
}

export async function eventually(assertion, what, look) {
  const value = await poll(PATIENCE_MS, look);
  if (!value) throw new Violation(assertion, `Waited ${PATIENCE_MS / 1000} s for ${what}`);
  return value;
}
