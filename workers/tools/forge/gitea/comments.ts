import { z } from "zod";
import { Failure } from "../../../../src/util/failure.js";
import { TIMEOUT_MS } from "../api/exchange.js";
import { type Comments, HAS_DRAFT_REVIEW, type Reply, type Thread } from "../model/comments.js";
import { type Gitea, ifUnsupported, listOf, pathIn } from "./client.js";
import { commentOf, isDraft, listReviews, PlainComment, readThreads, verdictOf } from "./reviews.js";

const Posted = z.object({ id: z.number(), html_url: z.string() });

export function commentsOf(gitea: Gitea): Comments {
  return {
    // Gitea gives up a request when its client does.
    settleMs: TIMEOUT_MS + 2000,
    anchors: { "issuecomment-": undefined },
    readThreads: (pull) => readThreads(gitea, pull),

    async readReviews(pull) {
      const [reviews, viewer] = await Promise.all([listReviews(gitea, pull), gitea.viewer()]);
      return reviews
        .filter((review) => !isDraft(review) && review.body.trim() !== "")
        .map((review) => {
          // A review's link has the number of the comment that shows it, which is unique among all comments.
          const id = Number(/#issuecomment-(\d+)$/.exec(review.html_url)?.[1] ?? review.id);
          const comment = commentOf({ ...review, id, created_at: review.submitted_at }, viewer);
          return { ...comment, verdict: verdictOf(review) };
        });
    },

    async readConversation({ slug, number }) {
      const [comments, viewer] = await Promise.all([
        gitea.get(pathIn(slug, "issues", number, "comments"), listOf(PlainComment)),
        gitea.viewer(),
      ]);
      return comments.map((comment) => commentOf(comment, viewer));
    },

    async postReply(reply, onSend) {
      const { pull, thread, to, body } = reply;
      const post = (...path: (string | number)[]) =>
        gitea.change("POST", pathIn(pull.slug, ...path), { body }, Posted, onSend);
      if (!thread) return (await post("issues", pull.number, "comments")).html_url;
      const posted = await post("pulls", pull.number, "comments", to.id, "replies").catch(ifUnsupported);
      return (posted ?? (await replyAsReview(gitea, reply, thread, onSend))).html_url;
    },

    async resolveThread({ slug }, thread) {
      for (const id of thread.id.split(" ")) {
        const request = gitea.request("POST", pathIn(slug, "pulls/comments", id, "resolve"));
        if (!(await gitea.write(request).catch(ifUnsupported))) return false;
      }
      return true;
    },
  };
}

/** Where the API has no replies, a review with one comment on the same line joins the thread. */
async function replyAsReview(gitea: Gitea, { pull, body }: Reply, { place }: Thread, onSend: () => void) {
  const viewer = await gitea.viewer();
  const side = place?.version === "base" ? "old_position" : "new_position";
  const comment = { path: place?.path, body, [side]: place?.line };
  const path = pathIn(pull.slug, "pulls", pull.number, "reviews");
  return gitea.change("POST", path, { event: "COMMENT", comments: [comment] }, Posted, async () => {
    // Gitea would add the comment to the draft, and publish all of it.
    if ((await listReviews(gitea, pull)).some((review) => isDraft(review) && review.user === viewer))
      throw new Failure(`${HAS_DRAFT_REVIEW} On this ${gitea.access.site.name}, a reply in a thread would publish it.`);
    onSend();
  });
}
