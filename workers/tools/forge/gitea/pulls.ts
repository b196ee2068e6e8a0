import { z } from "zod";
import type { Slug } from "../../../../src/git/remote-url.js";
import { Failure } from "../../../../src/util/failure.js";
import { ignoring } from "../api/refusals.js";
import { Login, Time } from "../api/shapes.js";
import { DraftPrefix } from "../model/draft-title.js";
import {
  type Branch,
  headName,
  type Listed,
  MAX_LISTED,
  type PullAddress,
  type PullDetails,
  type PullFilter,
  type PullHead,
  type Pulls,
  peopleAndTeams,
} from "../model/pulls.js";
import { type Gitea, listOf, pathIn } from "./client.js";
import { listReviews, type Review, readThreads, verdictOf } from "./reviews.js";

/** The API ignores `draft`. */
const DRAFT = new DraftPrefix("WIP: ", /^(WIP:|\[WIP\])/i);

export const RepositorySlug = z
  .object({ name: z.string(), owner: Login })
  .transform(({ owner, name }): Slug => ({ owner, repo: name }));
const Pull = z.object({
  number: z.number(),
  state: z.string(),
  title: z.string(),
  body: z.string(),
  html_url: z.string(),
  user: Login,
  draft: z.boolean().default(false),
  merged: z.boolean(),
  mergeable: z.boolean(),
  updated_at: Time,
  // `label` is the branch's name. `ref` loses it when the branch is deleted.
  head: z.object({ sha: z.string(), label: z.string(), repo: RepositorySlug.nullish() }),
  base: z.object({ ref: z.string() }),
  changed_files: z.number().optional(),
  additions: z.number().default(0),
  deletions: z.number().default(0),
});
type Pull = z.infer<typeof Pull>;
const Page = listOf(Pull);
const Refs = z.array(z.object({ object: z.object({ sha: z.string() }) }));
const Found = listOf(z.object({ number: z.number(), repository: z.object({ name: z.string() }) }));

export function pullsOf(gitea: Gitea): Pulls {
  const pathOf = ({ slug, number }: PullAddress) => pathIn(slug, "pulls", number);
  const read = (pull: PullAddress) => gitea.get(pathOf(pull), Pull);
  const edit = (pull: PullAddress, edits: object) => gitea.change("PATCH", pathOf(pull), edits, Pull);
  const headsOf = async (slug: Slug, pull: Pull | undefined) => (pull ? [await headOf(gitea, slug, pull)] : []);
  return {
    maxTitleLength: 250,
    readPull: async (pull) => headOf(gitea, pull.slug, await read(pull)),

    async pullsFromBranch(slug, branch, state) {
      const open = await findOpen(gitea, slug, (pull) => isFrom(pull, branch));
      return headsOf(slug, open ?? (state === "all" ? await findClosed(gitea, slug, branch) : undefined));
    },

    async pullsWithCommit(slug, sha) {
      const open = await findOpen(gitea, slug, ({ head }) => head.sha === sha);
      // This route knows only the commits that merged a pull request.
      return headsOf(slug, open ?? (await gitea.get(pathIn(slug, "commits", sha, "pull"), Pull).catch(ignoring(404))));
    },

    async listPulls(slug, filter) {
      const { items, count } = await listOpen(gitea, slug, filter);
      return { items: items.map(basicsOf), count };
    },

    async readPullDetails(address) {
      const [pull, reviews, threads] = await Promise.all([
        read(address),
        listReviews(gitea, address),
        readThreads(gitea, address),
      ]);
      const { head, changed_files: files, additions: added, deletions: deleted } = pull;
      return {
        ...basicsOf(pull),
        ...reviewStateOf(reviews),
        state: pull.merged ? "merged" : pull.state,
        from: headName(address.slug, head.repo, head.label),
        mergeability: pull.mergeable ? "clean" : "unclear",
        changes: files === undefined ? undefined : { files, lines: { added, deleted } },
        threads,
      };
    },

    async readPullState(address) {
      const [pull, viewer] = await Promise.all([read(address), gitea.viewer()]);
      return { ...basicsOf(pull), title: DRAFT.strip(pull.title), isOwn: pull.user === viewer };
    },

    async createPull(slug, { from, base, title, body, isDraft }) {
      const fields = { head: headName(slug, from.slug, from.name), base, title: DRAFT.apply(title, isDraft), body };
      return headOf(gitea, slug, await gitea.change("POST", pathIn(slug, "pulls"), fields, Pull));
    },

    async editPull(pull, { isDraft }, { title, ...rest }) {
      await edit(pull, { ...rest, title: title && DRAFT.apply(title, isDraft) });
    },

    async setDraft(pull, { title }, isDraft) {
      if ((await edit(pull, { title: DRAFT.apply(title, isDraft) })).draft === isDraft) return;
      throw new Failure('This site marks a draft by another prefix than "WIP:". Put that in "title", or take it out.');
    },

    async requestReviews(pull, names) {
      await gitea.change("POST", `${pathOf(pull)}/requested_reviewers`, peopleAndTeams(names), z.unknown());
    },
  };
}

