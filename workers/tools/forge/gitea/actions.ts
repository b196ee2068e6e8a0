// Runs and jobs of Actions. Gitea gives them in GitHub's shapes, and Forgejo in its own.
import { z } from "zod";
import type { Slug } from "../../../../src/git/remote-url.js";
import type { Check, Outcome, Run, State } from "../model/builds.js";
import { enumToWords, jobName, oneLine } from "../text.js";
import { listOf } from "./client.js";

const CHANGE_EVENT = /^pull_request(_(target|sync|assign|label|milestone|review_request))?$/;
const WORKFLOW_FOLDERS = [".forgejo/workflows", ".gitea/workflows", ".github/workflows"];
const OUTCOMES: Record<string, Outcome> = {
  success: "passed",
  failure: "failed",
  cancelled: "cancelled",
  skipped: "skipped",
};

const Progress = z.object({ status: z.string(), conclusion: z.string().optional() });
const RunBase = Progress.extend({ id: z.number(), html_url: z.string(), event: z.string() });

const GiteaRun = RunBase.extend({
  run_number: z.number(),
  head_sha: z.string(),
  path: z.string(),
  run_attempt: z.number().optional(),
}).transform((run) => {
  // As in "ci.yml@refs/tags/v1". `head_branch` is empty for a tag and for a pull request.
  const [, workflow = run.path, ref] = /^(.*?)@(?:refs\/(?:heads|tags)\/)?(.*)$/.exec(run.path) ?? [];
  return { ...run, number: run.run_number, sha: run.head_sha, workflow, ref, attempt: run.run_attempt || undefined };
});
const ForgejoRun = RunBase.extend({
  index_in_repo: z.number(),
  commit_sha: z.string(),
  workflow_id: z.string(),
  prettyref: z.string(),
}).transform((run) => ({
  ...run,
  number: run.index_in_repo,
  sha: run.commit_sha,
  workflow: run.workflow_id,
  ref: run.prettyref,
  attempt: undefined,
}));
export const ActionRun = z.union([GiteaRun, ForgejoRun]);
export type ActionRun = z.infer<typeof ActionRun>;
export const ActionRuns = z.object({ workflow_runs: listOf(ActionRun) }).transform((page) => page.workflow_runs);

export const ActionJob = Progress.extend({
  id: z.number(),
  run_id: z.number().optional(),
  name: z.string(),
  run_attempt: z.number().optional(),
  attempt: z.number().optional(),
  steps: listOf(Progress.extend({ name: z.string() })),
});
export type ActionJob = z.infer<typeof ActionJob>;
export const ActionJobs = z.union([
  z.array(ActionJob),
  z.object({ jobs: listOf(ActionJob) }).transform(({ jobs }) => jobs),
]);

export function stateOf({ status, conclusion }: z.infer<typeof Progress>): State {
  const word = conclusion || status;
  return { outcome: OUTCOMES[word] ?? "pending", state: enumToWords(word) };
}

export function runOf(slug: Slug, run: ActionRun, workflowName = run.workflow): Run {
  const { id, sha, html_url, event, ref, workflow, attempt } = run;
  const state = stateOf(run);
  const isChange = CHANGE_EVENT.test(event);
  return {
    ...state,
    id,
    slug,
    name: oneLine(workflowName),
    sha,
    url: html_url,
    trigger: event === "push" ? "push" : isChange ? "change" : "other",
    event: isChange ? "pull_request" : event,
    ref,
    workflow,
    workflowPaths: event === "pull_request_target" ? [] : WORKFLOW_FOLDERS.map((folder) => `${folder}/${workflow}`),
    isFinished: state.outcome !== "pending",
    attempt,
  };
}

export function checksOf(jobs: ActionJob[], run: Run): Check[] {
  // One state stands for a job that needs another and for one that needs approval. Only approval holds every job.
  const needsApproval = run.trigger === "change" && jobs.every(isHeld);
  return jobs.map((job) => ({
    ...(needsApproval ? { outcome: "blocked", state: "waiting for approval" } : stateOf(job)),
    name: jobName(run.name, job.name),
    nameInRun: job.name,
    hasBegun: job.steps.length > 0,
    jobId: job.id,
    runId: run.id,
    slug: run.slug,
    attempt: attemptOf(job),
  }));
}

export function attemptOf(job: ActionJob): number | undefined {
  return job.run_attempt ?? job.attempt;
}

/** Gitea calls it "waiting", which to Forgejo is a job that waits for a runner. */
function isHeld(job: ActionJob): boolean {
  return job.status === (job.run_attempt === undefined ? "blocked" : "waiting");
}
