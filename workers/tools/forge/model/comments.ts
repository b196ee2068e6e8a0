import type { PullAddress } from "./pulls.js";

/** A forge may number three kinds of comment separately: t is in a thread, r is a review's text, c is in the conversation. */
export const COMMENT_KINDS = ["t", "r", "c"] as const;
export type CommentKind = (typeof COMMENT_KINDS)[number];

/** An id holds all that is needed to find the comment again, whichever branch is checked out by then. */
export function idOf(pr: number, kind: CommentKind, { id }: Pick<Comment, "id">): string {
  return `${pr}-${kind}${id}`;
}

/** What someone wrote on an issue or a pull request. */
export interface Remark {
  author: string;
  body: string;
  createdAt: string;
  isBot?: boolean;
  /** A maintainer has folded it away. */
  isHidden?: boolean;
  /** Only the project's members can read it. */
  isInternal?: boolean;
}

export interface Comment extends Remark {
  id: string;
  url: string;
  /** Whether the token's owner wrote it. */
  isOwn: boolean;
  /** A review's verdict, such as "changes requested" or "dismissed". */
  verdict?: string;
}

export interface Place {
  path: string;
  /** Absent when the thread is about the whole file. */
  line?: number;
  startLine?: number;
  /** What the line's number counts in. */
  version: "head" | "base" | "earlier";
}

export interface Thread {
  /** The forge's own handle for it. */
  id: string;
  /** Absent when the thread is about the pull request as a whole. */
  place?: Place;
  isResolved: boolean;
  isOutdated: boolean;
  comments: Comment[];
}

export interface Reply {
  pull: PullAddress;
  /** Without one, the reply goes to the conversation. */
  thread?: Thread;
  /** The comment that is answered. */
  to: Comment;
  body: string;
}

export const HAS_DRAFT_REVIEW = "The token's owner has a draft review here, and must submit or discard it first.";

export interface Comments {
  /** A post that has not appeared this long after it was sent never will. */
  settleMs: number;
  /** What stands between "#" and the number in a comment's URL, and the kind of comment if that tells it. */
  anchors: Record<string, CommentKind | undefined>;
  /** Like the next two, this leaves out the drafts of a review that has not been submitted. */
  readThreads(pull: PullAddress): Promise<Thread[]>;
  /** The reviews that have a text of their own. */
  readReviews(pull: PullAddress): Promise<Comment[]>;
  readConversation(pull: PullAddress): Promise<Comment[]>;
  /** Returns the reply's URL. `onSend` runs just before the request leaves. */
  postReply(reply: Reply, onSend: () => void): Promise<string>;
  /** Returns false if this site has no way to. */
  resolveThread(pull: PullAddress, thread: Thread): Promise<boolean>;
}
