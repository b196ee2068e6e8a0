import { plural } from "../../../src/util/wording.js";
import { describeComment, describeThread } from "./comments/wording.js";
import { divergenceNote } from "./find/commit.js";
import { findPullRequest, labelOf } from "./find/pull-request.js";
import { forgeTool } from "./forge-tool.js";
import { type Comment, type CommentKind, idOf, type Thread } from "./model/comments.js";
import { markerOf } from "./model/marker.js";
import { QUOTE_NOTICE } from "./text.js";

/** A thread, a review's text or a comment in the conversation. */
interface Entry {
  text: string;
  isResolved: boolean;
  isAnswered: boolean;
}

const FILTERS = {
  unanswered: (entry: Entry) => !entry.isResolved && !entry.isAnswered,
  unresolved: (entry: Entry) => !entry.isResolved,
  all: () => true,
};

export const getPrComments = forgeTool<"get_pr_comments">(async ({ pr, filter = "unanswered" }, context) => {
  const pull = await findPullRequest(context, { pr });
  const [threads, reviews, conversation, divergence] = await Promise.all([
    context.forge.readThreads(pull),
    context.forge.readReviews(pull),
    context.forge.readConversation(pull),
    divergenceNote(context, pull),
  ]);
  const answered = new Set(conversation.map((comment) => markerOf(comment)?.to));
  const entryOf = (kind: CommentKind, comment: Comment): Entry => {
    const hasReply = answered.has(idOf(pull.number, kind, comment));
    return {
      text: describeComment(pull.number, kind, comment, hasReply),
      isResolved: comment.isHidden || comment.verdict === "dismissed",
      isAnswered: hasReply || markerOf(comment) !== undefined,
    };
  };
  // Bots' reports are long and seldom ask anything, so they go last.
  const peopleFirst = conversation.toSorted((a, b) => Number(a.isBot ?? false) - Number(b.isBot ?? false));
  const groups = {
    thread: threads.map((thread) => entryOfThread(pull.number, thread)),
    review: reviews.map((review) => entryOf("r", review)),
    comment: peopleFirst.map((comment) => entryOf("c", comment)),
  };

  const entries = Object.values(groups).flat();
  const shown = entries.filter(FILTERS[filter]);
  const counts = Object.entries(groups).map(([noun, group]) => plural(group.filter(FILTERS[filter]).length, noun));
  const others = entries.length - shown.length;
  return {
    top: [
      `${labelOf(pull)}${pull.isOpen ? "" : " (no longer open)"}, ${filter}: ${counts.join(", ")}.${others > 0 ? ` Filter "all" shows ${others} more.` : ""}`,
      divergence,
      shown.length > 0 && `${QUOTE_NOTICE} Answer with ${context.site.kind}_reply and an [id].`,
    ],
    body: shown.map(({ text }) => `\n${text}`).join("\n"),
  };
});

function entryOfThread(pr: number, thread: Thread): Entry {
  const last = thread.comments.at(-1);
  const isAnswered = last !== undefined && markerOf(last) !== undefined;
  return { text: describeThread(pr, thread), isResolved: thread.isResolved, isAnswered };
}
