// Each line in the ledger names the state that its call ran on: one run of a stdio server, or one remote session.
// A call's `expects` is the state of its client's last result there, unless the client has since been told of a loss.
import { REMOTE_SERVER, STATEFUL_SERVERS } from "../layout.mjs";
import { REPLACES_EVERY_WORKER } from "./assertions.mjs";

const endsItsWorker = (call, { repo, server }) => call.repo === repo && !server;

/** Which faults may cost a call's agent its state. Any other loss is the gateway's own doing. */
const TAKES_STATE = {
  ...Object.fromEntries(REPLACES_EVERY_WORKER.map((name) => [name, () => true])),
  "kill-worker": endsItsWorker,
  "freeze-worker": endsItsWorker,
  "restart-worker": endsItsWorker,
  // A repository's `env` is part of its servers' environment.
  "edit-config": endsItsWorker,
  "kill-own-server": (call, { client }) => call.client === client && call.server !== REMOTE_SERVER,
  "forget-sessions": (call) => call.server === REMOTE_SERVER,
};

/** Returns a line of figures for each server. */
export function judgeStates(journal, runs) {
  return Object.keys(STATEFUL_SERVERS).map((server) => {
    const calls = [...journal.calls.values()].filter((call) => call.server === server);
    const owners = new Map();
    for (const call of calls) {
      const run = runs.get(call.id);
      if (run && !owners.has(run.state)) owners.set(run.state, call.client);
      const offence = offenceOf(call, run, owners, journal);
      if (offence) journal.violate("state", `${call.id} (${call.tool}) ${offence}`, call.from);
    }
    const kept = calls.filter(({ id, expects }) => expects && runs.get(id)?.state === expects).length;
    const refused = calls.filter(({ code }) => code === "state_lost").length;
    if (journal.isComplete && kept === 0) journal.violate("state", `No call to ${server} found its earlier state`);
    return `${server}: ${owners.size} states; ${kept} calls found theirs, and ${refused} were told that it was lost`;
  });
}

function offenceOf(call, run, owners, { incidents }) {
  if (run && owners.get(run.state) !== call.client) return `ran on the state of ${owners.get(run.state)}`;
  if (run && call.expects && run.state !== call.expects) return "ran on reset state, with no word of the loss";
  if (call.code !== "state_lost") return undefined;
  if (run) return "ran, but was told that its state was lost";
  const since = incidents.filter(({ from, until }) => from <= call.until && call.expectsSince <= until);
  if (!since.some((fault) => TAKES_STATE[fault.name]?.(call, fault)))
    return `lost its state to no fault: ${call.error}`;
  return undefined;
}
