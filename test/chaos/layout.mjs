// What is served. The rig builds it, the clients call it, and the plan picks its targets from it.
export const REPOS = ["alpha", "bravo", "charlie", "delta", "echo"];
/** Never a target, so that its worker lives long enough to show a leak. */
export const SPARED_REPO = "echo";
export const REPO_WITH_PINNED_PORT = "delta";
/** Stands for the worker of the shared servers where a repository is expected. */
export const SHARED = "shared";

/**
 * `callSeconds` is its `timeouts.call`. One is shorter than a long suspension, which must not use it up.
 * The others ask questions, and the time that a starved client takes to answer counts against them.
 */
export const SERVERS = {
  stubborn: { era: "legacy", scope: "checkout", isStubborn: true, callSeconds: 15 },
  polite: { era: "modern", scope: "checkout", callSeconds: 25 },
  common: { era: "modern", scope: "shared", callSeconds: 25 },
};

export const OWN_SERVER = "own";
export const REMOTE_SERVER = "remote";

/** These have no `scope`, so each agent has a process of the one and a session at the other. */
export const STATEFUL_SERVERS = {
  [OWN_SERVER]: { era: "legacy", callSeconds: 25 },
  [REMOTE_SERVER]: { callSeconds: 25 },
};
export const ALL_SERVERS = { ...SERVERS, ...STATEFUL_SERVERS };

/** The first clients of each crowd keep state. So many cover both eras with each way to name a repository. */
export const STATEFUL_CLIENTS = 8;

/** In seconds. No call takes more than 1.5, so every call is shorter than the drain. */
export const TIMEOUTS = { drain: 20, stalledWrite: 10 };

/** The gateway's hard limit, which one fault uses up. */
export const MAX_DESCRIPTORS = 1500;

/** The gateway writes a comment to each stream this often. */
export const KEEPALIVE_MS = 15_000;

/** Twenty clients in three processes, since only a process can be killed or frozen. */
export const CROWDS = { steady: 16, vanishing: 2, freezing: 2 };

/** Those that run whichever clients there are. */
export function serversOf(repo) {
  return Object.keys(SERVERS).filter((name) => (SERVERS[name].scope === "shared") === (repo === SHARED));
}
