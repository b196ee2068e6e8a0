// What has been said on a pull request. Only GraphQL knows whether a thread is resolved.
import { z } from "zod";
import type { Comment, Comments, Place, Remark, Reply, Thread } from "../model/comments.js";
import { GHOST, type PullAddress } from "../model/pulls.js";
import { enumToWords } from "../text.js";
import type { GitHub } from "./client.js";
import { allNodes, connectionOf, readPullList } from "./graphql.js";

const ID_IN_URL = /\d+$/;

const RemarkFields = z.object({
  author: z.object({ login: z.string(), __typename: z.string() }).nullable(),
  body: z.string(),
  createdAt: z.string(),
  isMinimized: z.boolean(),
});
const CommentFields = RemarkFields.extend({
  viewerDidAuthor: z.boolean(),
  url: z.string().regex(ID_IN_URL),
  /** Only a review, or a comment in a review, has a state. */
  state: z.string().optional(),
});
const ThreadFields = z.object({
  id: z.string(),
  path: z.string(),
  line: z.number().nullable(),
  startLine: z.number().nullable(),
  originalLine: z.number().nullable(),
  diffSide: z.string(),
  isResolved: z.boolean(),
  isOutdated: z.boolean(),
});

export const REMARK = { fields: "author { login __typename } body createdAt isMinimized", shape: RemarkFields };
const COMMENT = { fields: `${REMARK.fields} viewerDidAuthor url`, shape: CommentFields };
const REVIEW_COMMENT = { ...COMMENT, fields: `${COMMENT.fields} state` };
const THREAD_COMMENTS = connectionOf(REVIEW_COMMENT);
const THREAD = {
  // GitHub charges for the nodes that a query could return, and few threads have more than 20 comments.
  fields: `id path line startLine originalLine diffSide isResolved isOutdated comments(first: 20) ${THREAD_COMMENTS.fields}`,
  shape: ThreadFields.extend({ comments: THREAD_COMMENTS.shape }),
};
const LATER_COMMENTS = `query($id: ID!, $after: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $after) ${THREAD_COMMENTS.fields} } }
}`;
const LaterComments = z.object({ node: z.object({ comments: THREAD_COMMENTS.shape }) });
const RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: { threadId: $id }) { thread { isResolved } } }";

export function commentsOf(github: GitHub): Comments {
  return {
    // GitHub ends a request after ten seconds.
    settleMs: 12_000,
    anchors: { discussion_r: "t", r: "t", "pullrequestreview-": "r", "issuecomment-": "c" },
    readThreads: (pull) => readThreads(github, pull),
    readConversation: async (pull) => (await readPullList(github, pull, "comments", COMMENT)).map(commentOf),
    postReply: async (reply, onSend) => (await postReply(github, reply, onSend)).html_url,

    async readReviews(pull) {
      const reviews = await readPullList(github, pull, "reviews", REVIEW_COMMENT);
      return reviews
        .filter((review) => isPublished(review) && review.body.trim() !== "")
        .map((review) => ({ ...commentOf(review), verdict: review.state && enumToWords(review.state) }));
    },

    async resolveThread(_pull, { id }) {
      await github.mutate(RESOLVE, { id });
      return true;
    },
  };
}

async function readThreads(github: GitHub, pull: PullAddress): Promise<Thread[]> {
  const threads: Thread[] = [];
  for (const thread of await readPullList(github, pull, "reviewThreads", THREAD)) {
    const { id, isResolved, isOutdated } = thread;
    const all = await allNodes(async (after) => {
      if (after === null) return thread.comments;
      return (await github.query(LATER_COMMENTS, { id, after }, LaterComments)).node.comments;
    });
    const comments = all.filter(isPublished).map(commentOf);
    if (comments.length > 0) threads.push({ id, place: placeOf(thread), isResolved, isOutdated, comments });
  }
  return threads;
}

function postReply(github: GitHub, { pull: { slug, number }, thread, body }: Reply, onSend: () => void) {
  if (!thread) {
    const route = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments";
    return github.change(route, { ...slug, issue_number: number, body }, onSend);
  }
  // GraphQL would file the reply in a review that the owner is drafting, where nobody else sees it.
  const route = "POST /repos/{owner}/{repo}/pulls/{pull_number}/comments/{comment_id}/replies";
  return github.change(
    route,
    { ...slug, pull_number: number, comment_id: Number(thread.comments[0]?.id), body },
    onSend,
  );
}

export function remarkOf({ author, body, createdAt, isMinimized }: z.infer<typeof RemarkFields>): Remark {
  return {
    author: author?.login ?? GHOST,
    body,
    createdAt,
    isBot: author?.__typename === "Bot",
    isHidden: isMinimized,
  };
}

function commentOf(comment: z.infer<typeof CommentFields>): Comment {
  const { url, viewerDidAuthor } = comment;
  // The URL is the one source of the id that works everywhere: `databaseId` is too small for today's ids, and
  // Enterprise Server 3.12 lacks `fullDatabaseId`.
  return { ...remarkOf(comment), id: ID_IN_URL.exec(url)?.[0] ?? "", url, isOwn: viewerDidAuthor };
}

function placeOf({ path, line, startLine, originalLine, diffSide }: z.infer<typeof ThreadFields>): Place {
  if (line === null) return { path, line: originalLine ?? undefined, version: "earlier" };
  return { path, line, startLine: startLine ?? undefined, version: diffSide === "LEFT" ? "base" : "head" };
}

/** GitHub shows the token's owner the drafts of a review that they have not submitted. */
function isPublished({ state }: z.infer<typeof CommentFields>): boolean {
  return state !== "PENDING";
}
