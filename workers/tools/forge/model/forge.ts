// What the tools need from a forge. An implementation holds only its API and what that API's answers mean.
import type { Slug } from "../../../../src/git/remote-url.js";
import type { Builds } from "./builds.js";
import type { Comments } from "./comments.js";
import type { Issues } from "./issues.js";
import type { Branch, Pulls, Repository } from "./pulls.js";

/** A forge for one tool call. A method rejects with a `Refused` of status 404 where the thing does not exist. */
export interface Forge extends Pulls, Comments, Builds, Issues {
  readRepository(slug: Slug): Promise<Repository>;
  /** Whether the repository may belong to an organisation, as opposed to a person. */
  isOrganisations(slug: Slug): Promise<boolean>;
  /** The commit at the tip of a branch. */
  readTip(branch: Branch): Promise<string>;
  hasTag(slug: Slug, name: string): Promise<boolean>;
  /** The commit that a branch, a tag or the start of an id names. */
  resolveCommit(slug: Slug, ref: string): Promise<string>;
}
