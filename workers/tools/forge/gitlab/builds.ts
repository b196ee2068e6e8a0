import { z } from "zod";
import type { Slug } from "../../../../src/git/remote-url.js";
import { ignoring } from "../api/refusals.js";
import { type Builds, type Check, type Commit, hasFailed, type Reports, type RunJobs } from "../model/builds.js";
import type { PullAddress } from "../model/pulls.js";
import { enumToWords, jobName } from "../text.js";
import { type GitLab, pathIn, Text } from "./client.js";
import { type MergeRequest, readMergeRequest, requestsWithCommit } from "./merge-request.js";
import { Bridge, Job, Pipeline, type PipelineRun, runOf, stateOfJob } from "./pipelines.js";
import { planRetry } from "./retry.js";

const Status = Job.pick({ id: true, name: true, status: true, allow_failure: true }).extend({
  pipeline_id: z.number().nullish(),
  description: Text,
  target_url: Text,
});
const JobAlone = Job.extend({ pipeline: z.object({ sha: z.string() }) });
const ENDED = ["success", "failed", "canceled", "skipped"];

export function buildsOf(gitlab: GitLab): Builds {
  return {
    readRuns: (slug, sha) => listRuns(gitlab, slug, sha),
    readReports: (commit) => readReports(gitlab, commit),
    readRun: async (slug, id) => runOf(slug, await gitlab.get(pathIn(slug, "pipelines", id), Pipeline)),
    readJobs: (run) => readJobs(gitlab, run),
    planRerun: (run, isAskedFor) => planRetry(gitlab, run, isAskedFor),
    locateLog: async ({ slug, id }) => gitlab.request("GET", pathIn(slug, "jobs", id, "trace")),

    async readJob({ slug, id }) {
      const { name, status, pipeline } = await gitlab.get(pathIn(slug, "jobs", id), JobAlone);
      const progress = { state: enumToWords(status), isFinished: ENDED.includes(status), failedSteps: [] };
      return { slug, id, name: jobName(undefined, name), sha: pipeline.sha, ...progress };
    },
  };
}

async function readReports(
  gitlab: GitLab,
  { slug, sha, pull }: Pick<Commit, "slug" | "sha" | "pull">,
): Promise<Reports> {
  const runs = await listRuns(gitlab, slug, sha);
  // A merged-results pipeline runs on a commit that is in neither branch, so only the merge request leads to it.
  const address = pull ?? (runs.length === 0 ? await findMergeRequest(gitlab, slug, sha) : undefined);
  const request = address && (await readMergeRequest(gitlab, address));
  const head = request?.head_pipeline;
  if (request && head) {
    const project = await gitlab.project(head.project_id).catch(ignoring(403, 404));
    if (!project) {
      const { outcome, state, name, url } = runOf(slug, head);
      const warnings = ["The pipeline is in a fork that the token cannot read."];
      return { checks: head.sha === sha ? [{ outcome, state, name, url }] : [], runs, warnings };
    }
    if (await isPipelineOf(gitlab, head, sha, request)) {
      // This is the one pipeline that GitLab holds the merge request to.
      const others = runs.filter(({ id }) => id !== head.id).map((run) => ({ ...run, trigger: "other" as const }));
      return { checks: [], runs: [{ ...runOf(project.slug, head), trigger: "change" }, ...others], warnings: [] };
    }
  }
  return { checks: [], runs: [...runs, ...(await runsInFork(gitlab, request, sha))], warnings: [] };
}

async function listRuns(gitlab: GitLab, slug: Slug, sha: string): Promise<PipelineRun[]> {
  return (await gitlab.list(pathIn(slug, "pipelines"), Pipeline.array(), { sha })).map((pipeline) =>
    runOf(slug, pipeline),
  );
}

async function runsInFork(gitlab: GitLab, request: MergeRequest | undefined, sha: string): Promise<PipelineRun[]> {
  if (!request?.source_project_id || request.source_project_id === request.target_project_id) return [];
  const inFork = gitlab.project(request.source_project_id).then(({ slug }) => listRuns(gitlab, slug, sha));
  return (await inFork.catch(ignoring(403, 404))) ?? [];
}

async function findMergeRequest(gitlab: GitLab, slug: Slug, sha: string): Promise<PullAddress | undefined> {
  const request = (await requestsWithCommit(gitlab, slug, sha)).find((each) => each.sha === sha);
  return request && { slug, number: request.iid };
}

