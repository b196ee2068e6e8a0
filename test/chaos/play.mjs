import { setTimeout as sleep } from "node:timers/promises";
import { FAULTS } from "./faults/faults.mjs";
import { stop } from "./faults/master.mjs";
import { audit } from "./judge/audit.mjs";
import { settle } from "./judge/processes.mjs";
import { AUDIT } from "./plan.mjs";
import { TIMEOUT_WHEN_FREEZING_MS } from "./rig/crowd.mjs";
import { poll } from "./time.mjs";

/** Longer than the longest of the clients' own timeouts, which is what ends some calls after the master was killed. */
const LAST_CALLS_MS = TIMEOUT_WHEN_FREEZING_MS + 15_000;

/** Plays the rounds, and then stops the gateway. Rejects at the first thing that it does not get over. */
export async function play(rig, rounds) {
  const { journal } = rig;
  await rig.start();
  await settle(rig);
  for (const round of rounds) {
    if (round === AUDIT) await audit(rig);
    else await Promise.all(round.map((fault) => inflict(rig, fault)));
    await settle(rig);
  }
  await rig.pauseClients(true);
  await poll(LAST_CALLS_MS, () => journal.waiting.size === 0);
  journal.isComplete = true;
  await journal.during({ name: "stop-master" }, () => stop(rig));
}

async function inflict(rig, { at = 0, ...fault }) {
  await sleep(at);
  const { name, ...details } = fault;
  const words = Object.entries(details).map(([key, value]) => `${key}=${value}`);
  console.log(rig.journal.clock(), name, ...words);
  await FAULTS[name](rig, fault);
}
