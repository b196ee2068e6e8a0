// What the stand-in knows, in the shapes that GitHub publishes. A field may be left out, but not misspelt or mistyped.
import type * as Graph from "@octokit/graphql-schema";
import type { components } from "@octokit/openapi-types";

export type Some<T> = T extends (infer Item)[]
  ? Some<Item>[]
  : T extends object
    ? { [Key in keyof T]?: Some<T[Key]> }
    : T;
type Schema<Name extends keyof components["schemas"]> = Some<components["schemas"][Name]>;

export const VIEWER = "owner";
const WEB = "https://github.example";

let lastId = 1000;
/** Never reused, so that nothing a worker has cached can pass for a later test's. */
const nextId = () => ++lastId;

type Said = "fullDatabaseId" | "body" | "createdAt" | "url" | "isMinimized" | "viewerDidAuthor";
export type Comment = Pick<Graph.IssueComment, Said> & {
  author: Some<Graph.User | Graph.Bot> | null;
  state: Graph.PullRequestReviewState | Graph.PullRequestReviewCommentState;
};
export type Thread = Some<Omit<Graph.PullRequestReviewThread, "comments">> & { comments: Comment[] };

export type Issue = Some<Omit<Graph.Issue, "comments">> & { comments: Some<Graph.IssueComment>[] };

export class Repository {
  ownerType: "User" | "Organization" = "User";
  readonly branches = new Map<string, string>();
  readonly tags = new Map<string, string>();
  readonly pulls: Pull[] = [];
  readonly runs: Run[] = [];
  readonly issues: Issue[] = [];
  readonly otherChecks: (Schema<"check-run"> & { annotations?: Schema<"check-annotation">[] })[] = [];
  readonly statuses: (Schema<"simple-commit-status"> & { sha: string })[] = [];

  constructor(
    readonly name: string,
    readonly parent?: Repository,
  ) {}

  get rest(): Schema<"repository"> & Schema<"full-repository"> {
    const [login, name] = this.name.split("/");
    return { name, full_name: this.name, owner: { login, type: this.ownerType }, default_branch: "main" };
  }

  addPull(number: number, branch: string, sha: string, from: Repository = this): Pull {
    const pull = new Pull(this, number, branch, sha, from);
    from.branches.set(branch, sha);
    this.pulls.unshift(pull);
    return pull;
  }

  addRun(sha: string, name: string, fields: Schema<"workflow-run"> = {}): Run {
    const run = new Run(this, { head_sha: sha, name, ...fields });
    this.runs.unshift(run);
    return run;
  }

  addCheck(sha: string, name: string, fields: Repository["otherChecks"][number]): void {
    const output = { title: null, summary: null };
    const base = { id: nextId(), head_sha: sha, name, status: "completed", app: { slug: "other" }, output } as const;
    this.otherChecks.push({ ...base, check_suite: { id: nextId() }, ...fields });
  }

  addStatus(sha: string, context: string, state: string, description: string | null = null): void {
    this.statuses.push({ sha, context, state, description, target_url: `https://ci.example/${context}` });
  }
}

export class Pull {
  readonly threads: Thread[] = [];
  readonly reviews: Comment[] = [];
  readonly conversation: Comment[] = [];
  readonly fields: Some<Graph.PullRequest>;
  /** Logins, and teams' names. */
  readonly requestedReviewers = new Set<string>();
  readonly timeline: Some<Graph.PullRequestTimelineItems>[] = [];

  constructor(
    readonly home: Repository,
    readonly number: number,
    readonly branch: string,
    public sha: string,
    readonly from: Repository,
  ) {
    this.fields = {
      id: `PR_${nextId()}`,
      number,
      viewerDidAuthor: true,
      updatedAt: "2026-03-02T09:30:00Z",
      isMergeQueueEnabled: false,
      title: "Round totals to cents",
      body: "",
      url: `${WEB}/${home.name}/pull/${number}`,
      state: "OPEN",
      isDraft: false,
      author: user(VIEWER),
      baseRefName: "main",
      headRefName: branch,
      headRepositoryOwner: user(from.rest.owner?.login ?? ""),
      isCrossRepository: from !== home,
      mergeable: "MERGEABLE",
      mergeStateStatus: "CLEAN",
      additions: 12,
      deletions: 3,
      changedFiles: 2,
    };
  }