/** After a push, a merge request keeps the pipeline of the commit before until it has a new one. */
async function isPipelineOf(gitlab: GitLab, pipeline: Pipeline, sha: string, request: MergeRequest): Promise<boolean> {
  if (pipeline.sha === sha) return true;
  const kind = /^refs\/merge-requests\/\d+\/(merge|train)$/.exec(pipeline.ref)?.[1];
  if (!kind) return false;
  const path = pathIn(pipeline.project_id, "repository/commits", pipeline.sha);
  const merged = await gitlab
    .get(path, z.object({ parent_ids: z.array(z.string()) }), { stats: false })
    .catch(ignoring(404));
  // A merge train may squash or rebase, and then only the merge request says what it is testing.
  const isUntraceable = kind === "train" && merged?.parent_ids.length !== 2;
  return isUntraceable
    ? request.sha === sha && request.state === "opened" && pipeline.status !== "canceled"
    : (merged?.parent_ids.includes(sha) ?? false);
}

async function readJobs(gitlab: GitLab, run: PipelineRun): Promise<RunJobs> {
  const { slug, id, sha, triggerJob } = run;
  // `jobs` leaves out the jobs that trigger pipelines, and the statuses of other services.
  const statusesPath = pathIn(slug, "repository/commits", sha, "statuses");
  const [jobs, bridges, statuses] = await Promise.all([
    gitlab.list(pathIn(slug, "pipelines", id, "jobs"), Job.array()),
    gitlab.list(pathIn(slug, "pipelines", id, "bridges"), Bridge.array()),
    triggerJob ? [] : gitlab.list(statusesPath, Status.array(), { pipeline_id: id }).catch(ignoring(404)),
  ]);
  const checkOf = (job: Pick<Job, "name" | "status" | "allow_failure">, details: Partial<Check>): Check => ({
    ...stateOfJob(job, run),
    name: jobName(triggerJob, job.name),
    nameInRun: job.name,
    slug,
    ...details,
  });
  const names = new Set([...jobs, ...bridges].map(({ name }) => name));
  const external = (statuses ?? []).filter((status) => status.pipeline_id === id && !names.has(status.name));
  const checks = [
    ...jobs.map((job) =>
      checkOf(job, { runId: id, jobId: job.id, hasBegun: !!job.started_at, summary: reasonOf(job) }),
    ),
    ...bridges.map((job) =>
      checkOf(job, { runId: id, url: job.downstream_pipeline?.web_url, summary: summaryOf(job) }),
    ),
    ...external.map((status) => checkOf(status, { url: status.target_url, summary: status.description || undefined })),
  ];
  const children = await Promise.all(bridges.map((bridge) => childOf(gitlab, run, bridge)));
  return { checks, children: children.filter((child) => child !== undefined) };
}

/** A trigger job can pass while its pipeline fails, so a child pipeline counts by its own jobs. */
async function childOf(gitlab: GitLab, parent: PipelineRun, bridge: Bridge): Promise<PipelineRun | undefined> {
  const pipeline = bridge.downstream_pipeline;
  if (!pipeline) return undefined;
  const triggerJob = jobName(parent.triggerJob, bridge.name);
  const { id } = await gitlab.project(parent.slug);
  const projectId = pipeline.project_id ?? id;
  // Another project's pipeline often deploys, and counts only as far as its trigger job waits for it.
  if (projectId !== id || pipeline.source === "pipeline") {
    const project = await gitlab.project(projectId).catch(ignoring(403, 404));
    return project && { ...runOf(project.slug, pipeline), name: triggerJob, trigger: "other" };
  }
  const run = runOf(parent.slug, pipeline);
  const mayFail = parent.mayFail || bridge.allow_failure;
  const { event, ref } = parent;
  return {
    ...run,
    outcome: mayFail && hasFailed(run) ? "warning" : run.outcome,
    name: triggerJob,
    trigger: parent.trigger === "push" ? "push" : "change",
    event,
    ref,
    workflow: triggerJob,
    triggerJob,
    mayFail,
    waitingParent: bridge.status === "success" ? undefined : parent,
  };
}

/** A log does not show that its job timed out or lost its runner. */
function reasonOf({ status, failure_reason }: Job): string | undefined {
  const isTelling = status === "failed" && failure_reason && failure_reason !== "script_failure";
  return isTelling ? enumToWords(failure_reason) : undefined;
}

function summaryOf(bridge: Bridge): string | undefined {
  const pipeline = bridge.downstream_pipeline;
  return pipeline ? `It triggered the pipeline with run_id ${pipeline.id}.` : reasonOf(bridge);
}
