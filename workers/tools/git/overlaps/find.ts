// Compares worktrees with each other and with the default branch. What fails for one is said of that one.
import type { Comparison, Overlaps, Party } from "../../../../src/builtins/overlaps.js";
import { withDeadline } from "../../../../src/util/deadline.js";
import { Failure, messageOf } from "../../../../src/util/failure.js";
import { clip } from "../../../../src/util/wording.js";
import type { ToolContext } from "../../context.js";
import { findDefaultBranches } from "../default-branch.js";
import { notesOnDiscovered, skippedFilters } from "../discovered.js";
import { type Head, partialCloneAdvice } from "../git.js";
import { listOtherWorktrees, type Worktree } from "../worktrees.js";
import { Comparer } from "./compare.js";
import { Scratch } from "./scratch.js";
import { type Snapshot, takeSnapshot } from "./snapshot.js";

interface Side {
  party: Party;
  /** Absent if nothing of it could be read. Its `gap` then says why. */
  snapshot?: Snapshot;
}

/** The rest of the call's time is for answering with what there is. */
const SHARE_OF_TIME = 0.8;
const MAX_REASON_LENGTH = 300;
const NO_DEFAULT_BRANCH = "No default branch was found. `git remote set-head origin --auto` records it.";

/** The overlaps of the call's checkout, and with `ofAll` those of each other worktree after it. */
export async function findOverlaps(context: ToolContext, head: Head, ofAll: boolean): Promise<Overlaps[]> {
  const { checkout, otherRepos, worktreeAccess } = context;
  const hidden = otherRepos.filter((root) => !worktreeAccess?.reachable.includes(root));
  const [others, branches, notes, advice] = await Promise.all([
    listOtherWorktrees({ ...context, otherRepos: hidden }),
    findDefaultBranches(context),
    notesOnDiscovered(context, skippedFilters),
    partialCloneAdvice(context),
  ]);
  if (branches.length === 0) notes.push(NO_DEFAULT_BRANCH);
  const own = { path: checkout, position: head.branch ?? `detached at ${head.commit?.slice(0, 12)}` };

  // One worktree on a disk that hangs must not cost the answer for the others.
  const deadline = context.startedAt + context.timeLimitMs * SHARE_OF_TIME;
  const outOfTime = () => new Failure("the call ran out of time");
  return Scratch.during(context, (scratch) =>
    withDeadline(context.cancellation, deadline, outOfTime, async (cancellation) => {
      const timed = { ...context, cancellation };
      const comparer = new Comparer();
      const read = (worktree: Worktree) => readWorktree(timed, scratch, worktree);
      const worktrees = [own, ...others].map(read);
      const defaults = branches.map(async ({ name, commit }): Promise<Side> => {
        return { party: { position: name }, snapshot: { head: commit, commit, uncommitted: new Set() } };
      });
      const compare = async (ours: Side, { party: other, snapshot }: Side): Promise<Comparison> => {
        if (!ours.snapshot || !snapshot) return { other, files: [], problem: snapshot ? ours.party.gap : other.gap };
        const apart = scratch.apart({ ...timed, checkout: ours.party.path ?? checkout });
        return comparer.sharedFiles(apart, ours.snapshot, snapshot).then(
          (files) => ({ other, files }),
          (error) => ({ other, files: [], problem: reasonOf(error) }),
        );
      };
      const overlapsOf = async (reading: Promise<Side>): Promise<Overlaps> => {
        const ours = await reading;
        const rest = [...defaults, ...worktrees].filter((side) => side !== reading);
        const comparisons = await Promise.all(rest.map(async (side) => compare(ours, await side)));
        const mayLack = advice && comparisons.some(({ problem }) => problem);
        return { own: ours.party, comparisons, notes: mayLack ? [...notes, advice.trim()] : notes };
      };
      // One at a time, so that hundreds of pairs do not queue ahead of the agents' calls.
      const all: Overlaps[] = [];
      for (const worktree of ofAll ? worktrees : worktrees.slice(0, 1)) all.push(await overlapsOf(worktree));
      return all;
    }),
  );
}

async function readWorktree(
  context: ToolContext,
  scratch: Scratch,
  { path, position, problem }: Worktree,
): Promise<Side> {
  const party = { path, position, agent: context.worktreeAccess?.agents[path] };
  if (problem) return { party: { ...party, gap: problem } };
  return takeSnapshot({ ...context, checkout: path }, scratch).then(
    (snapshot) => ({ party: { ...party, gap: snapshot ? snapshot.gap : "no commits yet" }, snapshot }),
    (error) => ({ party: { ...party, gap: reasonOf(error) } }),
  );
}

function reasonOf(error: unknown): string {
  return clip(messageOf(error).replace(/\s+/g, " "), MAX_REASON_LENGTH);
}
