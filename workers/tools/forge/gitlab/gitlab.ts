import { z } from "zod";
import { type Access, exists } from "../api/refusals.js";
import type { Forge } from "../model/forge.js";
import type { TimedCall } from "../timed-call.js";
import { buildsOf } from "./builds.js";
import { GitLab, pathIn } from "./client.js";
import { commentsOf } from "./comments.js";
import { issuesOf } from "./issues.js";
import { pullsOf } from "./merge-requests.js";

const Commit = z.object({ id: z.string() });

export function connectToGitLab(access: Access, call: TimedCall): Forge {
  const gitlab = new GitLab(access, call);
  return {
    ...pullsOf(gitlab),
    ...commentsOf(gitlab),
    ...buildsOf(gitlab),
    ...issuesOf(gitlab),
    async readRepository(name) {
      const { slug, default_branch, forked_from_project } = await gitlab.project(name);
      return { slug, defaultBranch: default_branch, parent: forked_from_project ?? undefined };
    },
    isOrganisations: async (slug) => (await gitlab.project(slug)).namespace.kind === "group",
    readTip: async ({ slug, name }) =>
      (await gitlab.get(pathIn(slug, "repository/branches", encodeURIComponent(name)), z.object({ commit: Commit })))
        .commit.id,
    hasTag: (slug, name) => exists(gitlab.get(pathIn(slug, "repository/tags", encodeURIComponent(name)), z.object({}))),
    resolveCommit: async (slug, ref) =>
      (await gitlab.get(pathIn(slug, "repository/commits", encodeURIComponent(ref)), Commit, { stats: false })).id,
  };
}