  get rest(): Schema<"pull-request"> & Schema<"pull-request-simple"> {
    const state = this.fields.state === "OPEN" ? "open" : "closed";
    const label = `${this.from.rest.owner?.login}:${this.branch}`;
    return {
      number: this.number,
      state,
      head: { sha: this.sha, ref: this.branch, label },
      base: { repo: this.home.rest },
    };
  }

  /** Each of `said` is a login and its words. */
  addThread(path: string, line: number | null, said: [string, string][], fields: Partial<Thread> = {}): Thread {
    const flags = { isResolved: false, isOutdated: false, diffSide: "RIGHT" } as const;
    const thread: Thread = {
      id: `PRRT_${nextId()}`,
      path,
      line,
      originalLine: line,
      ...flags,
      ...fields,
      comments: [],
    };
    for (const [login, body] of said) this.addToThread(thread, login, body);
    this.threads.push(thread);
    return thread;
  }

  addToThread(thread: Thread, login: string, body: string): Comment {
    return this.add(thread.comments, "discussion_r", login, body, "SUBMITTED");
  }

  addReview(login: string, body: string, state: Graph.PullRequestReviewState): Comment {
    return this.add(this.reviews, "pullrequestreview-", login, body, state);
  }

  addComment(login: string, body: string): Comment {
    return this.add(this.conversation, "issuecomment-", login, body, "SUBMITTED");
  }

  private add(list: Comment[], anchor: string, login: string, body: string, state: Comment["state"]): Comment {
    const id = nextId();
    const comment: Comment = {
      fullDatabaseId: String(id),
      author: login.endsWith("[bot]") ? { __typename: "Bot", login: login.slice(0, -5) } : user(login),
      viewerDidAuthor: login === VIEWER,
      body,
      state,
      createdAt: "2026-03-02T09:30:00Z",
      url: `${this.fields.url}#${anchor}${id}`,
      isMinimized: false,
    };
    list.push(comment);
    return comment;
  }
}

export interface Job {
  rest: Schema<"job">;
  /** Without one, the log has expired. */
  log?: string | Buffer;
  annotations: Schema<"check-annotation">[];
  deployment?: Schema<"deployment-simple">;
}

export class Run {
  readonly jobs: Job[] = [];
  readonly rest: Schema<"workflow-run">;

  constructor(
    private readonly home: Repository,
    fields: Schema<"workflow-run">,
  ) {
    const id = nextId();
    const identity = { id, workflow_id: nextId(), check_suite_id: nextId(), run_attempt: 1, event: "pull_request" };
    const html_url = `${WEB}/${home.name}/actions/runs/${id}`;
    this.rest = {
      ...identity,
      path: ".github/workflows/ci.yml",
      html_url,
      status: "completed",
      conclusion: "success",
      ...fields,
    };
  }

  /** A job without a conclusion is still running. */
  addJob(name: string, conclusion: Schema<"job">["conclusion"], log?: Job["log"], step = "Test"): Job {
    const id = nextId();
    const { head_sha, name: workflow_name, id: run_id } = this.rest;
    const check_run_url = `${WEB}/api/v3/repos/${this.home.name}/check-runs/${id}`;
    const job = { rest: { id, name, run_id, head_sha, workflow_name, check_run_url }, log, annotations: [] };
    this.jobs.push(job);
    this.conclude(job, conclusion, step);
    return job;
  }

  conclude(job: Job, conclusion: Schema<"job">["conclusion"], step = "Test"): void {
    const status = conclusion ? "completed" : "in_progress";
    job.rest = { ...job.rest, status, conclusion, steps: [{ name: step, number: 1, status, conclusion }] };
    const conclusions = this.jobs.map(({ rest }) => rest.conclusion);
    const isOver = conclusions.every(Boolean);
    this.rest.status = isOver ? "completed" : "in_progress";
    const worst = (["failure", "timed_out", "cancelled"] as const).find((each) => conclusions.includes(each));
    const best = conclusions.every((each) => each === "skipped") ? "skipped" : "success";
    this.rest.conclusion = isOver ? (worst ?? best) : null;
  }

  get checkRuns(): Schema<"check-run">[] {
    return this.jobs.map(({ rest: { id, name, status, conclusion, head_sha }, deployment }) => ({
      ...{ id, name, status, conclusion, head_sha, deployment },
      app: { slug: "github-actions" },
      check_suite: { id: Number(this.rest.check_suite_id) },
      details_url: `${this.rest.html_url}/job/${id}`,
      output: { title: null, summary: null },
    }));
  }
}

function user(login: string): Some<Graph.User> {
  return { __typename: "User", login };
}
