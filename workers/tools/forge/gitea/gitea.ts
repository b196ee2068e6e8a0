// Gitea, and Forgejo, which began as its fork and keeps most of its API.
import { z } from "zod";
import { nameOf, type Slug } from "../../../../src/git/remote-url.js";
import { once } from "../../../../src/util/once.js";
import { type Access, exists } from "../api/refusals.js";
import type { Forge } from "../model/forge.js";
import type { TimedCall } from "../timed-call.js";
import { buildsOf } from "./builds.js";
import { Gitea, pathIn } from "./client.js";
import { commentsOf } from "./comments.js";
import { issuesOf } from "./issues.js";
import { pullsOf, RepositorySlug } from "./pulls.js";

const Repository = RepositorySlug.and(z.object({ default_branch: z.string(), parent: RepositorySlug.nullish() }));
const Commit = z.object({ sha: z.string() });
const BranchTip = z.object({ commit: z.object({ id: z.string() }) });
const WITHOUT_DIFF = { stat: false, files: false, verification: false };

export function connectToGitea(access: Access, call: TimedCall): Forge {
  const gitea = new Gitea(access, call);
  const read = once(
    (slug: Slug) => gitea.get(pathIn(slug), Repository),
    (slug) => nameOf(slug).toLowerCase(),
  );
  return {
    ...pullsOf(gitea),
    ...commentsOf(gitea),
    ...buildsOf(gitea),
    ...issuesOf(gitea),
    async readRepository(name) {
      const { default_branch, parent, ...slug } = await read(name);
      return { slug, defaultBranch: default_branch, parent: parent ?? undefined };
    },
    // A repository does not say what its owner is, and asking would take one more scope.
    isOrganisations: async ({ owner }) => owner !== (await gitea.viewer()),
    readTip: async ({ slug, name }) =>
      (await gitea.get(pathIn(slug, "branches", encodeURIComponent(name)), BranchTip)).commit.id,
    hasTag: (slug, name) => exists(gitea.get(pathIn(slug, "tags", encodeURIComponent(name)), z.object({}))),
    resolveCommit: async (slug, ref) =>
      (await gitea.get(pathIn(slug, "git/commits", encodeURIComponent(ref)), Commit, WITHOUT_DIFF)).sha,
  };
}
