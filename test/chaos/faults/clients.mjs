import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../judge/assertions.mjs";

/** Killed in the middle of a call. New clients take their place. */
export function vanish(rig, fault) {
  const crowd = rig.crowds.vanishing;
  return rig.inTurn(crowd, () =>
    rig.journal.during(fault, async () => {
      await midCall(crowd);
      crowd.child.kill("SIGKILL");
      await crowd.exited;
      for (const { id } of crowd.waiting) rig.journal.hear({ type: "ended", id, outcome: "vanished" });
      await crowd.start();
    }),
  );
}

export async function freeze({ crowds: { freezing }, journal }, fault) {
  await midCall(freezing);
  await journal.during(fault, async () => {
    freezing.child.kill("SIGSTOP");
    await sleep(fault.ms);
    freezing.child.kill("SIGCONT");
  });
}

/** Leaves a large result unread until the gateway has cut that one connection off. */
export function stopReading({ crowds: { steady }, gateway, journal }, fault) {
  const cutOffs = () => gateway.timesLogged("Cut off a client that stopped reading");
  const before = cutOffs();
  return journal.during(fault, async () => {
    await steady.tell("stopReading", fault);
    await eventually("leftovers", "a client that does not read to be cut off", () => cutOffs() > before);
    await steady.tell("resumeReading");
  });
}

function midCall(crowd) {
  return eventually("delivery", "a long call", () => crowd.waiting.some(({ ms }) => ms >= 500));
}
