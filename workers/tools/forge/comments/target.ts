import { nameOf, type Slug } from "../../../../src/git/remote-url.js";
import { Failure } from "../../../../src/util/failure.js";
import type { ForgeContext } from "../context.js";
import { findPullRequest, labelOf } from "../find/pull-request.js";
import { findInRepositories } from "../find/repositories.js";
import { COMMENT_KINDS, type Comment, type CommentKind, idOf, type Thread } from "../model/comments.js";
import { type Marker, markerOf } from "../model/marker.js";
import type { PullAddress } from "../model/pulls.js";

const OWN_ID = /^(?:(\d{1,9})-([trc]))?(\d{1,19})$/;
const COMMENT_URL = /^https?:\/\/[^/]+\/(.+?)(?:\/-)?\/(?:pulls?|merge_requests)\/(\d{1,9})[^#]*#([a-z_-]+)(\d{1,19})$/;

/** A bare number leaves the pull request and the kind open, and on some forges a URL leaves the kind open. */
export interface CommentId {
  pr?: number;
  kind?: CommentKind;
  number: string;
  /** The repository as owner/name, when the id was given as a URL. */
  repository?: string;
}

/** A comment to answer, as it stands on the forge now. */
export interface ReplyTarget {
  pull: PullAddress;
  kind: CommentKind;
  id: string;
  comment: Comment;
  thread?: Thread;
  /** The comments among which a reply would be: the later ones in the thread, or the conversation. */
  possibleReplies: Comment[];
}

export function parseId({ forge: { anchors }, site }: ForgeContext, given: string): CommentId {
  const text = given.trim().replace(/^\[(.*)\]$/, "$1");
  const own = OWN_ID.exec(text);
  if (own?.[3]) return { pr: Number(own[1]) || undefined, kind: own[2] as CommentKind | undefined, number: own[3] };
  const [, repository, pr, anchor = "", number] = COMMENT_URL.exec(text) ?? [];
  if (number && Object.hasOwn(anchors, anchor)) return { repository, pr: Number(pr), kind: anchors[anchor], number };
  throw new Failure(
    `"comment_id" must be an id from ${site.kind}_get_pr_comments, such as "42-t1001", or a comment's URL.`,
  );
}

export async function findTarget(context: ForgeContext, { pr, kind, number, repository }: CommentId) {
  const advice = `It may have been deleted. Take an id from ${context.site.kind}_get_pr_comments.`;
  const lookIn = async (pull: PullAddress) => {
    const found = await Promise.all(
      (kind ? [kind] : COMMENT_KINDS).map((each) => readTarget(context, pull, each, number)),
    );
    const [target, other] = found.filter((each) => each !== undefined);
    if (target && other) throw new Failure(`${number} could be ${target.id} or ${other.id}. Give one of these.`);
    return target;
  };
  if (pr !== undefined) {
    // A URL may also hold the path that the site is served under.
    const isNamed = (slug: Slug) =>
      !repository || `/${repository}`.toLowerCase().endsWith(`/${nameOf(slug)}`.toLowerCase());
    const look = async (slug: Slug) => (isNamed(slug) ? lookIn({ slug, number: pr }) : undefined);
    return findInRepositories(context, look, { what: `comment ${pr}-${kind ?? ""}${number}`, advice });
  }
  const pull = await findPullRequest(context, {});
  const target = await lookIn(pull);
  if (!target) throw new Failure(`There is no comment ${number} in ${labelOf(pull)}. ${advice}`);
  return target;
}

/** The reply with this marker, if it has been posted. */
export function findReply({ thread, possibleReplies }: ReplyTarget, wanted: Marker): Comment | undefined {
  return possibleReplies.find((comment) => {
    const marker = markerOf(comment);
    // Within a thread, the same words answer whichever earlier comment they are said to.
    return marker?.text === wanted.text && (thread !== undefined || marker.to === wanted.to);
  });
}

export async function readTarget(
  context: ForgeContext,
  pull: PullAddress,
  kind: CommentKind,
  number: string,
): Promise<ReplyTarget | undefined> {
  const isWanted = (comment: Comment) => comment.id === number;
  const place = { pull, kind, id: idOf(pull.number, kind, { id: number }) };
  if (kind === "t") {
    const thread = (await context.forge.readThreads(pull)).find(({ comments }) => comments.some(isWanted));
    const comment = thread?.comments.find(isWanted);
    if (!thread || !comment) return undefined;
    return { ...place, comment, thread, possibleReplies: thread.comments.slice(thread.comments.indexOf(comment) + 1) };
  }
  const possibleReplies = await context.forge.readConversation(pull);
  const comment = (kind === "c" ? possibleReplies : await context.forge.readReviews(pull)).find(isWanted);
  return comment && { ...place, comment, possibleReplies };
}
