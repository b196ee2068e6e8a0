import { z } from "zod";
import type { Slug } from "../../../../src/git/remote-url.js";
import { Time } from "../api/shapes.js";
import type { PullAddress } from "../model/pulls.js";
import { type GitLab, pathIn, Text, User, Username } from "./client.js";
import { Pipeline } from "./pipelines.js";

export const MergeRequest = z.object({
  iid: z.number(),
  state: z.string(),
  title: z.string(),
  description: Text,
  web_url: z.string(),
  author: Username,
  draft: z.boolean(),
  sha: Text,
  source_branch: z.string(),
  target_branch: z.string(),
  /** Null once a fork has been deleted. */
  source_project_id: z.number().nullable(),
  target_project_id: z.number(),
  reviewers: z.array(User).nullish(),
  detailed_merge_status: Text,
  has_conflicts: z.boolean().nullish(),
  updated_at: Time,
  // These two are not in lists.
  changes_count: Text,
  head_pipeline: Pipeline.nullish(),
});
export type MergeRequest = z.infer<typeof MergeRequest>;

export function pathOf({ slug, number }: PullAddress, ...parts: string[]): string {
  return pathIn(slug, "merge_requests", number, ...parts);
}

export function readMergeRequest(gitlab: GitLab, pull: PullAddress): Promise<MergeRequest> {
  return gitlab.get(pathOf(pull), MergeRequest);
}

export async function requestsWithCommit(gitlab: GitLab, slug: Slug, sha: string): Promise<MergeRequest[]> {
  const { id } = await gitlab.project(slug);
  const found = await gitlab.list(pathIn(slug, "repository/commits", sha, "merge_requests"), MergeRequest.array());
  return found.filter(({ target_project_id }) => target_project_id === id);
}
