// A pipeline's own `retry` also starts its cancelled jobs, deployments among them. So jobs are retried one by one.
import { z } from "zod";
import { Failure } from "../../../../src/util/failure.js";
import { ignoring } from "../api/refusals.js";
import { RERUN_BY_ID, type Rerun, type Run } from "../model/builds.js";
import { oneLine } from "../text.js";
import { type GitLab, pathIn } from "./client.js";
import { Job, type PipelineRun } from "./pipelines.js";

const Deployment = z.object({ deployable: z.object({ id: z.number() }).nullish() });

export async function planRetry(gitlab: GitLab, run: PipelineRun, isAskedFor: boolean): Promise<Rerun> {
  const jobs = await listJobs(gitlab, run, "jobs");
  const broken = jobs.filter(
    ({ status, allow_failure }) => !allow_failure && (status === "failed" || status === "canceled"),
  );
  if (broken.length === 0) {
    return { notes: [`Run ${run.id} has no failed job of its own. A person can retry its trigger jobs at ${run.url}`] };
  }
  const deployments = await deploymentJobs(gitlab, run);
  if (!deployments && !isAskedFor) {
    return { notes: [`The token cannot see which jobs of run ${run.id} deploy. ${RERUN_BY_ID}`] };
  }
  const having = (status: string, deploys: boolean) =>
    broken.filter((job) => job.status === status && (deployments?.has(job.id) ?? false) === deploys);
  // A run's id stands for its cancelled jobs, or for a failed deployment, only when nothing else can be meant.
  const choices = isAskedFor
    ? [having("failed", false), having("canceled", false), having("failed", true)]
    : [having("failed", false)];
  const chosen = choices.find((choice) => choice.length > 0) ?? [];
  const notes = broken
    .filter((job) => !chosen.includes(job))
    .map((job) => whyLeftAlone(job, deployments?.has(job.id) ?? false));

  if (chosen.length === 0) return { notes };
  const later = await deploymentsBehind(gitlab, run, deployments);
  if (later.length > 0) {
    const warning = `Once the failed jobs of run ${run.id} pass, GitLab goes on to ${oneLine(later.join(", "))}, which may deploy.`;
    if (!isAskedFor) return { notes: [`${warning} ${RERUN_BY_ID}`, ...notes] };
    notes.unshift(warning);
  }

  const start = async () => {
    for (const job of chosen) {
      try {
        await gitlab.change("POST", pathIn(run.slug, "jobs", job.id, "retry"), {}, z.object({}));
      } catch (error) {
        if (!(error instanceof Failure) || job === chosen[0]) throw error;
        notes.unshift(`Job ${oneLine(job.name, 80)} may not be running again: ${error.message}`);
      }
    }
  };
  return { notes, start };
}

/** The skipped jobs that a retry may set going, and that deploy or trigger a pipeline whose jobs are not known yet. */
async function deploymentsBehind(gitlab: GitLab, run: PipelineRun, deployments?: Set<number>): Promise<string[]> {
  const [jobs, bridges] = await Promise.all([listJobs(gitlab, run, "jobs"), listJobs(gitlab, run, "bridges")]);
  const own = [...jobs.filter(({ id }) => deployments?.has(id) ?? true), ...bridges];
  const parent = run.waitingParent;
  const inParent = parent ? await deploymentsBehind(gitlab, parent, await deploymentJobs(gitlab, parent)) : [];
  return [...own.filter(({ status }) => status === "skipped").map(({ name }) => name), ...inParent];
}

function listJobs(gitlab: GitLab, { slug, id }: Run, kind: "jobs" | "bridges"): Promise<Job[]> {
  return gitlab.list(pathIn(slug, "pipelines", id, kind), Job.array());
}

/** The ids of the jobs that deploy, skipped ones included. A job itself does not say that it has an environment. */
async function deploymentJobs(gitlab: GitLab, { slug, id }: Run): Promise<Set<number> | undefined> {
  const { created_at } = await gitlab.get(pathIn(slug, "pipelines", id), z.object({ created_at: z.string() }));
  const query = { updated_after: created_at, order_by: "updated_at" };
  const deployments = await gitlab
    .list(pathIn(slug, "deployments"), Deployment.array(), query)
    .catch(ignoring(403, 404));
  return deployments && new Set(deployments.flatMap(({ deployable }) => deployable?.id ?? []));
}

function whyLeftAlone({ name, status, web_url }: Job, deploys: boolean): string {
  const job = `Job ${oneLine(name, 80)} ${deploys ? "deploys" : "was cancelled"}, so it was left alone.`;
  if (deploys && status === "canceled") return `${job} A person can start it at ${web_url}`;
  return `${job} Once nothing else in its run has failed, that run's "run_id" reruns it.`;
}
