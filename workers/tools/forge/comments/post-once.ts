// A reply is never posted twice: replies take turns, each looks before it posts, and none is sent again blindly.
import { join } from "node:path";
import { StateFile } from "../../../../src/state/state-files.js";
import { Failure, messageOf } from "../../../../src/util/failure.js";
import { Limiter } from "../../../../src/util/limiter.js";
import { LostAnswer } from "../api/exchange.js";
import type { ForgeContext } from "../context.js";
import { type Marker, markerFor, withMarker } from "../model/marker.js";
import { type CommentId, findReply, findTarget, type ReplyTarget, readTarget } from "./target.js";

const FIRST_PAUSE_MS = 500;
/** A post is not begun without the time to hear how it went. */
const TIME_TO_POST_MS = 5000;
const REPEAT = "Call again with the same arguments: that looks first, and posts only if the reply is not there.";

export interface Posted {
  target: ReplyTarget;
  url: string;
  how: "posted" | "found" | "found after its answer was lost";
}

const limiter = new Limiter(1);

export function postOnce(context: ForgeContext, id: CommentId, body: string): Promise<Posted> {
  return limiter.run(context.call.cancellation, () => lookAndPost(context, id, body));
}

async function lookAndPost(context: ForgeContext, id: CommentId, text: string): Promise<Posted> {
  const { call, forge, stateDir, repo } = context;
  // A post whose answer has not been seen is recorded on disk, so that a restarted worker waits for it too.
  const unconfirmed = new StateFile<{ sentAt: number }>(join(stateDir, "replies", `${repo.name}.json`), 1);
  const settledAt = Math.min(unconfirmed.read()?.sentAt ?? 0, Date.now()) + forge.settleMs;
  const lookedAt = Date.now();
  const target = await findTarget(context, id);
  const marker = markerFor(target.id, text);
  const known =
    findReply(target, marker)?.url ?? (lookedAt < settledAt && (await watchFor(context, target, marker, settledAt)));
  if (known) return { target, url: known, how: "found" };
  if (call.spareMs(TIME_TO_POST_MS) < 0) throw new Failure("Too little time was left to post. Call again.");

  const { pull, thread, comment } = target;
  // The conversation has no threads, so a link says what is being answered.
  const body = withMarker(thread ? text : `In reply to ${comment.url}\n\n${text}`, marker);
  let sentAt = 0;
  const onSend = () => {
    sentAt = Date.now();
    unconfirmed.write({ sentAt });
  };
  try {
    const url = await forge.postReply({ pull, thread, to: comment, body }, onSend);
    unconfirmed.remove();
    return { target, url, how: "posted" };
  } catch (error) {
    if (!(error instanceof LostAnswer)) {
      unconfirmed.remove();
      throw error instanceof Failure ? new Failure(`${error.message} Nothing was posted.`) : error;
    }
    const url = await watchFor(context, target, marker, sentAt + forge.settleMs).catch((cause) => {
      throw new Failure(`${error.message} Whether the reply was posted is unknown: ${messageOf(cause)}\n${REPEAT}`);
    });
    unconfirmed.remove();
    if (!url) throw new Failure(`${error.message} The reply has not appeared, and was not sent again.\n${REPEAT}`);
    return { target, url, how: "found after its answer was lost" };
  }
}

/** Polls for the reply, and returns its URL. Gives up only after a read that began later than `until`. */
async function watchFor(context: ForgeContext, target: ReplyTarget, marker: Marker, until: number) {
  for (let pause = FIRST_PAUSE_MS; ; pause *= 2) {
    context.call.reportProgress("Looking whether a reply whose answer was lost has arrived");
    await context.call.sleep(Math.min(pause, until - Date.now()));
    const isLast = Date.now() >= until;
    const now = await readTarget(context, target.pull, target.kind, target.comment.id);
    const url = now && findReply(now, marker)?.url;
    if (url || isLast) return url;
  }
}
