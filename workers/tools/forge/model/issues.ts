import type { Slug } from "../../../../src/git/remote-url.js";
import type { Remark } from "./comments.js";
import type { Listed } from "./pulls.js";

export interface IssueQuery {
  /** "mine" are open and assigned to the token's owner. */
  filter: "open" | "mine" | "closed";
  /** Words to look for in the title and the text. */
  query?: string;
  label?: string;
}

export interface IssueSummary {
  number: number;
  title: string;
  /** "open" or "closed". */
  state: string;
  author: string;
  labels: string[];
  assignees: string[];
  commentCount: number;
  updatedAt: string;
}

export interface Issue extends IssueSummary {
  url: string;
  body: string;
  comments: Remark[];
}

export interface Issues {
  /** The newest first. */
  listIssues(slug: Slug, query: IssueQuery): Promise<Listed<IssueSummary>>;
  /** Undefined if the number is a pull request's. */
  readIssue(slug: Slug, number: number): Promise<Issue | undefined>;
}
