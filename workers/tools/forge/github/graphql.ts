// Reading pull requests, issues and their lists with GraphQL.
import { z } from "zod";
import { nameOf, type Slug } from "../../../../src/git/remote-url.js";
import { Failure } from "../../../../src/util/failure.js";
import { MAX_LISTED, type PullAddress } from "../model/pulls.js";
import type { GitHub } from "./client.js";

const MAX_PAGES = 100;

/** GraphQL fields, and the shape of the answer that they give. */
interface Selection<Result> {
  fields: string;
  shape: z.ZodType<Result>;
}

interface Connection<Node> {
  nodes: Node[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

/** A list's nodes, without those that the token may not see. */
export function nodesOf<Node>(shape: z.ZodType<Node>) {
  return z.array(shape.nullable()).transform((nodes) => nodes.filter((node) => node !== null));
}

export function connectionOf<Node>({ fields, shape }: Selection<Node>): Selection<Connection<Node>> {
  return {
    fields: `{ nodes { ${fields} } pageInfo { hasNextPage endCursor } }`,
    shape: z.object({
      nodes: nodesOf(shape),
      pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
    }),
  };
}

/** Reads the selected fields of a pull request. They may use the variable `$after`. */
export async function readPull<Result>(
  github: GitHub,
  { slug, number }: PullAddress,
  { fields, shape }: Selection<Result>,
  after: string | null = null,
): Promise<Result> {
  const afterVariable = fields.includes("$after") ? ", $after: String" : "";
  const query = `query($owner: String!, $repo: String!, $number: Int!${afterVariable}) {
    repository(owner: $owner, name: $repo) { pullRequest(number: $number) { ${fields} } }
  }`;
  const answer = z.object({ repository: z.object({ pullRequest: shape }) });
  return (await github.query(query, { ...slug, number, after }, answer)).repository.pullRequest;
}

/** Every node of one of a pull request's lists. */
export function readPullList<Node>(github: GitHub, pull: PullAddress, list: string, node: Selection<Node>) {
  const { fields, shape } = connectionOf(node);
  const page = { fields: `list: ${list}(first: 100, after: $after) ${fields}`, shape: z.object({ list: shape }) };
  return allNodes(async (after) => (await readPull(github, pull, page, after)).list);
}

/** The start of one of a repository's lists, such as `issues(states: OPEN, first: 100)`, which may use `$labels`. */
export async function listIn<Item>(github: GitHub, slug: Slug, list: string, item: Selection<Item>, labels?: string[]) {
  const query = `query($owner: String!, $repo: String!${list.includes("$labels") ? ", $labels: [String!]" : ""}) {
    repository(owner: $owner, name: $repo) { list: ${list} { count: totalCount items: nodes { ${item.fields} } } }
  }`;
  return (await github.query(query, { ...slug, labels }, z.object({ repository: listOf(item) }))).repository.list;
}

/** The search index lags behind, so it is not used where `listIn` will do. */
export async function searchIn<Item>(github: GitHub, slug: Slug, terms: string, item: Selection<Item>) {
  const query = `query($search: String!) {
    list: search(type: ISSUE, query: $search, first: ${MAX_LISTED}) { count: issueCount items: nodes { ${item.fields} } }
  }`;
  return (await github.query(query, { search: `repo:${nameOf(slug)} ${terms}` }, listOf(item))).list;
}

function listOf<Item>({ shape }: Selection<Item>) {
  return z.object({ list: z.object({ count: z.number(), items: nodesOf(shape) }) });
}

export async function allNodes<Node>(readPage: (after: string | null) => Promise<Connection<Node>>): Promise<Node[]> {
  const all: Node[] = [];
  let after: string | null = null;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const { nodes, pageInfo }: Connection<Node> = await readPage(after);
    all.push(...nodes);
    if (!pageInfo.hasNextPage) return all;
    after = pageInfo.endCursor;
  }
  throw new Failure(`There are more than ${all.length} comments of one kind, which is the limit.`);
}
