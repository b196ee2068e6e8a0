import { DAMAGES } from "./faults/config.mjs";
import { KEEPALIVE_MS, REPOS, SHARED, SPARED_REPO, STATEFUL_CLIENTS, serversOf } from "./layout.mjs";
import { seeded } from "./random.mjs";

export const AUDIT = "audit";

const TARGETS = [...REPOS.filter((repo) => repo !== SPARED_REPO), SHARED];
const MASTER_FAULTS = [
  "stop-master",
  "restart-all",
  "crash-master",
  "planned-restart",
  "upgrade",
  "broken-upgrade",
  "replace-node",
];
const HOG_FAULTS = [
  "clog-server",
  "large-requests",
  "flood-notifications",
  "many-repos",
  "mistype-command",
  "short-sessions",
  "exhaust-descriptors",
];
const MINUTES_PER_DECK = 2;
const STORM_MS = 35_000;
/** Longer than the heartbeats' 20 s, and than the shortest deadline for a call. */
const OUTLASTING_MS = 22_000;

/**
 * The rounds of a run, from its seed and length alone. A round is a list of faults, each with its start in `at`.
 * The first part replaces the master again and again. The second keeps one, so that a leak can add up between audits.
 */
export function plan(seed, minutes) {
  const random = seeded(seed);
  const masterRounds = (withWorkers) =>
    [{ name: "kill-master", withWorkers }, ...MASTER_FAULTS.map((name) => ({ name }))].map((fault) => [fault]);
  // These come first, so that the master whose memory is audited is a later one.
  const hogRounds = HOG_FAULTS.map((name) => [{ name }]);
  const slowRound = (name) => [{ name, ms: random.between(OUTLASTING_MS, OUTLASTING_MS + 10_000) }];
  if (minutes < MINUTES_PER_DECK) {
    const slow = [[{ name: "starve", ms: 3000 }], [{ name: "suspend", ms: OUTLASTING_MS }]];
    const first = [...random.shuffle(masterRounds(random.chance(0.5))), ...slow];
    return [...hogRounds, ...first, AUDIT, storm(random, true), AUDIT];
  }
  const deck = (isFirst) => [storm(random, isFirst), slowRound("starve"), slowRound("suspend")];
  const decks = Math.max(2, Math.round(minutes / MINUTES_PER_DECK));
  const early = Math.max(1, Math.floor(decks * 0.4));
  return [
    ...hogRounds,
    ...times(early, (index) => random.shuffle([...masterRounds(index % 2 === 1), ...deck(index === 0)])),
    AUDIT,
    ...times(decks - early, () => [...random.shuffle(deck(false)), AUDIT]),
  ];
}

/**
 * Faults that overlap. In the first storm nothing else hits what is frozen, so that only the gateway's watchdogs
 * can end it. No process dies three times between reloads, which would rightly earn it a cooldown.
 */
function storm(random, isFirst) {
  const [frozenWorker, frozenServer, ...rest] = random.shuffle(TARGETS);
  const targets = isFirst ? rest : TARGETS;
  const repos = targets.filter((repo) => repo !== SHARED);
  const serverOf = (repo) => ({ repo, server: random.pick(serversOf(repo)) });
  const distinct = (count) => random.shuffle(targets).slice(0, count);
  const statefulClients = times(STATEFUL_CLIENTS, (index) =>
    repos.includes(REPOS[index % REPOS.length]) ? index : [],
  );
  const moment = () => random.between(500, 2500);
  const scattered = [
    ...distinct(2).map((repo) => ({ name: "kill-worker", repo })),
    ...distinct(3).map((repo) => ({ name: "kill-server", ...serverOf(repo) })),
    ...times(2, () => [
      { name: "pause-worker", repo: random.pick(targets), ms: moment() },
      { name: "pause-server", ...serverOf(random.pick(targets)), ms: moment() },
      { name: "restart-worker", repo: random.pick(repos) },
      { name: "vanish" },
    ]),
    { name: "kill-own-server", index: random.pick(statefulClients) },
    { name: "forget-sessions" },
    { name: "edit-config", repo: random.pick(repos) },
    { name: "edit-config", ...serverOf(random.pick(targets)) },
    { name: "break-config", damage: random.pick(Object.keys(DAMAGES)), ms: moment() },
    // The first clients of a crowd name the repository in each call.
    { name: "stop-reading", index: random.between(0, 3), ...serverOf(SPARED_REPO) },
  ];
  return [
    { name: "reload" },
    { name: "freeze-clients", ms: 3 * KEEPALIVE_MS + 1000 },
    { name: "freeze-worker", repo: frozenWorker, at: random.between(2000, 12_000) },
    { name: "freeze-server", ...serverOf(frozenServer), at: random.between(2000, 5000) },
    ...scattered.map((fault) => ({ ...fault, at: random.between(2000, STORM_MS) })),
  ];
}

function times(count, make) {
  return Array.from({ length: count }, (_, index) => make(index)).flat();
}
