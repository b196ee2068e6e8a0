import { nameOf } from "../../../src/git/remote-url.js";
import { GatewayError, outcomeUnknown, tagOf } from "../../../src/protocol/errors.js";
import { Failure } from "../../../src/util/failure.js";
import { LostAnswer } from "./api/exchange.js";
import { type Checks, readChecks, readChecksOfRun } from "./builds/read-checks.js";
import { describeOtherRuns } from "./builds/wording.js";
import type { ForgeContext } from "./context.js";
import { divergenceNote, findPushedCommit } from "./find/commit.js";
import { findRun } from "./find/runs.js";
import { type Answer, forgeTool } from "./forge-tool.js";
import { type Check, hasFailed, MERGE_QUEUE, type Run } from "./model/builds.js";
import { joinPresent, oneLine, shortSha } from "./text.js";

const MAX_LISTED_RUNS = 10;

interface Plan {
  top: Answer["top"];
  toRerun: Run[];
  leftAlone: Run[];
  /** Something has failed that cannot be rerun, or that may not be CI. The notes name it. */
  hasOtherFailures?: boolean;
  notes: (string | false | undefined)[];
}

export const rerunFailed = forgeTool<"rerun_failed">(async ({ run_id }, context) => {
  const { kind, name } = context.site;
  const follow = `Follow with ${kind}_get_build_status and "wait_seconds".`;
  const { top, toRerun, leftAlone, hasOtherFailures, notes } = await (run_id
    ? planForRun(context, run_id)
    : planForCommit(context));
  const reasons = leftAlone.flatMap(whyNotRerun).slice(0, MAX_LISTED_RUNS);
  if (toRerun.length === 0 && reasons.length === 0 && !hasOtherFailures)
    reasons.push(`No run of ${name} ${kind === "gitlab" ? "CI" : "Actions"} has failed here.`);

  const restarted: string[] = [];
  const problems: string[] = [];
  let firstError: Failure | undefined;
  for (const run of toRerun) {
    try {
      const plan = await context.forge.planRerun(run, run.id === run_id && toRerun.length === 1, context);
      if (plan.start) {
        await plan.start().catch((error) => confirmRestart(context, run, error));
        restarted.push(`${titleOf(run)}: its failed jobs are running again.`);
      }
      reasons.push(...plan.notes.slice(0, MAX_LISTED_RUNS));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      firstError ??= error;
      problems.push(`${titleOf(run)}: ${error.message}`);
    }
  }
  const lines = [...restarted, ...problems.slice(0, MAX_LISTED_RUNS), ...reasons];
  if (restarted.length > 0) return { top, body: joinPresent([...lines, ...notes, follow], "\n") };
  if (firstError) throw new GatewayError(tagOf(firstError), lines.join("\n"));
  const isRunning = leftAlone.some(({ isFinished }) => !isFinished);
  return { top, body: joinPresent(["Nothing was rerun.", ...lines, ...notes, isRunning && follow], "\n") };
});

async function planForRun(context: ForgeContext, id: number): Promise<Plan> {
  const named = await findRun(context, id);
  const found = await readChecksOfRun(context, named);
  const toRerun = found.runs.filter(
    (run) => isWorthRerunning(run, found) || (run === named && hasFailed(run) && !run.couldNotStart),
  );
  const top = [`${nameOf(named.slug)} at ${shortSha(named.sha)}`];
  return { top, toRerun, leftAlone: found.runs.filter((run) => !toRerun.includes(run)), notes: found.warnings };
}

/** Only the commit's own CI is rerun. A deployment, or a run that someone cancelled, starts again only by its id. */
async function planForCommit(context: ForgeContext): Promise<Plan> {
  const commit = await findPushedCommit(context, {});
  const found = await readChecks(context, commit);
  const failed = found.runs.filter((run) => isWorthRerunning(run, found));
  // Without a branch, the push that ran the tests cannot be told from that of a tag, which may start a release.
  const doubtful = commit.branch ? [] : failed.filter(({ trigger }) => trigger === "push");
  const isWanted = (run: Run) => failed.includes(run) && !doubtful.includes(run);
  const elsewhere = found.checks.flatMap(describeIfElsewhere);
  const queue = found.checks.find(({ name, outcome }) => name === MERGE_QUEUE && outcome === "failed");
  return {
    top: [commit.label, await divergenceNote(context, commit)],
    toRerun: found.runs.filter(isWanted),
    leftAlone: found.runs.filter((run) => !isWanted(run)),
    hasOtherFailures: doubtful.length > 0 || elsewhere.length > 0,
    notes: [
      ...doubtful.slice(0, MAX_LISTED_RUNS).map(describeDoubtful),
      ...found.warnings,
      ...(found.notes ?? []),
      ...elsewhere.slice(0, MAX_LISTED_RUNS),
      queue && `${MERGE_QUEUE}: ${queue.state}. A rerun does not put the pull request back; a person must.`,
      describeOtherRuns({ ...found, otherRuns: found.otherRuns.filter(hasFailed) }),
    ],
  };
}

function describeDoubtful(run: Run): string {
  const push = `a push to ${oneLine(run.ref ?? "an unknown branch", 80)}`;
  return `${titleOf(run)} failed after ${push}, and may be a release. HEAD is detached, so to rerun it, give its "run_id".`;
}

/** A pipeline that waits for a manual job may have failed jobs too. */
function isWorthRerunning({ id, isFinished, outcome, couldNotStart }: Run, { checks }: Checks): boolean {
  const hasFailedJob = checks.some((check) => check.runId === id && hasFailed(check));
  return isFinished && !couldNotStart && hasFailedJob && (outcome === "failed" || outcome === "blocked");
}

function describeIfElsewhere(check: Check): string[] {
  if (!hasFailed(check) || check.runId !== undefined || !check.url) return [];
  return [`${check.name} cannot be rerun from here. A person can, at ${oneLine(check.url, 300)}`];
}

function whyNotRerun(run: Run): string[] {
  const { state, outcome } = run;
  if (!run.isFinished) {
    return [`${titleOf(run)} is ${state} (attempt ${run.attempt ?? 1}), so it cannot be rerun yet.`];
  }
  if (run.couldNotStart)
    return [`${titleOf(run)} could not start, so it cannot be rerun. Fix its workflow file, and push.`];
  return outcome === "cancelled" ? [`${titleOf(run)} was cancelled. To rerun it all the same, give its "run_id".`] : [];
}

async function confirmRestart({ call, forge }: ForgeContext, run: Run, error: unknown): Promise<void> {
  if (!(error instanceof LostAnswer)) throw error;
  const hasRestarted = (now: Run) => !now.isFinished || now.attempt !== run.attempt;
  if (await call.recheck(() => forge.readRun(run.slug, run.id).then(hasRestarted))) return;
  throw outcomeUnknown("connection_lost", error.message);
}

function titleOf({ id, name }: Run): string {
  return `Run ${id} (${oneLine(name, 80)})`;
}
