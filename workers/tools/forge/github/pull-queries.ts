// What only GraphQL knows about pull requests.
import { z } from "zod";
import type { Slug } from "../../../../src/git/remote-url.js";
import { Login } from "../api/shapes.js";
import { MAX_LISTED, type Mergeability, type PullAddress, type PullFilter } from "../model/pulls.js";
import { enumToWords } from "../text.js";
import type { GitHub } from "./client.js";
import { listIn, nodesOf, readPull, readPullList, searchIn } from "./graphql.js";

const BASIC_FIELDS = "title isDraft author { login } base: baseRefName";
const Basics = z.object({ title: z.string(), isDraft: z.boolean(), author: Login, base: z.string() });
const Decision = z
  .string()
  .nullable()
  .transform((decision) => (decision ? enumToWords(decision) : undefined));

export const PULL_STATE = {
  fields: `${BASIC_FIELDS} id url body isOwn: viewerDidAuthor`,
  shape: Basics.extend({ id: z.string(), url: z.string(), body: z.string(), isOwn: z.boolean() }),
};

const DETAILS = {
  fields: `${BASIC_FIELDS} body url state headRefName headRepositoryOwner { login }
    isCrossRepository mergeable mergeStateStatus reviewDecision additions deletions changedFiles
    latestOpinionatedReviews(first: 100) { nodes { author { login } state } } reviewRequests(first: 1) { totalCount }`,
  shape: Basics.extend({
    body: z.string(),
    url: z.string(),
    state: z.string().transform(enumToWords),
    headRefName: z.string(),
    headRepositoryOwner: Login,
    isCrossRepository: z.boolean(),
    mergeable: z.string(),
    mergeStateStatus: z.string(),
    reviewDecision: Decision,
    additions: z.number(),
    deletions: z.number(),
    changedFiles: z.number(),
    latestOpinionatedReviews: z
      .object({ nodes: nodesOf(z.object({ author: Login, state: z.string().transform(enumToWords) })) })
      .nullable(),
    reviewRequests: z.object({ totalCount: z.number() }).nullable(),
  }),
};
const THREAD_STATE = { fields: "isResolved", shape: z.object({ isResolved: z.boolean() }) };
const MERGE_STATES: Record<string, Mergeability> = { BEHIND: "behind", BLOCKED: "blocked", UNSTABLE: "unstable" };

/** Only search knows the teams that a user is in, and takes `@me` for the token's owner. */
const QUALIFIERS = { mine: "author:@me", review_requested: "review-requested:@me" };
const SUMMARY = {
  fields: `... on PullRequest { ${BASIC_FIELDS} number branch: headRefName reviewDecision updatedAt }`,
  shape: Basics.extend({ number: z.number(), branch: z.string(), reviewDecision: Decision, updatedAt: z.string() }),
};
const ALL_OPEN = `pullRequests(states: OPEN, first: ${MAX_LISTED}, orderBy: { field: UPDATED_AT, direction: DESC })`;

export async function readPullDetails(github: GitHub, pull: PullAddress) {
  const [details, threads] = await Promise.all([
    readPull(github, pull, DETAILS),
    readPullList(github, pull, "reviewThreads", THREAD_STATE),
  ]);
  const { isCrossRepository, headRepositoryOwner, headRefName, changedFiles, additions, deletions } = details;
  return {
    ...details,
    from: isCrossRepository ? `${headRepositoryOwner}:${headRefName}` : headRefName,
    mergeability: mergeabilityOf(details),
    changes: { files: changedFiles, lines: { added: additions, deleted: deletions } },
    opinions: details.latestOpinionatedReviews?.nodes ?? [],
    awaitedReviews: details.reviewRequests?.totalCount ?? 0,
    threads,
  };
}

export function listPulls(github: GitHub, slug: Slug, filter: PullFilter) {
  if (filter === "open") return listIn(github, slug, ALL_OPEN, SUMMARY);
  return searchIn(github, slug, `is:pr is:open ${QUALIFIERS[filter]} sort:updated-desc`, SUMMARY);
}

function mergeabilityOf({ mergeable, mergeStateStatus }: z.infer<typeof DETAILS.shape>): Mergeability {
  if (mergeable === "CONFLICTING") return "conflicts";
  return mergeable === "MERGEABLE" ? (MERGE_STATES[mergeStateStatus] ?? "yes") : "checking";
}
