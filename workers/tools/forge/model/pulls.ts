import { isSameSlug, type Slug } from "../../../../src/git/remote-url.js";

/** The most pull requests or issues in one list. */
export const MAX_LISTED = 100;
/** Stands for the author of something whose account has been deleted. */
export const GHOST = "ghost";

export interface Listed<Item> {
  items: Item[];
  /** How many there are in all. */
  count: number;
}

/** A repository under its present name, which a remote may not have caught up with. */
export interface Repository {
  slug: Slug;
  defaultBranch: string;
  parent?: Slug;
}

export interface Branch {
  slug: Slug;
  name: string;
}

export interface PullAddress {
  slug: Slug;
  number: number;
}

export interface PullHead extends PullAddress {
  isOpen: boolean;
  sha: string;
  branch: string;
}

export type PullFilter = "open" | "mine" | "review_requested";

interface PullBasics {
  title: string;
  isDraft: boolean;
  author: string;
  base: string;
}

export interface PullSummary extends PullBasics {
  number: number;
  branch: string;
  reviewDecision?: string;
  updatedAt: string;
}

/** What editing a pull request starts from. Its title lacks any prefix that marks a draft. */
export interface PullState extends PullBasics {
  /** The forge's own handle for it, where its number does not do. */
  id?: string;
  url: string;
  body: string;
  /** Whether the token's owner opened it. */
  isOwn: boolean;
}

/** "clean" has no conflicts, and says nothing of the branch's rules. "unclear" is a refusal without a reason. */
export type Mergeability = "yes" | "clean" | "unstable" | "blocked" | "behind" | "conflicts" | "checking" | "unclear";

export interface PullDetails extends PullBasics {
  url: string;
  body: string;
  /** "open", "closed" or "merged". */
  state: string;
  /** The branch, after its owner and a colon if it is in a fork. */
  from: string;
  mergeability: Mergeability;
  /** GitLab counts no lines, and stops counting files, as in "1000+". */
  changes?: { files: number | string; lines?: { added: number; deleted: number } };
  reviewDecision?: string;
  /** Each reviewer's last word, such as "approved". */
  opinions: { author: string; state: string }[];
  awaitedReviews: number;
  threads: { isResolved: boolean }[];
}

interface PullEdits {
  title?: string;
  body?: string;
  base?: string;
}

interface NewPull {
  from: Branch;
  base: string;
  title: string;
  body?: string;
  isDraft?: boolean;
}

/** Reviewers as GitHub and Gitea take them: a team, written as "org/team", by its own name. */
export function peopleAndTeams(names: string[]): { reviewers: string[]; team_reviewers: string[] } {
  return {
    reviewers: names.filter((name) => !name.includes("/")),
    team_reviewers: names.filter((name) => name.includes("/")).map((name) => name.slice(name.indexOf("/") + 1)),
  };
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

/** A branch as a pull request into `base` names it: after its owner if it is in a fork, which may have been deleted. */
export function headName(base: Slug, from: Slug | null | undefined, branch: string): string {
  return from && isSameSlug(from, base) ? branch : `${from?.owner ?? GHOST}:${branch}`;
}
