import { Failure } from "../../../src/util/failure.js";
import { clip, plural } from "../../../src/util/wording.js";
import { type Posted, postOnce } from "./comments/post-once.js";
import { parseId } from "./comments/target.js";
import { describeComment, placeOf } from "./comments/wording.js";
import type { ForgeContext } from "./context.js";
import { labelOf } from "./find/pull-request.js";
import { forgeTool } from "./forge-tool.js";
import { idOf } from "./model/comments.js";
import { markerOf } from "./model/marker.js";
import { checkText, MAX_BODY_LENGTH } from "./outgoing-text.js";
import { QUOTE_NOTICE } from "./text.js";

/** The answer must fit one page, since asking for a second page would be another reply. */
const MAX_LATER_COMMENTS = 3;
const LATER_LENGTH = 600;

export const reply = forgeTool<"reply">(async ({ comment_id, body, resolve }, context) => {
  const id = parseId(context, comment_id);
  if (body.trim() === "") throw new Failure('"body" is empty. Write the reply in it.');
  checkText(context, "body", body, MAX_BODY_LENGTH);
  const { target, url, how } = await postOnce(context, id, body.trimEnd());
  const place = target.thread ? `in the thread on ${placeOf(target.thread)}` : "in the conversation";
  const outcomes: Record<Posted["how"], string> = {
    posted: "Replied",
    found: "Not posted again: this reply is already there",
    "found after its answer was lost": `${context.site.name}'s answer was lost, but the reply is there`,
  };
  const posted = `${outcomes[how]}, ${place}: ${url}`;
  const last = target.thread?.comments.at(-1);
  // A repeat must not close the thread over what was said after the reply.
  const hasLaterComment = how === "found" && last !== undefined && !markerOf(last);
  const lines = [posted];
  if (hasLaterComment) {
    const left = resolve && !target.thread?.isResolved ? ", so it was left open" : "";
    lines.push(
      `The thread has gone on since${left}. To answer its last comment, give the id ${idOf(target.pull.number, "t", last)}.`,
    );
  } else if (resolve) lines.push(await resolveThread(context, target, posted));
  return { top: [labelOf(target.pull)], body: [...lines, ...laterComments(target)].join("\n") };
});

/** Quotes the comments after the answered one. The caller may not have seen them, and the thread now counts as answered. */
function laterComments({ pull, thread, possibleReplies }: Posted["target"]): string[] {
  const later = thread ? possibleReplies.filter((comment) => !markerOf(comment)) : [];
  if (later.length === 0) return [];
  const shown = later
    .slice(-MAX_LATER_COMMENTS)
    .map((comment) => ({ ...comment, body: clip(comment.body, LATER_LENGTH) }));
  return [
    `The one that you answered is followed by ${plural(later.length, "comment")}, ending as below. ${QUOTE_NOTICE}`,
    ...shown.map((comment) => describeComment(pull.number, "t", comment)),
  ];
}

async function resolveThread(
  { forge, site }: ForgeContext,
  { pull, thread }: Posted["target"],
  posted: string,
): Promise<string> {
  if (!thread) return "Only review threads can be resolved. This comment now counts as answered.";
  if (thread.isResolved) return "The thread was already resolved.";
  try {
    if (await forge.resolveThread(pull, thread)) return "The thread is resolved.";
    return `This ${site.name} cannot resolve a thread through its API. A person can, at ${thread.comments[0]?.url}`;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(
      `${posted}\nResolving the thread failed: ${error.message}\nThe same call again will only resolve it.`,
    );
  }
}
