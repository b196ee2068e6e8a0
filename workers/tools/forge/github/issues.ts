import { z } from "zod";
import { Login } from "../api/shapes.js";
import type { IssueQuery, Issues } from "../model/issues.js";
import { MAX_LISTED } from "../model/pulls.js";
import { enumToWords, joinPresent } from "../text.js";
import type { GitHub } from "./client.js";
import { REMARK, remarkOf } from "./comments.js";
import { allNodes, connectionOf, listIn, nodesOf, searchIn } from "./graphql.js";

const SUMMARY_FIELDS = `number title state author { login } updatedAt commentCount: comments { totalCount }
  labels(first: 20) { nodes { name } } assignees(first: 10) { nodes { name: login } }`;
const Names = z
  .object({ nodes: nodesOf(z.object({ name: z.string() })) })
  .nullable()
  .transform((list) => list?.nodes.map(({ name }) => name) ?? []);
const Summary = z.object({
  number: z.number(),
  title: z.string(),
  state: z.string().transform(enumToWords),
  author: Login,
  updatedAt: z.string(),
  commentCount: z.object({ totalCount: z.number() }).transform(({ totalCount }) => totalCount),
  labels: Names,
  assignees: Names,
});
const SUMMARY = { fields: `... on Issue { ${SUMMARY_FIELDS} }`, shape: Summary };

const COMMENTS = connectionOf(REMARK);
const READ = `query($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) {
    issue(number: $number) { ${SUMMARY_FIELDS} url body comments(first: 100, after: $after) ${COMMENTS.fields} }
  }
}`;
const Read = z.object({
  repository: z.object({ issue: Summary.extend({ url: z.string(), body: z.string(), comments: COMMENTS.shape }) }),
});

export function issuesOf(github: GitHub): Issues {
  return {
    listIssues(slug, wanted) {
      const { filter, query, label } = wanted;
      if (query || filter === "mine") return searchIn(github, slug, termsOf(wanted), SUMMARY);
      const newest = `first: ${MAX_LISTED}, orderBy: { field: CREATED_AT, direction: DESC }`;
      const list = `issues(states: [${filter.toUpperCase()}], labels: $labels, ${newest})`;
      return listIn(github, slug, list, SUMMARY, label ? [label] : undefined);
    },

    async readIssue(slug, number) {
      const read = async (after: string | null) =>
        (await github.query(READ, { ...slug, number, after }, Read)).repository.issue;
      const issue = await read(null);
      const comments = await allNodes(async (after) => (after === null ? issue : await read(after)).comments);
      return { ...issue, comments: comments.map(remarkOf) };
    },
  };
}

function termsOf({ filter, query = "", label }: IssueQuery): string {
  // In quotes, a word such as repo:other/private is only a word, and cannot widen the search.
  const quoted = (text: string) => `"${text.replace(/["\\]/g, " ").trim()}"`;
  const scope = `is:issue is:${filter === "closed" ? "closed" : "open"} sort:created-desc`;
  const words = query.match(/[^\s"\\]+/g)?.map(quoted) ?? [];
  return joinPresent([scope, filter === "mine" && "assignee:@me", label && `label:${quoted(label)}`, ...words], " ");
}
