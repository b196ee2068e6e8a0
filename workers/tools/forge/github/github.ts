import { nameOf, type Slug } from "../../../../src/git/remote-url.js";
import { once } from "../../../../src/util/once.js";
import { type Access, exists, Refused } from "../api/refusals.js";
import type { Forge } from "../model/forge.js";
import type { TimedCall } from "../timed-call.js";
import { buildsOf } from "./builds.js";
import { GitHub } from "./client.js";
import { commentsOf } from "./comments.js";
import { issuesOf } from "./issues.js";
import { pullsOf, slugOf } from "./pulls.js";

export function connectToGitHub(access: Access, call: TimedCall): Forge {
  const github = new GitHub(access, call);
  const read = once(
    ({ owner, repo }: Slug) => github.get("GET /repos/{owner}/{repo}", { owner, repo }),
    (slug) => nameOf(slug).toLowerCase(),
  );
  const readRef = (slug: Slug, ref: string) => github.get("GET /repos/{owner}/{repo}/git/ref/{ref}", { ...slug, ref });
  return {
    ...pullsOf(github),
    ...commentsOf(github),
    ...buildsOf(github),
    ...issuesOf(github),
    async readRepository(slug) {
      const { parent, default_branch, ...own } = await read(slug);
      return { slug: slugOf(own), defaultBranch: default_branch, parent: parent ? slugOf(parent) : undefined };
    },
    isOrganisations: async (slug) => (await read(slug)).owner.type === "Organization",
    async readTip({ slug, name }) {
      try {
        return (await readRef(slug, `heads/${name}`)).object.sha;
      } catch (error) {
        // An empty repository is a 409.
        throw error instanceof Refused && error.status === 409 ? new Refused(404, error.message) : error;
      }
    },
    hasTag: (slug, name) => exists(readRef(slug, `tags/${name}`)),
    resolveCommit: async (slug, ref) =>
      (await github.get("GET /repos/{owner}/{repo}/commits/{ref}", { ...slug, ref, per_page: 1 })).sha,
  };
}