/** The list ignores `head`, and `pulls/BASE/HEAD` can give an old closed one although an open one exists. */
async function findOpen(gitea: Gitea, slug: Slug, isWanted: (pull: Pull) => boolean): Promise<Pull | undefined> {
  for await (const { items } of gitea.pagesOf(pathIn(slug, "pulls"), Page, { state: "open" })) {
    const pull = items.find(isWanted);
    if (pull) return pull;
  }
  return undefined;
}

/** There may be thousands, so only those that were updated last are searched. Before them, any of the branch's will do. */
async function findClosed(gitea: Gitea, slug: Slug, branch: Branch): Promise<Pull | undefined> {
  const { items, count } = await gitea.listFirst(pathIn(slug, "pulls"), Page, {
    state: "closed",
    sort: "recentupdate",
  });
  const [newest] = items.filter((pull) => isFrom(pull, branch)).sort((a, b) => b.number - a.number);
  if (newest || count === items.length) return newest;
  const { default_branch } = await gitea.get(pathIn(slug), z.object({ default_branch: z.string() }));
  const head = headName(slug, branch.slug, branch.name);
  return gitea.get(pathIn(slug, "pulls", ...[default_branch, head].map(encodeURIComponent)), Pull).catch(ignoring(404));
}

async function listOpen(gitea: Gitea, slug: Slug, filter: PullFilter): Promise<Listed<Pull>> {
  const path = pathIn(slug, "pulls");
  const query = { state: "open", sort: "recentupdate" };
  if (filter === "open") return gitea.listFirst(path, Page, query);
  // Only this search knows the teams that a user is in, and which requests have been answered.
  const search = { type: "pulls", state: "open", owner: slug.owner, [filter === "mine" ? "created" : filter]: true };
  const [open, found] = await Promise.all([
    gitea.list(path, Page, query),
    gitea.list("/repos/issues/search", Found, search),
  ]);
  const numbers = new Set(found.filter(({ repository }) => repository.name === slug.repo).map(({ number }) => number));
  const wanted = open.filter(({ number }) => numbers.has(number));
  return { items: wanted.slice(0, MAX_LISTED), count: wanted.length };
}

function isFrom({ head }: Pull, { slug, name }: Branch): boolean {
  // An owner has one fork of a repository at most, under whichever name.
  return head.label === name && head.repo?.owner.toLowerCase() === slug.owner.toLowerCase();
}

async function headOf(gitea: Gitea, slug: Slug, { number, state, head }: Pull): Promise<PullHead> {
  const isOpen = state === "open";
  // `head.sha` follows the branch even after the pull request has closed. Its own ref stays behind.
  const refs = isOpen ? [] : await gitea.get(pathIn(slug, "git/refs/pull", number, "head"), Refs).catch(ignoring(404));
  return { slug, number, isOpen, sha: refs?.[0]?.object.sha ?? head.sha, branch: head.label };
}

function basicsOf({ number, title, draft, user, head, base, html_url, body, updated_at }: Pull) {
  const place = { number, url: html_url, branch: head.label, base: base.ref };
  return { ...place, title, body, isDraft: draft, author: user, updatedAt: updated_at };
}

/** A request for a review is itself listed as a review, and each reviewer's last entry counts. */
function reviewStateOf(reviews: Review[]): Pick<PullDetails, "reviewDecision" | "opinions" | "awaitedReviews"> {
  const lastOf = (states: string[]) => {
    const relevant = reviews.filter(({ state }) => states.includes(state)).sort((a, b) => a.id - b.id);
    return [...new Map(relevant.map((review) => [review.team?.name ?? review.user, review])).values()];
  };
  const opinions = lastOf(["APPROVED", "REQUEST_CHANGES"])
    .filter(({ dismissed }) => !dismissed)
    .map((review) => ({ author: review.user, state: verdictOf(review) ?? "" }));
  const awaited = lastOf(["APPROVED", "REQUEST_CHANGES", "COMMENT", "REQUEST_REVIEW"]).filter(
    ({ state }) => state === "REQUEST_REVIEW",
  );
  const reviewDecision = ["changes requested", "approved"].find((verdict) =>
    opinions.some(({ state }) => state === verdict),
  );
  return { reviewDecision, opinions, awaitedReviews: awaited.length };
}
