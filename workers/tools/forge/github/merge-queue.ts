// A merge queue tests a commit of its own, so a pull request can be thrown out of it while its head is green.
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { nameOf } from "../../../../src/git/remote-url.js";
import { MERGE_QUEUE, type QueueState } from "../model/builds.js";
import type { PullAddress } from "../model/pulls.js";
import { enumToWords, oneLine } from "../text.js";
import type { GitHub } from "./client.js";
import { readPull } from "./graphql.js";

const QueueCommit = z.object({ oid: z.string() }).nullish();
const LastEvent = z.object({
  __typename: z.string(),
  reason: z.string().nullish(),
  createdAt: z.string().optional(),
  beforeCommit: QueueCommit,
});
const QUEUE = {
  fields: `isMergeQueueEnabled mergeQueueEntry { state position headCommit { oid } }
    timelineItems(last: 1, itemTypes: [
      ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT, PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT
    ]) { nodes { __typename ... on RemovedFromMergeQueueEvent { reason createdAt beforeCommit { oid } } } }`,
  shape: z.object({
    isMergeQueueEnabled: z.boolean(),
    mergeQueueEntry: z.object({ state: z.string(), position: z.number(), headCommit: QueueCommit }).nullable(),
    timelineItems: z.object({ nodes: z.array(LastEvent.nullable()) }),
  }),
};

/** Most branches have no queue. Remembering that keeps polling free, since GraphQL has no ETags. */
const pullsWithoutQueue = new LRUCache<string, true>({ max: 100, ttl: 5 * 60_000 });

export async function readMergeQueue(github: GitHub, pull: PullAddress): Promise<QueueState | undefined> {
  const key = `${github.access.site.apiUrl} ${nameOf(pull.slug)} ${pull.number}`;
  if (pullsWithoutQueue.has(key)) return undefined;
  const { isMergeQueueEnabled, mergeQueueEntry: entry, timelineItems } = await readPull(github, pull, QUEUE);
  if (!isMergeQueueEnabled) {
    pullsWithoutQueue.set(key, true);
    return undefined;
  }
  if (entry) {
    const outcome = entry.state === "UNMERGEABLE" ? "failed" : "pending";
    const state = `${enumToWords(entry.state)} at position ${entry.position}`;
    return { check: { name: MERGE_QUEUE, outcome, state }, sha: entry.headCommit?.oid };
  }

  const [event] = timelineItems.nodes;
  if (event?.__typename !== "RemovedFromMergeQueueEvent") return undefined;
  const reason = oneLine(enumToWords(event.reason ?? "no reason given"), 80);
  // A merge also ends with a removal.
  if (reason === "merged") return undefined;
  const check = { name: MERGE_QUEUE, state: `removed (${reason})` };
  if (reason === "manual") return { check: { ...check, outcome: "skipped" }, removedAt: event.createdAt };
  const summary = "The pull request will not merge until a person adds it to the queue again.";
  return { check: { ...check, outcome: "failed", summary }, sha: event.beforeCommit?.oid, removedAt: event.createdAt };
}
