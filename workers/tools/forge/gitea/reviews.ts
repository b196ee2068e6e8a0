// A pull request's reviews, and the threads that their comments make up.
import { z } from "zod";
import { groupBy } from "../../../../src/util/group-by.js";
import { Login, Time } from "../api/shapes.js";
import type { Comment, Thread } from "../model/comments.js";
import { markerOf } from "../model/marker.js";
import type { PullAddress } from "../model/pulls.js";
import { type Gitea, listOf, pathIn } from "./client.js";

const Review = z.object({
  id: z.number(),
  user: Login,
  team: z.object({ name: z.string() }).nullish(),
  state: z.string(),
  body: z.string(),
  dismissed: z.boolean(),
  /** The pull request's diff has changed since. */
  stale: z.boolean(),
  comments_count: z.number(),
  submitted_at: Time,
  html_url: z.string(),
});
export type Review = z.infer<typeof Review>;

export const PlainComment = z.object({
  id: z.number(),
  user: Login,
  body: z.string(),
  created_at: Time,
  html_url: z.string(),
});
export type PlainComment = z.infer<typeof PlainComment>;
const CodeComment = PlainComment.extend({
  path: z.string(),
  /** The line in the new file, or 0 if `original_position` has the line in the old one. */
  position: z.number(),
  original_position: z.number(),
  resolver: z.object({}).nullish(),
});
type CodeComment = z.infer<typeof CodeComment> & { review: Review };

const VERDICTS: Record<string, string> = {
  APPROVED: "approved",
  REQUEST_CHANGES: "changes requested",
  COMMENT: "commented",
};

/** Drafts are among them: those of the token's owner, and for an administrator everyone's. */
export function listReviews(gitea: Gitea, { slug, number }: PullAddress): Promise<Review[]> {
  return gitea.list(pathIn(slug, "pulls", number, "reviews"), listOf(Review));
}

export function isDraft({ state }: Review): boolean {
  return state === "PENDING";
}

export function verdictOf({ state, dismissed }: Review): string | undefined {
  return dismissed ? "dismissed" : VERDICTS[state];
}

export function commentOf({ id, user, body, created_at, html_url }: PlainComment, viewer: string): Comment {
  return { id: String(id), author: user, body, createdAt: created_at, url: html_url, isOwn: user === viewer };
}

/** Gitea has no threads in its API. Its pages show the comments on one line as one. */
export async function readThreads(gitea: Gitea, pull: PullAddress): Promise<Thread[]> {
  const [reviews, viewer] = await Promise.all([listReviews(gitea, pull), gitea.viewer()]);
  const readComments = async (review: Review): Promise<CodeComment[]> => {
    const path = pathIn(pull.slug, "pulls", pull.number, "reviews", review.id, "comments");
    return (await gitea.get(path, listOf(CodeComment))).map((comment) => ({ ...comment, review }));
  };
  const withComments = reviews.filter((review) => !isDraft(review) && review.comments_count > 0);
  const all = (await gitea.call.readEach(withComments, readComments)).flat().sort((a, b) => a.id - b.id);
  const byLine = groupBy(all, ({ path, position, original_position }) => `${position} ${original_position} ${path}`);
  return [...byLine.values()].map((comments) => threadOf(comments, viewer));
}

/** The thread's id lists the comments that have yet to be resolved. */
function threadOf(comments: [CodeComment, ...CodeComment[]], viewer: string): Thread {
  const [{ path, position, original_position, review }] = comments;
  // Each review's comments on a line are resolved on their own, through the first of them.
  const open = comments.filter(
    (comment) =>
      comment === comments.find((other) => other.review === comment.review) &&
      !comment.resolver &&
      !markerOf(commentOf(comment, viewer)),
  );
  const version = position === 0 ? "base" : review.stale ? "earlier" : "head";
  return {
    id: open.map(({ id }) => id).join(" "),
    place: { path, line: position || original_position || undefined, version },
    isResolved: open.length === 0,
    isOutdated: false,
    comments: comments.map((comment) => commentOf(comment, viewer)),
  };
}
