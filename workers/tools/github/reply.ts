import { Failure } from "../../../src/system/failure.js";
import { idOf, parseId } from "./comments/ids.js";
import { markerOf } from "./comments/marker.js";
import { type Posted, postOnce } from "./comments/post-once.js";
import { placeOf } from "./comments/wording.js";
import { labelOf } from "./find/pull-request.js";
import { githubTool, type Session } from "./session.js";

/** GitHub takes 65,536 characters, and the marker and a link need some. */
const MOST_BODY_LENGTH = 65_000;
const RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: { threadId: $id }) { thread { isResolved } } }";

const OUTCOMES: Record<Posted["how"], string> = {
  posted: "Replied",
  found: "Not posted again: this reply is already there",
  "found after its answer was lost": "GitHub's answer was lost, but the reply is there",
};

export const reply = githubTool<"github_reply">(async ({ comment_id, body, resolve }, session) => {
  const id = parseId(comment_id);
  checkBody(body, session.project.token.value);
  const { target, url, how } = await postOnce(session, id, body.trimEnd());
  const place = target.thread ? `in the thread on ${placeOf(target.thread)}` : "in the conversation";
  const posted = `${OUTCOMES[how]}, ${place}: ${url}`;
  const resolution = resolve ? `\n${await resolveThread(session, target, posted)}` : "";
  return { top: [labelOf(target.pull)], body: posted + resolution + (how === "found" ? laterComment(target) : "") };
});

/** Otherwise the thread would stay unanswered, however often the same call was made. */
function laterComment({ pull, thread }: Posted["target"]): string {
  const last = thread?.comments.at(-1);
  if (!last || markerOf(last)) return "";
  return `\nThe thread has gone on since. To answer its last comment, give the id ${idOf(pull.number, "t", last)}.`;
}

function checkBody(body: string, token: string): void {
  if (body.trim() === "") throw new Failure('"body" is empty. Write the reply in it.');
  if (body.length > MOST_BODY_LENGTH) {
    throw new Failure(`"body" has ${body.length} characters; the limit is ${MOST_BODY_LENGTH}. Shorten it.`);
  }
  if (body.includes(token)) throw new Failure('"body" holds the GitHub token, so nothing was posted. Take it out.');
}

async function resolveThread({ github }: Session, { thread }: Posted["target"], posted: string): Promise<string> {
  if (!thread) return "Only review threads can be resolved. This comment now counts as answered.";
  if (thread.isResolved) return "The thread was already resolved.";
  try {
    await github.mutate(RESOLVE, { id: thread.id });
    return "The thread is resolved.";
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(
      `${posted}\nResolving the thread failed: ${error.message}\nThe same call again will only resolve it.`,
    );
  }
}
