// A subagent that Claude Code gives a worktree calls over its parent's connection, with its parent's roots. The only
// sign of it is the lock that Claude Code holds on that worktree while the subagent runs, and leaves after a crash:
// https://github.com/anthropics/claude-code/issues/57765
import { worktreeLocksOf } from "../../git/repo-reads.js";
import { isAlive } from "../../util/process-table.js";
import type { Agent } from "../context/request-context.js";
import type { Target } from "../fleet/target.js";
import { severalCheckouts } from "./routing-errors.js";

/** The start is a number only on Linux. */
const SUBAGENT_LOCK = /^claude agent .*\(pid (\d+)(?: start (\d+)\))?/;

export function mayBeFromSubagent({ isByDirectory }: Target, agent: Agent): boolean {
  return isByDirectory === true && agent.clientName === "claude-code";
}

/** Throws while a subagent of this window works in another worktree of the target's repository. */
export async function assertNoSubagentElsewhere(
  { slot, checkout }: Target,
  agent: Agent,
  argumentName: string,
): Promise<void> {
  if (!slot.plan.checkout || !checkout) return;
  const locks = await worktreeLocksOf(slot.plan.checkout.commonDir);
  const others = locks.flatMap(({ root, reason }) => (root !== checkout && mayHoldLock(agent, reason) ? root : []));
  if (others.length === 0) return;
  const problem =
    "Nothing was run, since a subagent works in a worktree of its own, and a call does not show which agent sent it. " +
    "Name the checkout that is your working directory";
  throw severalCheckouts(problem, argumentName, [checkout, ...others]);
}

/** A window that does not name its process may be any that runs. */
function mayHoldLock(agent: Agent, reason: string): boolean {
  const [, pid, startTicks] = SUBAGENT_LOCK.exec(reason) ?? [];
  if (!pid) return false;
  return agent.pid ? agent.pid === Number(pid) : isAlive(Number(pid), Number(startTicks));
}
