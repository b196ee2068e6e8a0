// A check run, a commit status and a workflow's job, each turned into the one form that the tools show.
import type { Slug } from "../../../../src/git/remote-url.js";
import { type Check, hasFailed, type Job, type Outcome, type Run, type State } from "../model/builds.js";
import { enumToWords, jobName, joinPresent, oneLine } from "../text.js";
import type { Data } from "./client.js";

type WorkflowRun = Data<"GET /repos/{owner}/{repo}/actions/runs/{run_id}">;
type WorkflowJob = Data<"GET /repos/{owner}/{repo}/actions/jobs/{job_id}">;
type CheckRun = Data<"GET /repos/{owner}/{repo}/check-runs/{check_run_id}">;
type Status = Data<"GET /repos/{owner}/{repo}/commits/{ref}/status">["statuses"][number];

/** Runs of other events, such as `schedule` or `issue_comment`, merely carry whichever commit was the latest. */
const CHANGE_EVENTS = new Set([
  "pull_request",
  "pull_request_target",
  "pull_request_review",
  "merge_group",
  "deployment_status",
]);

const CONCLUSIONS: Record<string, Outcome> = {
  success: "passed",
  neutral: "skipped",
  skipped: "skipped",
  cancelled: "cancelled",
  stale: "cancelled",
  action_required: "blocked",
  pending: "pending",
};

function stateOf({ status, conclusion }: Pick<WorkflowRun, "status" | "conclusion">): State {
  // A waiting job is held by an environment's rules, which nearly always need a person's approval.
  if (status === "waiting") return { outcome: "blocked", state: "waiting" };
  if (status !== "completed") return { outcome: "pending", state: enumToWords(status ?? "queued") };
  return { outcome: CONCLUSIONS[conclusion ?? "neutral"] ?? "failed", state: enumToWords(conclusion ?? "completed") };
}

export function runOf(slug: Slug, run: WorkflowRun): Run {
  return {
    ...stateOf(run),
    id: Number(run.id),
    slug,
    name: oneLine(run.name ?? run.path),
    sha: run.head_sha,
    url: run.html_url,
    trigger: triggerOf(run),
    event: run.event,
    ref: run.head_branch ?? undefined,
    workflow: String(run.workflow_id),
    workflowPaths: [run.path],
    isFinished: run.status === "completed",
    couldNotStart: run.conclusion === "startup_failure",
    attempt: run.run_attempt,
    createdAt: run.created_at,
  };
}

function triggerOf({ event, head_branch }: WorkflowRun): Run["trigger"] {
  if (event === "push") return "push";
  // GitHub's own workflows are "dynamic": code scanning for a pull request, but also Pages and Dependabot.
  const isScan = event === "dynamic" && head_branch?.startsWith("refs/pull/");
  return isScan || CHANGE_EVENTS.has(event) ? "change" : "other";
}

export function jobOf(slug: Slug, job: WorkflowJob): Job {
  const steps = job.steps ?? [];
  return {
    slug,
    id: Number(job.id),
    name: jobName(job.workflow_name, job.name),
    sha: job.head_sha,
    state: stateOf(job).state,
    isFinished: job.status === "completed",
    currentStep: steps.find(({ status }) => status === "in_progress")?.name,
    failedSteps: steps.filter((step) => hasFailed(stateOf(step))).map(({ name }) => oneLine(name)),
  };
}

export function fromJob(job: WorkflowJob, run: Run): Check {
  return {
    ...stateOf(job),
    name: jobName(run.name, job.name),
    nameInRun: job.name,
    hasBegun: Boolean(job.steps?.length),
    jobId: Number(job.id),
    runId: run.id,
    checkRunId: Number(/\d+$/.exec(job.check_run_url)?.[0] ?? job.id),
  };
}

export function fromCheckRun(checkRun: CheckRun, run?: Run): Check {
  const { id, name, output, app, details_url, html_url } = checkRun;
  const check = { ...stateOf(checkRun), name: jobName(run?.name, name), nameInRun: name, checkRunId: Number(id) };
  const summary = joinPresent([output.title, output.summary], "\n");
  // A job and its check run share their id. A check that a step made for its own report has no log.
  const isJob = app?.slug === "github-actions" && /\/jobs?\/\d+/.test(details_url ?? "");
  if (isJob) return { ...check, jobId: Number(id), runId: run?.id, deploys: Boolean(checkRun.deployment) };
  return { ...check, summary, url: details_url ?? html_url };
}

export function fromStatus({ context, state, description, target_url }: Status): Check {
  const outcome = CONCLUSIONS[state] ?? "failed";
  return { name: oneLine(context), outcome, state, summary: description ?? undefined, url: target_url };
}
