// A subagent that Claude Code gives a worktree calls over its parent's connection, with its parent's roots. The only
// sign of it is the lock that Claude Code holds on that worktree while the subagent runs.
import { worktreeLocksOf } from "../../git/repo-reads.js";
import { isAlive } from "../../util/process-table.js";
import type { RequestContext } from "../context/request-context.js";
import type { Target } from "../fleet/target.js";
import { severalCheckouts } from "./routing-errors.js";

const SUBAGENT_LOCK = /^claude agent .*\(pid (\d+)/;

export function mayBeFromSubagent({ isByDirectory }: Target, { agent }: RequestContext): boolean {
  return isByDirectory === true && agent.clientName === "claude-code";
}

/** Throws while a subagent works in another worktree of the target's repository. */
export async function assertNoSubagentElsewhere({ slot, checkout }: Target, argumentName: string): Promise<void> {
  if (!slot.plan.checkout || !checkout) return;
  const others = (await worktreeLocksOf(slot.plan.checkout.commonDir)).flatMap(({ root, reason }) => {
    const pid = SUBAGENT_LOCK.exec(reason)?.[1];
    return pid && root !== checkout && isAlive(Number(pid)) ? root : [];
  });
  if (others.length === 0) return;
  const problem =
    "Nothing was run, since a subagent works in a worktree of its own, and a call does not show which agent sent it. " +
    "Name the checkout that is your working directory";
  throw severalCheckouts(problem, argumentName, [checkout, ...others]);
}
