import { plural } from "../../../../src/util/wording.js";
import { type Check, OUTCOMES, type Outcome, worstFirst } from "../model/builds.js";
import { joinPresent, oneLine } from "../text.js";
import type { Checks } from "./read-checks.js";

const MAX_OTHER_RUNS = 8;
/** A commit's verdict, by its worst outcome. */
const VERDICTS: Record<Outcome, string> = {
  failed: "FAILING",
  cancelled: "FAILING",
  blocked: "BLOCKED",
  pending: "PENDING",
  warning: "PASSING",
  passed: "PASSING",
  skipped: "SKIPPED",
};

/** The checks in one line. */
export function verdictOf({ checks, warnings }: Checks): string {
  const count = (outcome: Outcome) => checks.filter((check) => check.outcome === outcome).length;
  const caveat = warnings.length > 0 ? ", as far as the token can see" : "";
  if (checks.length === 0) return `Checks: none reported for this commit${caveat}.`;
  const worst = OUTCOMES.find(count) ?? "skipped";
  const counts = OUTCOMES.map(
    (outcome) => count(outcome) > 0 && plural(count(outcome), outcome, outcome === "warning" ? "warnings" : outcome),
  );
  return `Checks: ${VERDICTS[worst]} (${joinPresent(counts)})${caveat}.`;
}

/** A check's name and state, with the ids or URL that lead to its details. */
export function describeCheck({ name, state, outcome, jobId, runId, url }: Check): string {
  if (outcome === "passed" || outcome === "skipped") return `${state}: ${name}${jobId ? ` (job_id ${jobId})` : ""}`;
  const pointers = joinPresent([
    jobId !== undefined && `job_id ${jobId}`,
    runId !== undefined && `run_id ${runId}`,
    url && oneLine(url, 300),
  ]);
  return `${state}: ${name}${pointers && ` (${pointers})`}`;
}

/** Names the runs at the commit that do not count, the worst first. */
export function describeOtherRuns({ otherRuns }: Checks): string | undefined {
  if (otherRuns.length === 0) return undefined;
  const rows = otherRuns
    .toSorted(worstFirst)
    .slice(0, MAX_OTHER_RUNS)
    .map((run) => {
      const trigger = run.trigger === "push" ? `push to ${oneLine(run.ref ?? "", 60)}` : oneLine(run.event);
      return `${run.state}: ${oneLine(run.name, 80)} (${trigger}, run_id ${run.id})`;
    });
  const more = otherRuns.length - rows.length;
  const heading = "Other runs at this commit, which are not its CI and do not count:";
  return joinPresent([heading, ...rows, more > 0 && `and ${more} more`], "\n");
}
