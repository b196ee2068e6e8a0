import { z } from "zod";
import type { Slug } from "../../../../src/git/remote-url.js";
import { Failure } from "../../../../src/util/failure.js";
import { ignoring, Refused } from "../api/refusals.js";
import { deployingJobs, rerunOfActions } from "../builds/actions-rerun.js";
import {
  type Builds,
  type Check,
  hasFailed,
  type Job,
  type JobAddress,
  type Outcome,
  type Reports,
} from "../model/builds.js";
import { jobName, joinPresent, oneLine } from "../text.js";
import { ActionJob, ActionJobs, ActionRun, ActionRuns, attemptOf, checksOf, runOf, stateOf } from "./actions.js";
import { type Gitea, ifUnsupported, listOf, pathIn } from "./client.js";
import { searchRuns } from "./run-search.js";

const Status = z.object({
  id: z.number(),
  context: z.string(),
  status: z.string(),
  description: z.string(),
  target_url: z.string(),
});
type Status = z.infer<typeof Status>;

const OUTCOMES: Record<string, Outcome> = {
  success: "passed",
  pending: "pending",
  warning: "warning",
  skipped: "skipped",
};
const RUN_IN_LINK = /\/actions\/runs\/(\d+)(?:\/|$)/;
/** Actions ends a status's name with the event. */
const OF_RELEASE = / \(release\)$/;
const OF_PUSH = / \(push\)$/;

export function buildsOf(gitea: Gitea): Builds {
  return {
    readReports: ({ slug, sha }) => readReports(gitea, slug, sha),
    readRuns: async (slug, sha) => (await readReports(gitea, slug, sha)).runs,
    readRun: async (slug, id) => runOf(slug, await readRun(gitea, slug, id)),
    readJobs: async (run) => ({ checks: checksOf(await listJobs(gitea, run.slug, run.id), run) }),
    readJob: (job) => readJob(gitea, job),
    locateLog: async ({ slug, id }) => gitea.request("GET", pathIn(slug, "actions/jobs", id, "logs")),

    async planRerun(run, isAskedFor, checkout) {
      const jobs = (await listJobs(gitea, run.slug, run.id).catch(ifUnsupported)) ?? [];
      const deploying = await deployingJobs(checkout, run, checksOf(jobs, run));
      return rerunOfActions(run, deploying, isAskedFor, async () => {
        const request = gitea.request("POST", pathIn(run.slug, "actions/runs", run.id, "rerun-failed-jobs"));
        if (await gitea.write(request).catch(ifUnsupported)) return;
        throw new Failure(
          `This ${gitea.access.site.name} cannot rerun jobs through its API. A person can, at ${run.url}`,
        );
      });
    },
  };
}

async function readReports(gitea: Gitea, slug: Slug, sha: string): Promise<Reports> {
  // The combined status judges one page only, and has lost the statuses that a later run of the same name replaced.
  const history = await gitea.list(pathIn(slug, "commits", sha, "statuses"), listOf(Status), { sort: "highestindex" });
  const statuses = history.toSorted((a, b) => a.id - b.id);
  const listed = (await listRuns(gitea, slug, sha, statuses))?.filter((run) => run.sha === sha) ?? [];
  const listedJobs = new Map<number, Check[]>();
  const withJobs = await Promise.all(
    listed.map(async (data) => {
      const own = statuses.filter((status) => runInLink(status) === (RUN_IN_LINK.exec(data.html_url)?.[1] ?? ""));
      // Only a status has the workflow's name, as in "CI / unit (push)".
      const run = runOf(slug, data, /^(.+?) \/ /.exec(own[0]?.context ?? "")?.[1]);
      // Forgejo lists no jobs before version 16, so its statuses have to do.
      const jobs = run.trigger === "other" ? [] : await listJobs(gitea, slug, run.id).catch(ifUnsupported);
      listedJobs.set(
        run.id,
        jobs ? checksOf(jobs, run) : latestOf(own).map((status) => ({ ...checkOf(gitea, status), runId: run.id })),
      );
      return { run, own };
    }),
  );
  const others = latestOf(statuses.filter((status) => !withJobs.some(({ own }) => own.includes(status))));
  const lacksRuns = others.some((status) => runInLink(status) && hasFailed(checkOf(gitea, status)));
  return {
    checks: others
      .filter((status) => !runInLink(status) || !OF_RELEASE.test(status.context))
      .map((status) => checkOf(gitea, status)),
    runs: withJobs.map(({ run }) => run),
    listedJobs,
    warnings: [],
    notes: lacksRuns
      ? [`${gitea.access.site.name} has not given out the runs behind some checks. Follow their links, or call again.`]
      : [],
  };
}

async function listRuns(gitea: Gitea, slug: Slug, sha: string, statuses: Status[]) {
  try {
    return await gitea.list(pathIn(slug, "actions/runs"), ActionRuns, { head_sha: sha }).catch(ifUnsupported);
  } catch (error) {
    if (!(error instanceof Refused) || error.status !== 403) throw error;
    const numbers = new Set(statuses.flatMap((status) => runInLink(status) ?? []));
    return searchRuns(gitea, slug, [...numbers].map(Number)).catch(ignoring(403));
  }
}

async function readJob(gitea: Gitea, { slug, id, runId }: JobAddress): Promise<Job> {
  // Forgejo 16 gives out a job only in the list of its run.
  const listed = runId === undefined ? [] : await listJobs(gitea, slug, runId);
  const job = listed.find((each) => each.id === id) ?? (await gitea.get(pathIn(slug, "actions/jobs", id), ActionJob));
  const run = await readRun(gitea, slug, runId ?? job.run_id ?? 0);
  const { outcome, state } = stateOf(job);
  // Gitea 1.25 gives every step the state of its job.
  const failed = job.steps.filter((step) => hasFailed(stateOf(step)));
  const failedSteps = failed.length === 1 ? failed.map(({ name }) => oneLine(name)) : [];
  const progress = { state, isFinished: outcome !== "pending", failedSteps, attempt: attemptOf(job) };
  return { slug, id, name: jobName(run.workflow, job.name), sha: run.sha, ...progress };
}

function readRun(gitea: Gitea, slug: Slug, id: number): Promise<ActionRun> {
  return gitea.get(pathIn(slug, "actions/runs", id), ActionRun);
}

function listJobs(gitea: Gitea, slug: Slug, runId: number): Promise<ActionJob[]> {
  return gitea.list(pathIn(slug, "actions/runs", runId, "jobs"), ActionJobs);
}

/** What names the run in the link of a status that Actions made: its number, or in later versions its id. */
function runInLink({ target_url }: Status): string | undefined {
  return target_url.startsWith("/") ? RUN_IN_LINK.exec(target_url)?.[1] : undefined;
}

/** The runs of two pushes, such as a branch's and a tag's, give their statuses one name. Neither replaces the other. */
function latestOf(statuses: Status[]): Status[] {
  const keyOf = (status: Status) => joinPresent([status.context, OF_PUSH.test(status.context) && runInLink(status)]);
  return [...new Map(statuses.map((status) => [keyOf(status), status])).values()];
}

function checkOf(gitea: Gitea, { context, status, description, target_url }: Status): Check {
  const url = target_url.startsWith("/") ? new URL(gitea.access.site.apiUrl).origin + target_url : target_url;
  const name = oneLine(context);
  const outcome = OUTCOMES[status] ?? "failed";
  return { name, nameInRun: name, outcome, state: status, summary: description || undefined, url };
}
