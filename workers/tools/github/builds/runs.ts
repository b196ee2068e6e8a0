import type { Data } from "../api/client.js";
import type { Slug } from "../find/remotes.js";
import { findInHomes } from "../find/repositories.js";
import type { Session } from "../session.js";

export type Run = Data<"GET /repos/{owner}/{repo}/actions/runs/{run_id}">;
export type Job = Data<"GET /repos/{owner}/{repo}/actions/jobs/{job_id}">;

export function findRun(session: Session, id: number): Promise<{ slug: Slug; run: Run }> {
  const look = async (slug: Slug) => ({ slug, run: await readRun(session, slug, id) });
  return findInHomes(session, look, { what: `run ${id}`, advice: "Take a run_id from github_get_build_status." });
}

export function findJob(session: Session, id: number): Promise<{ slug: Slug; job: Job }> {
  const look = async (slug: Slug) => ({ slug, job: await readJob(session, slug, id) });
  return findInHomes(session, look, { what: `job ${id}`, advice: "Take a job_id from github_get_build_status." });
}

export function readRun({ github }: Session, slug: Slug, id: number): Promise<Run> {
  return github.get("GET /repos/{owner}/{repo}/actions/runs/{run_id}", { ...slug, run_id: id });
}

export function readJob({ github }: Session, slug: Slug, id: number): Promise<Job> {
  return github.get("GET /repos/{owner}/{repo}/actions/jobs/{job_id}", { ...slug, job_id: id });
}

export function readRuns({ github }: Session, slug: Slug, sha: string): Promise<Run[]> {
  const query = { ...slug, head_sha: sha, exclude_pull_requests: true };
  return github.list("GET /repos/{owner}/{repo}/actions/runs", query, (page) => page.workflow_runs);
}

/** A workflow that ran again for the same reason replaces its earlier run. */
export function latestRuns(runs: Run[]): Run[] {
  const oldestFirst = runs.toSorted((a, b) => Number(a.id) - Number(b.id));
  return [...new Map(oldestFirst.map((run) => [`${run.workflow_id} ${run.event} ${run.head_branch}`, run])).values()];
}
