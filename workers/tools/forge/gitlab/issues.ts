import { z } from "zod";
import { Time } from "../api/shapes.js";
import type { Issues } from "../model/issues.js";
import { type GitLab, pathIn, Text, Username } from "./client.js";
import { Note, remarkOf } from "./comments.js";

const Issue = z.object({
  iid: z.number(),
  title: z.string(),
  state: z.string(),
  description: Text,
  web_url: z.string(),
  author: Username,
  labels: z.array(z.string()),
  assignees: z.array(Username),
  user_notes_count: z.number(),
  updated_at: Time,
});

export function issuesOf(gitlab: GitLab): Issues {
  return {
    async listIssues(slug, { filter, query, label }) {
      const { items, count } = await gitlab.listFirst(pathIn(slug, "issues"), Issue.array(), {
        state: filter === "closed" ? "closed" : "opened",
        scope: filter === "mine" ? "assigned_to_me" : "all",
        search: query,
        labels: label,
      });
      return { items: items.map(issueOf), count };
    },

    async readIssue(slug, number) {
      const issue = await gitlab.get(pathIn(slug, "issues", number), Issue);
      const path = pathIn(slug, "issues", number, "notes");
      const notes = issue.user_notes_count > 0 ? await gitlab.list(path, Note.array(), { sort: "asc" }) : [];
      const comments = notes.filter(({ system }) => !system).map(remarkOf);
      return { ...issueOf(issue), comments };
    },
  };
}

function issueOf({ iid, state, web_url, description, user_notes_count, updated_at, ...same }: z.infer<typeof Issue>) {
  const renamed = { number: iid, url: web_url, body: description, commentCount: user_notes_count };
  return { ...same, ...renamed, updatedAt: updated_at, state: state === "opened" ? "open" : state };
}
