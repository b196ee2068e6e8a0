// A merge request's discussions. One of a single note is in the conversation, and any other is a thread.
import { z } from "zod";
import { Time } from "../api/shapes.js";
import type { Comment, Comments, Place, Remark, Thread } from "../model/comments.js";
import type { PullAddress } from "../model/pulls.js";
import { type GitLab, Text, Username } from "./client.js";
import { pathOf, readMergeRequest } from "./merge-request.js";
import { escapeQuickActions } from "./quick-actions.js";

/** The user behind a project's or a group's access token. */
const BOT = /^(project|group)_\d+_bot/;

const Lines = z.object({ new_line: z.number().nullish(), old_line: z.number().nullish() });
const Position = Lines.extend({
  head_sha: Text,
  new_path: Text,
  old_path: Text,
  line_range: z.object({ start: Lines }).nullish(),
});
export const Note = z.object({
  id: z.number(),
  body: Text,
  author: Username,
  created_at: Time,
  /** GitLab's own record of an event, such as "added 1 commit". */
  system: z.boolean(),
  internal: z.boolean().nullish(),
  resolved: z.boolean().nullish(),
  position: Position.nullish(),
});
type Note = z.infer<typeof Note>;
const Discussion = z.object({ id: z.string(), individual_note: z.boolean(), notes: z.array(Note) });

export function commentsOf(gitlab: GitLab): Comments {
  return {
    // GitLab lets a request run for a minute, whether or not its client still waits.
    settleMs: 62_000,
    anchors: { note_: undefined },
    readThreads: (pull) => readThreads(gitlab, pull),
    // The text that goes with an approval is a note like any other.
    readReviews: async () => [],

    async readConversation(pull) {
      const { discussions, commentOf } = await readDiscussions(gitlab, pull);
      return discussions.flatMap(({ individual_note, notes }) => (individual_note ? notes.map(commentOf) : []));
    },

    async postReply({ pull, thread, to, body }, onSend) {
      const path = thread ? pathOf(pull, "discussions", thread.id, "notes") : pathOf(pull, "notes");
      // A reply in a thread is as internal as the thread.
      const fields = { body: escapeQuickActions(body), ...(!thread && to.isInternal && { internal: true }) };
      const { id } = await gitlab.change("POST", path, fields, z.object({ id: z.number() }), onSend);
      return to.url.replace(/\d+$/, String(id));
    },

    async resolveThread(pull, { id }) {
      await gitlab.change("PUT", pathOf(pull, "discussions", id), { resolved: true }, z.object({}));
      return true;
    },
  };
}

export async function readThreads(gitlab: GitLab, pull: PullAddress): Promise<Thread[]> {
  const { discussions, commentOf, sha } = await readDiscussions(gitlab, pull);
  return discussions
    .filter(({ individual_note }) => !individual_note)
    .map(({ id, notes }) => {
      const position = notes[0]?.position;
      // GitLab moves a thread along with each push, until its line is changed.
      const isOutdated = Boolean(position && position.head_sha !== sha);
      const place = position ? placeOf(position, isOutdated) : undefined;
      const isResolved = notes.every(({ resolved }) => resolved);
      return { id, place, isOutdated, isResolved, comments: notes.map(commentOf) };
    });
}

export function remarkOf({ author, body, created_at, internal }: Note): Remark {
  return { author, body, createdAt: created_at, isBot: BOT.test(author), isInternal: internal ?? false };
}

async function readDiscussions(gitlab: GitLab, pull: PullAddress) {
  const [all, { web_url, sha }, viewer] = await Promise.all([
    gitlab.list(pathOf(pull, "discussions"), Discussion.array()),
    readMergeRequest(gitlab, pull),
    gitlab.viewer(),
  ]);
  const discussions = all
    .map((discussion) => ({ ...discussion, notes: discussion.notes.filter(({ system }) => !system) }))
    .filter(({ notes }) => notes.length > 0);
  const commentOf = (note: Note): Comment => ({
    ...remarkOf(note),
    id: String(note.id),
    url: `${web_url}#note_${note.id}`,
    isOwn: note.author === viewer.username,
  });
  return { discussions, commentOf, sha };
}

function placeOf(position: z.infer<typeof Position>, isOutdated: boolean): Place {
  const side = position.new_line || !position.old_line ? "new" : "old";
  return {
    path: position[`${side}_path`],
    line: position[`${side}_line`] ?? undefined,
    startLine: position.line_range?.start[`${side}_line`] ?? undefined,
    version: isOutdated ? "earlier" : side === "new" ? "head" : "base",
  };
}
