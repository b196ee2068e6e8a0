import { listed, oneLine } from "../text.js";
import { type Check, type Checks, isRed, OUTCOMES, type Outcome } from "./checks.js";

/** The checks in one line. */
export function verdictOf({ checks, gaps }: Checks): string {
  const count = (outcome: Outcome) => checks.filter((check) => check.outcome === outcome).length;
  const caveat = gaps.length > 0 ? ", as far as the token can see" : "";
  if (checks.length === 0) return `Checks: none reported for this commit${caveat}.`;
  const verdict = checks.some(isRed)
    ? "FAILING"
    : count("blocked")
      ? "BLOCKED"
      : count("pending")
        ? "PENDING"
        : "PASSING";
  const counts = OUTCOMES.map((outcome) => count(outcome) > 0 && `${count(outcome)} ${outcome}`);
  return `Checks: ${verdict} (${listed(counts)})${caveat}.`;
}

/** A check's name and state, with what leads to more about it. */
export function describeCheck({ name, state, outcome, jobId, runId, url }: Check): string {
  if (outcome === "passed" || outcome === "skipped") return `${state}: ${name}${jobId ? ` (job_id ${jobId})` : ""}`;
  const leads = listed([
    jobId !== undefined && `job_id ${jobId}`,
    runId !== undefined && `run_id ${runId}`,
    url && oneLine(url, 300),
  ]);
  return `${state}: ${name}${leads && ` (${leads})`}`;
}
