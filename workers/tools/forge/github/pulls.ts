import { isSameSlug, nameOf, type Slug } from "../../../../src/git/remote-url.js";
import { type PullHead, type Pulls, peopleAndTeams } from "../model/pulls.js";
import type { GitHub } from "./client.js";
import { readPull } from "./graphql.js";
import { listPulls, PULL_STATE, readPullDetails } from "./pull-queries.js";

const TO_DRAFT = "mutation($id: ID!) { convertPullRequestToDraft(input: { pullRequestId: $id }) { clientMutationId } }";
const TO_READY =
  "mutation($id: ID!) { markPullRequestReadyForReview(input: { pullRequestId: $id }) { clientMutationId } }";

type ListedPull = { number: number; state: string; head: { sha: string; ref: string } };

export function pullsOf(github: GitHub): Pulls {
  return {
    maxTitleLength: 256,
    listPulls: (slug, filter) => listPulls(github, slug, filter),
    readPullDetails: (pull) => readPullDetails(github, pull),
    readPullState: (pull) => readPull(github, pull, PULL_STATE),

    readPull: async ({ slug, number }) =>
      headOf(slug, await github.get("GET /repos/{owner}/{repo}/pulls/{pull_number}", { ...slug, pull_number: number })),

    pullsFromBranch(slug, branch, state) {
      const query = { ...slug, head: `${branch.slug.owner}:${branch.name}`, state };
      return github.list("GET /repos/{owner}/{repo}/pulls", query, (page) => page.map((pull) => headOf(slug, pull)));
    },

    pullsWithCommit: (slug, commit_sha) =>
      github.list("GET /repos/{owner}/{repo}/commits/{commit_sha}/pulls", { ...slug, commit_sha }, (page) =>
        page.filter(({ base }) => isSameSlug(slugOf(base.repo), slug)).map((pull) => headOf(slug, pull)),
      ),

    async createPull(slug, { from, base, title, body, isDraft }) {
      // The owner alone does not tell a fork from its parent when one organisation has both.
      const head_repo = from.slug.owner === slug.owner && !isSameSlug(from.slug, slug) ? nameOf(from.slug) : undefined;
      const params = { ...slug, head: `${from.slug.owner}:${from.name}`, head_repo, base, title, body, draft: isDraft };
      return headOf(slug, await github.change("POST /repos/{owner}/{repo}/pulls", params));
    },

    async editPull({ slug, number }, _state, edits) {
      await github.change("PATCH /repos/{owner}/{repo}/pulls/{pull_number}", {
        ...slug,
        pull_number: number,
        ...edits,
      });
    },

    setDraft: (_pull, { id }, isDraft) => github.mutate(isDraft ? TO_DRAFT : TO_READY, { id }),

    async requestReviews({ slug, number }, names) {
      const route = "POST /repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers";
      await github.change(route, { ...slug, pull_number: number, ...peopleAndTeams(names) });
    },
  };
}

function headOf(slug: Slug, { number, state, head }: ListedPull): PullHead {
  return { slug, number, isOpen: state === "open", sha: head.sha, branch: head.ref };
}

export function slugOf({ owner, name }: { owner: { login: string }; name: string }): Slug {
  return { owner: owner.login, repo: name };
}
