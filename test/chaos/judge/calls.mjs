import { readFileSync } from "node:fs";
import { STATEFUL_SERVERS } from "../layout.mjs";
import { REPLACES_MASTER, TRIED_BY } from "./assertions.mjs";
import { EXCUSES, faultsNeededToFail } from "./excuses.mjs";

/** Holds every call against the faults and the ledger. Returns how many ended in each way. */
export function judgeCalls(journal, runs) {
  const counts = {};
  for (const call of journal.calls.values()) {
    const run = runs.get(call.id);
    const violate = (assertion, text) =>
      journal.violate(assertion, `${call.id} (${call.tool} in ${call.repo ?? "any"}) ${text}`, call.until ?? call.from);
    if (call.server && call.outcome === "result" && !run) violate("once", "has a result, but is not in the ledger");
    // Its caller would run it again.
    if (run && call.error?.includes("Nothing was run")) violate("once", `ran, but was told: ${call.error}`);
    const ending = endingOf(call, run, journal, violate);
    counts[ending] = (counts[ending] ?? 0) + 1;
  }
  for (const stream of journal.endedStreams) {
    if (!incidentsDuring(stream, journal).some(({ name }) => REPLACES_MASTER.includes(name)))
      journal.violate("continuity", `The gateway ended the stream of ${stream.client}`, stream.from);
  }
  return counts;
}

function endingOf(call, run, journal, violate) {
  const { outcome, error } = call;
  if (["result", "cancelled", "vanished"].includes(outcome)) return outcome;
  // The claim on state judges these.
  if (call.code === "state_lost" && call.server in STATEFUL_SERVERS) return "refused for lost state";
  if (!outcome) {
    // After a run that was cut short, there was no wait for them.
    if (journal.isComplete) violate("delivery", "never ended");
    return "unfinished";
  }
  const incidents = incidentsDuring(call, journal);
  const causes = incidents.filter((fault) => EXCUSES[fault.name]?.(call, run, fault));
  const cause = causes.find((fault) => causes.length >= faultsNeededToFail(call, fault));
  if (cause) return `failed by ${cause.name}`;
  const names = [...new Set(incidents.map(({ name }) => name))];
  const seconds = ((call.until - call.from) / 1000).toFixed(1);
  violate(assertionFor(names), `failed after ${seconds} s, during ${names.join(", ") || "no fault"}: ${error}`);
  return "unexplained";
}

function assertionFor(faults) {
  if (faults.some((name) => TRIED_BY.patience.includes(name))) return "patience";
  return faults.some((name) => TRIED_BY.draining.includes(name)) ? "draining" : "delivery";
}

function incidentsDuring({ from, until }, { incidents }) {
  return incidents.filter((incident) => incident.from <= until && from <= incident.until);
}

/** Its lines, by call. */
export function readLedger(journal, file) {
  const runs = new Map();
  for (const line of readFileSync(file, "utf8").split("\n").filter(Boolean)) {
    const run = JSON.parse(line);
    if (runs.has(run.id)) journal.violate("once", `${run.id} ran in pid ${runs.get(run.id).pid} and in pid ${run.pid}`);
    runs.set(run.id, run);
  }
  return runs;
}
