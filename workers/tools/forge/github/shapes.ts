// The REST routes in use, each with the fields that the tools cannot do without. Other fields pass unchecked.
import type { Endpoints } from "@octokit/types";
import { z } from "zod";

const id = z.number();
const text = z.string();
const repository = z.object({ name: text, owner: z.object({ login: text }) });
const pullRequest = z.object({
  number: id,
  state: text,
  head: z.object({ sha: text }),
  base: z.object({ repo: repository }),
});
const checkRun = z.object({ id, name: text, status: text, output: z.object({}) });
const run = z.object({ id, head_sha: text, path: text, event: text });
const job = z.object({
  id,
  name: text,
  head_sha: text,
  status: text,
  steps: z.array(z.object({ name: text })).nullish(),
});
const comment = z.object({ html_url: text });

export const SHAPES = {
  "GET /repos/{owner}/{repo}": repository.extend({ default_branch: text, parent: repository.nullish() }),
  "GET /repos/{owner}/{repo}/pulls": z.array(pullRequest),
  "GET /repos/{owner}/{repo}/pulls/{pull_number}": pullRequest,
  "GET /repos/{owner}/{repo}/commits/{commit_sha}/pulls": z.array(pullRequest),
  "GET /repos/{owner}/{repo}/git/ref/{ref}": z.object({ object: z.object({ sha: text }) }),
  "GET /repos/{owner}/{repo}/commits/{ref}": z.object({ sha: text }),
  "GET /repos/{owner}/{repo}/commits/{ref}/check-runs": z.object({ check_runs: z.array(checkRun) }),
  "GET /repos/{owner}/{repo}/commits/{ref}/status": z.object({
    statuses: z.array(z.object({ context: text, state: text })),
  }),
  "GET /repos/{owner}/{repo}/check-runs/{check_run_id}/annotations": z.array(z.object({ path: text })),
  "GET /repos/{owner}/{repo}/actions/runs": z.object({ workflow_runs: z.array(run) }),
  "GET /repos/{owner}/{repo}/actions/runs/{run_id}": run,
  "GET /repos/{owner}/{repo}/actions/runs/{run_id}/jobs": z.object({ jobs: z.array(job) }),
  "GET /repos/{owner}/{repo}/actions/jobs/{job_id}": job,
  "POST /repos/{owner}/{repo}/actions/runs/{run_id}/rerun-failed-jobs": z.object({}),
  "POST /repos/{owner}/{repo}/issues/{issue_number}/comments": comment,
  "POST /repos/{owner}/{repo}/pulls": pullRequest,
  "POST /repos/{owner}/{repo}/pulls/{pull_number}/comments/{comment_id}/replies": comment,
  "POST /repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers": z.object({}),
  "PATCH /repos/{owner}/{repo}/pulls/{pull_number}": pullRequest,
} satisfies Partial<Record<keyof Endpoints, z.ZodType>>;
