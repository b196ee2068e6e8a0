// Which runs, and which of their jobs, say whether a commit is green.

import { groupBy } from "../../../../src/util/group-by.js";
import { type Check, type Commit, hasFailed, isUnfinished, type Run } from "../model/builds.js";

/** Whether a run is the CI of its commit, as the tip of `branch` if that is known. */
export function isOwnCi({ trigger, ref }: Run, { branch, tags }: Pick<Commit, "branch" | "tags">): boolean {
  // The same commit pushed as a tag, or to a branch such as "production", usually starts a release.
  if (trigger === "push" && ref) return branch ? ref === branch : !tags?.includes(ref);
  return trigger !== "other";
}

/** A run is listed itself when no job shows its state: it could not start, or has jobs yet to create. */
export function withRunItself(run: Run, jobs: Check[]): Check[] {
  // A pipeline that "[skip ci]" kept from running must not make its commit pass.
  if (run.outcome === "skipped") return jobs;
  const isShownByJobs = run.isFinished
    ? jobs.length > 0 && (run.outcome !== "failed" || jobs.some(hasFailed))
    : jobs.some(isUnfinished);
  if (isShownByJobs) return jobs;
  const { outcome, state, name, id, url, summary } = run;
  return [...jobs, { outcome, state, name, runId: id, url, summary }];
}

/** Groups the runs that one workflow made for one event and branch, the oldest first. */
export function byWorkflow(runs: Run[]): Run[][] {
  const oldestFirst = runs.toSorted((a, b) => a.id - b.id);
  return [...groupBy(oldestFirst, ({ workflow, event, ref }) => `${workflow} ${event} ${ref}`).values()];
}

/** The checks that still count from one workflow's runs, given oldest first. A later run replaces only the jobs it ran. */
export function currentChecks(history: Run[], checksOf: (run: Run) => Check[]): Check[] {
  const [latest, ...earlier] = history.toReversed();
  if (!latest) return [];
  // An unfinished run may yet create any job. It is pending itself, so the verdict cannot be PASSING meanwhile.
  if (!latest.isFinished) return checksOf(latest);

  let current = checksOf(latest);
  for (const checks of earlier.map(checksOf)) {
    const kept = checks.filter((check) => check.outcome !== "skipped" && !isReplaced(check, current));
    const isKept = ({ nameInRun }: Check) => kept.some((check) => !nameInRun || check.nameInRun === nameInRun);
    current = [...current.filter((check) => check.outcome !== "skipped" || !isKept(check)), ...kept];
  }
  return current;
}

function isReplaced({ nameInRun, outcome, hasBegun }: Check, later: Check[]): boolean {
  const ran = later.filter((check) => check.outcome !== "skipped");
  if (ran.some((check) => check.nameInRun === nameInRun)) return true;
  // A skipped matrix is one job, "test", while one that has begun has jobs such as "test (3.12)".
  if (later.some((check) => check.outcome === "skipped" && nameInRun?.startsWith(`${check.nameInRun} (`))) return false;
  // A job that was cancelled before it began may be one that its condition would have skipped anyway.
  if (hasBegun && later.some((check) => check.nameInRun === nameInRun)) return false;
  // A run that could not start has no job to match. A cancelled job may never have got its matrix's names.
  return (nameInRun === undefined || outcome === "cancelled") && ran.length > 0;
}
