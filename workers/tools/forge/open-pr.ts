import { Failure } from "../../../src/util/failure.js";
import { Limiter } from "../../../src/util/limiter.js";
import type { ForgeContext } from "./context.js";
import { createPull, type PullChanges } from "./create-pull.js";
import { pushedBranchOf } from "./find/branch.js";
import { divergenceNote } from "./find/commit.js";
import { labelOf, pullRequestOfBranch } from "./find/pull-request.js";
import { forgeTool } from "./forge-tool.js";
import type { PullAddress, PullState } from "./model/pulls.js";
import { checkText, MAX_BODY_LENGTH } from "./outgoing-text.js";
import { oneLine } from "./text.js";

/** A forge refuses a second pull request only into the same base, so calls take turns to look and then open. */
const openLock = new Limiter(1);

export const openPr = forgeTool<"open_pr">(async (args, context) => {
  const changes = { ...args, title: args.title?.trim() || undefined };
  checkText(context, "title", changes.title ?? "", context.forge.maxTitleLength);
  checkText(context, "body", changes.body ?? "", MAX_BODY_LENGTH);
  const { pull, isNew } = await findOrCreate(context, changes);

  const lines = [`${isNew ? "Opened" : "Already open:"} ${labelOf(pull)}`];
  try {
    const state = await context.forge.readPullState(pull);
    lines[0] += ` into ${oneLine(state.base)}${state.isDraft ? " as a draft" : ""} (${state.url})`;
    if (!isNew) for await (const change of updatePull(context, pull, state, changes)) lines.push(change);
    const reviewers = changes.reviewers?.map((name) => name.trim().replace(/^@/, "")) ?? [];
    if (reviewers.length > 0) {
      await context.forge.requestReviews(pull, reviewers);
      lines.push(`Asked ${oneLine(reviewers.join(", "), 600)} for a review.`);
    }
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure([...lines, error.message, "Calling again opens no second pull request."].join("\n"));
  }
  return { top: [await divergenceNote(context, pull)], body: lines.join("\n") };
});

async function findOrCreate(context: ForgeContext, changes: PullChanges) {
  if (!context.head.branch) throw new Failure("HEAD is detached. Check out a branch, push it, and call again.");
  const branch = await pushedBranchOf(context, context.head.branch);
  return openLock.run(context.call.cancellation, async () => {
    const known = await pullRequestOfBranch(context, branch);
    if (known?.isOpen) return { pull: known, isNew: false };
    return { pull: await createPull(context, branch, known, changes), isNew: true };
  });
}

/** Writes only what differs from `state`, and yields a sentence for each change once it is made. */
async function* updatePull(
  { forge }: ForgeContext,
  pull: PullAddress,
  state: PullState,
  { title, body, base, draft }: PullChanges,
): AsyncGenerator<string> {
  const edits = {
    ...(title !== undefined && title !== state.title && { title }),
    ...(body !== undefined && body.trim() !== state.body.trim() && { body }),
    ...(base && base !== state.base && { base }),
  };
  const edited = Object.keys(edits);
  const changesDraft = draft !== undefined && draft !== state.isDraft;
  // A maintainer's token could overwrite a contributor's description.
  if (!state.isOwn && (edited.length > 0 || changesDraft)) {
    throw new Failure(`It was opened by ${state.author}, not by the token's owner, so it was not edited.`);
  }
  if (edited.length > 0) {
    await forge.editPull(pull, state, edits);
    yield `Changed its ${edited.join(", ")}.`;
  }
  if (changesDraft) {
    await forge.setDraft(pull, { ...state, ...edits }, draft);
    yield draft ? "It is now a draft." : "It is now ready for review.";
  }
}
