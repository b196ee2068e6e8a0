import type { Slug } from "../../../../src/git/remote-url.js";
import { ignoring, Refused } from "../api/refusals.js";
import { deployingJobs, rerunOfActions } from "../builds/actions-rerun.js";
import type { Annotation, Builds, Check, Commit, Reports, Run } from "../model/builds.js";
import { joinPresent } from "../text.js";
import { fromCheckRun, fromJob, fromStatus, jobOf, runOf } from "./checks.js";
import type { GitHub } from "./client.js";
import { readMergeQueue } from "./merge-queue.js";

/** The path of an annotation that is about no file. */
const WHOLE_JOB = ".github";

export function buildsOf(github: GitHub): Builds {
  return {
    readReports: (commit) => readReports(github, commit),
    readMergeQueue: (pull) => readMergeQueue(github, pull),
    readAnnotations: (slug, checkRunId) => readAnnotations(github, slug, checkRunId),
    readRuns: async (slug, sha) => (await listRuns(github, slug, sha)).map((run) => runOf(slug, run)),

    readRun: async (slug, run_id) =>
      runOf(slug, await github.get("GET /repos/{owner}/{repo}/actions/runs/{run_id}", { ...slug, run_id })),

    readJobs: async (run) => ({ checks: await listJobs(github, run) }),

    readJob: async ({ slug, id }) =>
      jobOf(slug, await github.get("GET /repos/{owner}/{repo}/actions/jobs/{job_id}", { ...slug, job_id: id })),

    async locateLog({ slug, id }) {
      const route = "GET /repos/{owner}/{repo}/actions/jobs/{job_id}/logs";
      const url = await github.location(route, { ...slug, job_id: id }).catch(ignoring(404, 410));
      // The address is its own credential, and is often on another company's host: it gets no token.
      return url ? { url } : undefined;
    },

    async planRerun(run, isAskedFor, checkout) {
      // Only a job's check run names its deployment.
      const { listedJobs } = await readReports(github, run);
      const jobs = listedJobs?.get(run.id) ?? (await listJobs(github, run));
      const route = "POST /repos/{owner}/{repo}/actions/runs/{run_id}/rerun-failed-jobs";
      const deploying = await deployingJobs(checkout, run, jobs);
      return rerunOfActions(run, deploying, isAskedFor, () => github.change(route, { ...run.slug, run_id: run.id }));
    },
  };
}

async function readReports(github: GitHub, { slug, sha }: Pick<Commit, "slug" | "sha">): Promise<Reports> {
  const refusals: Refused[] = [];
  // A token may be allowed to read some of the three, and a server may run without Actions.
  const tolerate = (error: unknown) => {
    if (!(error instanceof Refused) || error.status === 401) throw error;
    refusals.push(error);
    return undefined;
  };
  const commit = { ...slug, ref: sha };
  const route = "GET /repos/{owner}/{repo}/commits/{ref}/check-runs";
  const [checkRuns, statuses, workflowRuns] = await Promise.all([
    github.list(route, commit, (page) => page.check_runs).catch(tolerate),
    github.list("GET /repos/{owner}/{repo}/commits/{ref}/status", commit, (page) => page.statuses).catch(tolerate),
    listRuns(github, slug, sha).catch(tolerate),
  ]);
  if (!checkRuns && !statuses && !workflowRuns) throw refusals[0];

  const runsBySuite = new Map(workflowRuns?.map((run) => [Number(run.check_suite_id), runOf(slug, run)]));
  const runs = [...runsBySuite.values()];
  const checks = (statuses ?? []).map(fromStatus);
  const listedJobs: Reports["listedJobs"] = checkRuns && new Map(runs.map(({ id }) => [id, []]));
  for (const checkRun of checkRuns ?? []) {
    const run = runsBySuite.get(Number(checkRun.check_suite?.id));
    (run ? listedJobs?.get(run.id) : checks)?.push(fromCheckRun(checkRun, run));
  }
  const warnings = refusals.filter(({ status }) => status !== 404).map(({ message }) => message);
  return { checks, runs, listedJobs, warnings };
}

function listRuns(github: GitHub, slug: Slug, sha: string) {
  const query = { ...slug, head_sha: sha, exclude_pull_requests: true };
  return github.list("GET /repos/{owner}/{repo}/actions/runs", query, (page) => page.workflow_runs);
}

function listJobs(github: GitHub, run: Run): Promise<Check[]> {
  const route = "GET /repos/{owner}/{repo}/actions/runs/{run_id}/jobs";
  return github.list(route, { ...run.slug, run_id: run.id }, ({ jobs }) => jobs.map((job) => fromJob(job, run)));
}

async function readAnnotations(github: GitHub, slug: Slug, id: number): Promise<Annotation[]> {
  const route = "GET /repos/{owner}/{repo}/check-runs/{check_run_id}/annotations";
  const all = await github.list(route, { ...slug, check_run_id: id }, (page) => page).catch(ignoring(403, 404));
  return (all ?? []).map(({ path, start_line, title, message, annotation_level }) => ({
    place: path === WHOLE_JOB ? undefined : { path, line: start_line },
    level: annotation_level ?? "notice",
    text: joinPresent([title, message], ": "),
  }));
}
