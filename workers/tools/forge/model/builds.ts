import type { Slug } from "../../../../src/git/remote-url.js";
import type { CheckoutContext } from "../../context.js";
import type { PullAddress, PullHead } from "./pulls.js";

/** Checks are listed in this order. A warning is a failure that does not count against the commit. */
export const OUTCOMES = ["failed", "cancelled", "blocked", "pending", "warning", "passed", "skipped"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const MERGE_QUEUE = "Merge queue";

export interface State {
  outcome: Outcome;
  /** The forge's own word for the outcome. */
  state: string;
}

export function hasFailed({ outcome }: State): boolean {
  return outcome === "failed" || outcome === "cancelled";
}

export function isUnfinished({ outcome }: State): boolean {
  return outcome === "pending" || outcome === "blocked";
}

export function worstFirst(a: State, b: State): number {
  return OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome);
}

/** A commit on the forge, in the repository that has its checks. */
export interface Commit {
  slug: Slug;
  sha: string;
  label: string;
  /** The branch on the forge whose tip it is, when it was found as one. */
  branch?: string;
  /** Tags that were pushed at it, other than one that it was asked for by. Only looked for when it has no branch. */
  tags?: string[];
  /** The pull request whose head it is. */
  pull?: PullHead;
  /** Whether the commit is the pushed tip of the checkout's own branch. */
  isCurrent: boolean;
}

/** A job, a commit status or another service's check, in the one form that the tools show. */
export interface Check extends State {
  name: string;
  /** The name without its run's, which can differ from run to run. */
  nameInRun?: string;
  /** Whether a job ran any step, if that is known. */
  hasBegun?: boolean;
  /** The job is known to have an environment. */
  deploys?: boolean;
  /** Set for a job that has a log. */
  jobId?: number;
  runId?: number;
  /** Where the run is, which may be a fork or another project. */
  slug?: Slug;
  /** Leads to its annotations. */
  checkRunId?: number;
  /** Counts the runs of a job that keeps its id when it is rerun. */
  attempt?: number;
  summary?: string;
  url?: string | null;
}

/** A workflow run or a pipeline. */
export interface Run extends State {
  id: number;
  slug: Slug;
  name: string;
  sha: string;
  url: string;
  /** "change" checks a proposed change. "other" merely carries whichever commit was the latest, as a schedule does. */
  trigger: "push" | "change" | "other";
  /** The forge's own word for what started it. */
  event: string;
  /** The branch or tag that it ran for. */
  ref?: string;
  /** Runs of one workflow, event and ref succeed each other. */
  workflow: string;
  /** Where its workflow file may lie in its commit. */
  workflowPaths?: string[];
  /** Nothing more will happen unless a person acts. */
  isFinished: boolean;
  /** Its definition is invalid, so it has no jobs and cannot be rerun. */
  couldNotStart?: boolean;
  summary?: string;
  attempt?: number;
  createdAt?: string;
}

export interface RunJobs {
  checks: Check[];
  /** The runs that this one has started. */
  children?: Run[];
  /** Why some checks may be missing. */
  warnings?: string[];
}

/** All that a forge has on a commit, before any rule on what counts. */
export interface Reports {
  /** The checks that belong to none of the runs. */
  checks: Check[];
  runs: Run[];
  /** By a run's id, the jobs that were read along the way. They do not say whether they have begun. */
  listedJobs?: Map<number, Check[]>;
  /** Why some checks may be missing. */
  warnings: string[];
  /** Why some checks have no ids. */
  notes?: string[];
}

export interface JobAddress {
  slug: Slug;
  id: number;
  runId?: number;
}

export interface Job extends JobAddress {
  name: string;
  sha: string;
  state: string;
  isFinished: boolean;
  currentStep?: string;
  failedSteps: string[];
  /** See `Check`. */
  attempt?: number;
}

export interface Annotation {
  /** Absent when it is about the whole job. */
  place?: { path: string; line: number };
  level: string;
  text: string;
}

export interface QueueState {
  /** The pull request's place in the queue, or its removal, as a check. */
  check: Check;
  /** The commit that the queue tests, or tested. */
  sha?: string;
  removedAt?: string;
}

export interface Rerun {
  /** What is left alone and why, and what else may start. */
  notes: string[];
  /** Absent if nothing is to be rerun. */
  start?(): Promise<unknown>;
}

export const RERUN_BY_ID = 'To rerun its failed jobs all the same, give its "run_id".';

export interface Builds {
  /** The runs at a commit. */
  readRuns(slug: Slug, sha: string): Promise<Run[]>;
  readReports(commit: Pick<Commit, "slug" | "sha" | "pull">): Promise<Reports>;
  readRun(slug: Slug, id: number): Promise<Run>;
  readJobs(run: Run): Promise<RunJobs>;
  readJob(job: JobAddress): Promise<Job>;
  /** Undefined if the log is gone. An address that is its own credential has no token. */
  locateLog(job: Job): Promise<{ url: string; token?: string } | undefined>;
  /** `isAskedFor`: the caller named this very run, and no other is rerun with it. */
  planRerun(run: Run, isAskedFor: boolean, checkout: CheckoutContext): Promise<Rerun>;
  /** Undefined unless the pull request is in a merge queue, or was removed from one after its last commit. */
  readMergeQueue?(pull: PullAddress): Promise<QueueState | undefined>;
  readAnnotations?(slug: Slug, checkRunId: number): Promise<Annotation[]>;
}
