// What the tools need from a forge. An implementation holds only its API and what that API's answers mean.
import type { Slug } from "../../../../src/git/remote-url.js";
import type {
  Annotation,
  Commit,
  Job,
  JobAddress,
  LogSource,
  QueueState,
  Reports,
  Rerun,
  Run,
  RunJobs,
} from "./builds.js";
import type { Comment, CommentId, Reply, Thread } from "./comments.js";
import type { Issue, IssueQuery, IssueSummary } from "./issues.js";
import type {
  Branch,
  Listed,
  NewPull,
  PullAddress,
  PullDetails,
  PullEdits,
  PullFilter,
  PullHead,
  PullState,
  PullSummary,
  Repository,
} from "./pulls.js";

/** A forge for one tool call. A method rejects with a `Refused` of status 404 where the thing does not exist. */
export interface Forge extends Repositories, Pulls, Comments, Builds, Issues {}

export interface Repositories {
  readRepository(slug: Slug): Promise<Repository>;
  /** Whether the repository may belong to an organisation, as opposed to a person. */
  isOrganisations(slug: Slug): Promise<boolean>;
  /** The commit at the tip of a branch. */
  readTip(branch: Branch): Promise<string>;
  hasTag(slug: Slug, name: string): Promise<boolean>;
  /** The commit that a branch, a tag or the start of an id names. */
  resolveCommit(slug: Slug, ref: string): Promise<string>;
}

export interface Pulls {
  maxTitleLength: number;
  readPull(pull: PullAddress): Promise<PullHead>;
  /** Pull requests into `slug` from the branch, the newest first. At least the newest open one, else the newest. */
  pullsFromBranch(slug: Slug, branch: Branch, state: "open" | "all"): Promise<PullHead[]>;
  pullsWithCommit(slug: Slug, sha: string): Promise<PullHead[]>;
  /** The open ones, the last updated first. */
  listPulls(slug: Slug, filter: PullFilter): Promise<Listed<PullSummary>>;
  readPullDetails(pull: PullAddress): Promise<PullDetails>;
  readPullState(pull: PullAddress): Promise<PullState>;
  createPull(slug: Slug, pull: NewPull): Promise<PullHead>;
  editPull(pull: PullAddress, state: PullState, edits: PullEdits): Promise<void>;
  setDraft(pull: PullAddress, state: PullState, isDraft: boolean): Promise<void>;
  /** A name with a slash is a team. Those who have been asked already stay. */
  requestReviews(pull: PullAddress, names: string[]): Promise<void>;
}

export interface Comments {
  /** A post that has not appeared this long after it was sent never will. */
  settleMs: number;
  /** Like the next two, this leaves out the drafts of a review that has not been submitted. */
  readThreads(pull: PullAddress): Promise<Thread[]>;
  /** The reviews that have a text of their own. */
  readReviews(pull: PullAddress): Promise<Comment[]>;
  readConversation(pull: PullAddress): Promise<Comment[]>;
  parseCommentUrl(url: string): CommentId | undefined;
  /** Returns the reply's URL. `onSend` runs just before the request leaves. */
  postReply(reply: Reply, onSend: () => void): Promise<string>;
  /** Returns false if this site has no way to. */
  resolveThread(pull: PullAddress, thread: Thread): Promise<boolean>;
}

export interface Builds {
  /** The runs at a commit. */
  readRuns(slug: Slug, sha: string): Promise<Run[]>;
  readReports(commit: Pick<Commit, "slug" | "sha" | "pull">): Promise<Reports>;
  readRun(slug: Slug, id: number): Promise<Run>;
  readJobs(run: Run): Promise<RunJobs>;
  readJob(job: JobAddress): Promise<Job>;
  /** Undefined if the log is gone. */
  locateLog(job: Job): Promise<LogSource | undefined>;
  /** `isAskedFor`: the caller named this very run, and no other is rerun with it. */
  planRerun(run: Run, isAskedFor: boolean): Promise<Rerun>;
  /** Undefined unless the pull request is in a merge queue, or was removed from one after its last commit. */
  readMergeQueue?(pull: PullAddress): Promise<QueueState | undefined>;
  readAnnotations?(slug: Slug, checkRunId: number): Promise<Annotation[]>;
}

export interface Issues {
  /** The newest first. */
  listIssues(slug: Slug, query: IssueQuery): Promise<Listed<IssueSummary>>;
  /** Undefined if the number is a pull request's. */
  readIssue(slug: Slug, number: number): Promise<Issue | undefined>;
}
