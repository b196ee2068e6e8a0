// Faults of a worker or, with a `server`, of a hosted server.
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../judge/assertions.mjs";
import { serversOf } from "../layout.mjs";

export async function kill(rig, fault) {
  const pid = await victimOf(rig, fault);
  await rig.journal.during({ ...fault, pid }, () => {
    rig.tree.kill(pid);
    return replacementOf(rig, fault, pid);
  });
}

/** For good: the gateway has to notice, and replace it. */
export async function freeze(rig, fault) {
  const pid = await victimOf(rig, fault);
  await rig.journal.during({ ...fault, pid }, () => {
    rig.tree.freeze(pid);
    return replacementOf(rig, fault, pid);
  });
}

/** For a moment, which must cost no call. */
export async function pause({ gateway, journal, tree }, fault) {
  const pid = await gateway.readyPid(fault);
  await journal.during(fault, async () => {
    const thaw = tree.freeze(pid);
    await sleep(fault.ms);
    thaw();
  });
}

/** Without a `repo`, every worker. */
export async function restart(rig, fault) {
  const pids = (await rig.gateway.workers()).filter(({ name, pid }) => pid && name === (fault.repo ?? name));
  await rig.journal.during(fault, async () => {
    await rig.gateway.command("restart", ...(fault.repo ? [fault.repo] : []));
    await Promise.all(pids.map(({ name, pid }) => replacementOf(rig, { repo: name }, pid)));
  });
}

export async function replacementOf({ gateway, tree }, target, pid) {
  await eventually(
    "continuity",
    `the end of pid ${pid}, ${target.server ?? "the worker"} of ${target.repo}`,
    () => !tree.has(pid),
  );
  await gateway.readyPid(target, pid);
}

/** Not a worker that is just starting a server: if it dies before it has reported that pid, nobody knows of the group. */
async function victimOf({ gateway }, { repo, server }) {
  for (;;) {
    const pid = await gateway.readyPid({ repo, server });
    if (server) return pid;
    for (const name of serversOf(repo)) await gateway.readyPid({ repo, server: name });
    if (pid === (await gateway.readyPid({ repo }))) return pid;
  }
}
