import { z } from "zod";
import { Login, Time } from "../api/shapes.js";
import type { Issues } from "../model/issues.js";
import { type Gitea, listOf, pathIn } from "./client.js";
import { PlainComment } from "./reviews.js";

const Issue = z.object({
  number: z.number(),
  title: z.string(),
  state: z.string(),
  body: z.string(),
  html_url: z.string(),
  user: Login,
  labels: listOf(z.object({ name: z.string() })),
  assignees: listOf(Login),
  comments: z.number(),
  updated_at: Time,
  pull_request: z.object({}).nullish(),
});

export function issuesOf(gitea: Gitea): Issues {
  return {
    async listIssues(slug, { filter, query, label }) {
      const { items, count } = await gitea.listFirst(pathIn(slug, "issues"), listOf(Issue), {
        type: "issues",
        state: filter === "closed" ? "closed" : "open",
        assigned_by: filter === "mine" ? await gitea.viewer() : undefined,
        q: query,
        labels: label,
      });
      const issues = items.map(issueOf);
      // A label that does not exist is ignored, which would list every issue.
      const labelled = issues.filter(
        ({ labels }) => !label || labels.some((name) => name.toLowerCase() === label.toLowerCase()),
      );
      return { items: labelled, count: labelled.length < issues.length ? labelled.length : count };
    },

    async readIssue(slug, number) {
      const issue = await gitea.get(pathIn(slug, "issues", number), Issue);
      if (issue.pull_request) return undefined;
      const said =
        issue.comments > 0 ? await gitea.get(pathIn(slug, "issues", number, "comments"), listOf(PlainComment)) : [];
      const comments = said.map(({ user, body, created_at }) => ({ author: user, body, createdAt: created_at }));
      return { ...issueOf(issue), comments };
    },
  };
}

function issueOf({ user, html_url, labels, comments, updated_at, ...same }: z.infer<typeof Issue>) {
  const renamed = { author: user, url: html_url, commentCount: comments, updatedAt: updated_at };
  return { ...same, ...renamed, labels: labels.map(({ name }) => name) };
}
