// A commit's runs, other checks and merge queue, as one list of what counts.
import { Failure } from "../../../../src/util/failure.js";
import type { ForgeContext } from "../context.js";
import { rememberPlaces } from "../find/runs.js";
import {
  type Check,
  type Commit,
  MERGE_QUEUE,
  type QueueState,
  type Reports,
  type Run,
  worstFirst,
} from "../model/builds.js";
import { OutOfTime } from "../timed-call.js";
import { byWorkflow, currentChecks, isOwnCi, withRunItself } from "./own-runs.js";

/** `runs` are the commit's own runs that the checks come from. */
export interface Checks extends Omit<Reports, "listedJobs"> {
  /** Runs at the same commit that are not its CI, such as a deployment. They do not count. */
  otherRuns: Run[];
}

export async function readChecks(context: ForgeContext, commit: Commit): Promise<Checks> {
  const own = await readChecksOfCommit(context, commit);
  if (!commit.pull?.isOpen) return own;
  try {
    const queue = await context.forge.readMergeQueue?.(commit.pull);
    if (!queue || wasPushedSinceRemoval(own.runs, queue)) return own;
    const tested = queue.sha ? (await readChecksOfCommit(context, { slug: commit.slug, sha: queue.sha })).checks : [];
    // The queue's unfinished jobs do not matter once the pull request has left it.
    const relevant = queue.removedAt ? tested.filter(({ outcome }) => outcome === "failed") : tested;
    const named = relevant.map((check) => ({ ...check, name: `${MERGE_QUEUE} / ${check.name}` }));
    return { ...own, checks: inOrder([...own.checks, queue.check, ...named]) };
  } catch (error) {
    if (!(error instanceof Failure) || error instanceof OutOfTime) throw error;
    return { ...own, warnings: [...own.warnings, `Any merge queue could not be read: ${error.message}`] };
  }
}

export function readChecksOfRun(context: ForgeContext, run: Run): Promise<Checks> {
  return addRuns(context, [run], { checks: [], otherRuns: [], warnings: [] });
}

async function readChecksOfCommit(context: ForgeContext, commit: Omit<Commit, "label" | "isCurrent">): Promise<Checks> {
  const { runs, listedJobs, ...rest } = await context.forge.readReports(commit);
  const ownRuns = runs.filter((run) => isOwnCi(run, commit));
  const otherRuns = byWorkflow(runs.filter((run) => !ownRuns.includes(run))).flatMap((history) => history.slice(-1));
  // Whether an earlier run's cancelled job still counts depends on whether it had begun, which only the job says.
  for (const { id } of byWorkflow(ownRuns).flatMap((history) => history.slice(0, -1))) {
    if (listedJobs?.get(id)?.some(({ outcome }) => outcome === "cancelled")) listedJobs.delete(id);
  }
  return addRuns(context, ownRuns, { ...rest, otherRuns }, listedJobs);
}

/** Adds the jobs that count from these runs, and from those that they have started. */
async function addRuns(
  context: ForgeContext,
  roots: Run[],
  start: Omit<Checks, "runs">,
  listedJobs?: Map<number, Check[]>,
): Promise<Checks> {
  const jobsByRun = new Map<Run, Check[]>();
  const otherRuns = [...start.otherRuns];
  const warnings = [...start.warnings];
  const readWithChildren = async (run: Run): Promise<void> => {
    const listed = listedJobs?.get(run.id);
    const found = listed ? { checks: listed } : await context.forge.readJobs(run);
    jobsByRun.set(run, withRunItself(run, found.checks));
    warnings.push(...(found.warnings ?? []));
    const children = found.children ?? [];
    otherRuns.push(...children.filter(({ trigger }) => trigger === "other"));
    await Promise.all(children.filter(({ trigger }) => trigger !== "other").map(readWithChildren));
  };
  await Promise.all(roots.map(readWithChildren));

  const histories = byWorkflow([...jobsByRun.keys()]);
  const jobs = histories.flatMap((runs) => currentChecks(runs, (run) => jobsByRun.get(run) ?? []));
  const runs = histories.flat().filter((run) => jobs.some(({ runId }) => runId === run.id));
  rememberPlaces(context, [...runs, ...otherRuns], jobs);
  return {
    checks: inOrder([...start.checks, ...jobs]),
    runs: runs.sort((a, b) => b.id - a.id),
    otherRuns: otherRuns.sort((a, b) => a.id - b.id),
    warnings: warnings.map((reason) => `Some checks may be missing: ${reason}`).sort(),
    notes: start.notes,
  };
}

function inOrder(checks: Check[]): Check[] {
  return checks.toSorted((a, b) => worstFirst(a, b) || a.name.localeCompare(b.name, "en", { numeric: true }));
}

/** The timeline orders commits by their dates, so one that was made before the removal and pushed after it looks older. */
function wasPushedSinceRemoval(runs: Run[], { removedAt }: QueueState): boolean {
  return removedAt !== undefined && runs.length > 0 && runs.every(({ createdAt = "" }) => createdAt > removedAt);
}
