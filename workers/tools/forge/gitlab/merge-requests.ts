import { z } from "zod";
import type { Slug } from "../../../../src/git/remote-url.js";
import { Failure } from "../../../../src/util/failure.js";
import { ignoring } from "../api/refusals.js";
import { DraftPrefix } from "../model/draft-title.js";
import {
  headName,
  type Mergeability,
  type PullAddress,
  type PullDetails,
  type PullHead,
  type Pulls,
} from "../model/pulls.js";
import { oneLine } from "../text.js";
import { type GitLab, pathIn, User, Username } from "./client.js";
import { readThreads } from "./comments.js";
import { MergeRequest, pathOf, readMergeRequest, requestsWithCommit } from "./merge-request.js";
import { escapeQuickActions, unescapeQuickActions } from "./quick-actions.js";

const DRAFT = new DraftPrefix("Draft: ", /^(\s*(Draft:|\[Draft\]|\(Draft\)))+/i);
/** Every other status names a rule that holds the merge back. */
const MERGE_STATUSES: Record<string, Mergeability> = {
  mergeable: "yes",
  conflict: "conflicts",
  need_rebase: "behind",
  checking: "checking",
  unchecked: "checking",
  preparing: "checking",
  approvals_syncing: "checking",
};
const Reviewer = z.object({ user: Username, state: z.string() });
const Approvals = z.object({ approved_by: z.array(z.object({ user: Username })) });

export function pullsOf(gitlab: GitLab): Pulls {
  const edit = (pull: PullAddress, fields: object) => gitlab.change("PUT", pathOf(pull), fields, MergeRequest);
  return {
    maxTitleLength: 248,
    readPull: async (pull) => headOf(pull.slug, await readMergeRequest(gitlab, pull)),
    readPullDetails: (pull) => readDetails(gitlab, pull),

    async pullsFromBranch(slug, branch, state) {
      const { id } = await gitlab.project(branch.slug);
      const query = { source_branch: branch.name, source_project_id: id, state: state === "open" ? "opened" : "all" };
      const found = await gitlab.list(pathIn(slug, "merge_requests"), MergeRequest.array(), query);
      return found.filter(({ source_project_id }) => source_project_id === id).map((each) => headOf(slug, each));
    },

    pullsWithCommit: async (slug, sha) =>
      (await requestsWithCommit(gitlab, slug, sha)).sort((a, b) => b.iid - a.iid).map((each) => headOf(slug, each)),

    async listPulls(slug, filter) {
      const role = { open: undefined, mine: "author_id", review_requested: "reviewer_id" }[filter];
      const query = { state: "opened", order_by: "updated_at", ...(role && { [role]: (await gitlab.viewer()).id }) };
      const { items, count } = await gitlab.listFirst(pathIn(slug, "merge_requests"), MergeRequest.array(), query);
      return { items: items.map(basicsOf), count };
    },

    async readPullState(pull) {
      const [request, viewer] = await Promise.all([readMergeRequest(gitlab, pull), gitlab.viewer()]);
      const written = { title: DRAFT.strip(request.title), body: unescapeQuickActions(request.description) };
      return { ...basicsOf(request), ...written, isOwn: request.author === viewer.username };
    },

    async createPull(slug, { from, base, title, body, isDraft }) {
      const fields = {
        source_branch: from.name,
        target_branch: base,
        // Left out, it would be the parent of a fork, even for a merge request that is meant for the fork itself.
        target_project_id: (await gitlab.project(slug)).id,
        title: DRAFT.apply(title, isDraft),
        description: body && escapeQuickActions(body),
      };
      return headOf(slug, await gitlab.change("POST", pathIn(from.slug, "merge_requests"), fields, MergeRequest));
    },

    async editPull(pull, { isDraft }, { title, body, base }) {
      await edit(pull, {
        title: title && DRAFT.apply(title, isDraft),
        description: body && escapeQuickActions(body),
        target_branch: base,
      });
    },

    async setDraft(pull, { title }, isDraft) {
      await edit(pull, { title: DRAFT.apply(title, isDraft) });
    },

    async requestReviews(pull, names) {
      const wanted = await Promise.all(names.map((name) => findUser(gitlab, name)));
      const before = (await readMergeRequest(gitlab, pull)).reviewers ?? [];
      // The list replaces the one before it, and GitLab silently drops whom it does not accept.
      const reviewer_ids = [...new Set([...before, ...wanted].map(({ id }) => id))];
      const { reviewers } = await edit(pull, { reviewer_ids });
      const dropped = wanted.filter(({ id }) => !reviewers?.some((reviewer) => reviewer.id === id));
      if (dropped.length === 0) return;
      throw new Failure(
        `GitLab did not take ${dropped.map(({ username }) => username).join(", ")} as a reviewer. ` +
          "A reviewer must be able to read the project, and the Free tier allows only one.",
      );
    },
  };
}

async function readDetails(gitlab: GitLab, pull: PullAddress): Promise<PullDetails> {
  const [request, reviewers, approvals, threads] = await Promise.all([
    readMergeRequest(gitlab, pull),
    gitlab.get(pathOf(pull, "reviewers"), z.array(Reviewer)),
    gitlab.get(pathOf(pull, "approvals"), Approvals),
    readThreads(gitlab, pull),
  ]);
  const { state, source_project_id, source_branch, detailed_merge_status, has_conflicts, changes_count } = request;
  const source =
    source_project_id === null ? undefined : await gitlab.project(source_project_id).catch(ignoring(403, 404));
  const opinions = [
    ...reviewers
      .filter((each) => each.state === "requested_changes")
      .map(({ user }) => ({ author: user, state: "changes requested" })),
    ...approvals.approved_by.map(({ user }) => ({ author: user, state: "approved" })),
  ];
  const isAwaited = ({ user, state }: z.infer<typeof Reviewer>) =>
    state !== "reviewed" && !opinions.some(({ author }) => author === user);
  const lacksApproval = detailed_merge_status === "not_approved" && opinions[0]?.state !== "changes requested";
  return {
    ...basicsOf(request),
    state: isOpen(request) ? "open" : state,
    from: headName(pull.slug, source?.slug, source_branch),
    mergeability: has_conflicts ? "conflicts" : (MERGE_STATUSES[detailed_merge_status] ?? "blocked"),
    changes: changes_count ? { files: Number(changes_count) || changes_count } : undefined,
    reviewDecision: lacksApproval ? "review required" : opinions[0]?.state,
    opinions,
    awaitedReviews: reviewers.filter(isAwaited).length,
    threads,
  };
}

async function findUser(gitlab: GitLab, username: string): Promise<z.infer<typeof User>> {
  const found = username.includes("/") ? [] : await gitlab.get("/users", z.array(User), { username });
  const user = found.find((each) => each.username.toLowerCase() === username.toLowerCase());
  if (!user) throw new Failure(`GitLab has no user "${oneLine(username)}". Reviewers there are users, not groups.`);
  return user;
}

/** "locked" lasts for the moment of merging. */
function isOpen({ state }: MergeRequest): boolean {
  return state === "opened" || state === "locked";
}

function headOf(slug: Slug, request: MergeRequest): PullHead {
  return { slug, number: request.iid, isOpen: isOpen(request), sha: request.sha, branch: request.source_branch };
}

function basicsOf(request: MergeRequest) {
  const { iid, title, draft, author, source_branch, target_branch, web_url, description, updated_at } = request;
  const place = { number: iid, url: web_url, branch: source_branch, base: target_branch };
  return { ...place, title, body: description, isDraft: draft, author, updatedAt: updated_at };
}
