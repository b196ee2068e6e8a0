import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { settle } from "../judge/processes.mjs";

const BURNERS_PER_CPU = 10;
/** Time for the timers that fell due meanwhile, and for a heartbeat, to do their harm. */
const AFTERMATH_MS = 2500;
const CALLING_ON_MS = 3000;

export function starve(rig, fault) {
  // Each ends by itself, and has its own session, since Linux may share the CPUs out by session.
  const burn = async () => {
    const script = `while ((SECONDS < ${Math.ceil(fault.ms / 1000)})); do :; done`;
    const burner = spawn("bash", ["-c", script], { detached: true, stdio: "ignore" });
    rig.burners.add(burner);
    await once(burner, "exit");
    rig.burners.delete(burner);
  };
  return restartsNothing(rig, fault, () =>
    Promise.all(Array.from({ length: BURNERS_PER_CPU * availableParallelism() }, burn)),
  );
}

export function suspend(rig, fault) {
  return restartsNothing(rig, fault, async () => {
    rig.tree.signalAll("SIGSTOP");
    // A laptop suspends its clients too. Left calling, they would queue up hundreds of connections.
    await sleep(Math.min(fault.ms, CALLING_ON_MS));
    await rig.pauseClients(true);
    await sleep(Math.max(0, fault.ms - CALLING_ON_MS));
    rig.tree.signalAll("SIGCONT");
    await rig.pauseClients(false);
  });
}

async function restartsNothing(rig, fault, act) {
  const before = await settle(rig);
  await rig.journal.during(fault, async () => {
    await act();
    await sleep(AFTERMATH_MS);
  });
  const replaced = (await settle(rig)).filter((pid) => !before.includes(pid));
  if (replaced.length > 0) rig.journal.violate("patience", `After ${fault.name}, these pids are new: ${replaced}`);
}
