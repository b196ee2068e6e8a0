import { randomInt } from "node:crypto";
import { rmSync } from "node:fs";
import { Command, InvalidArgumentError, Option } from "commander";
import { FAULTS } from "./faults/faults.mjs";
import { Violation } from "./judge/assertions.mjs";
import { AUDIT, plan } from "./plan.mjs";
import { play } from "./play.mjs";
import { report } from "./report.mjs";
import { applyBreakage, BREAKAGES } from "./rig/breakages.mjs";
import { Rig } from "./rig/rig.mjs";

const command = new Command("npm run chaos --")
  .description("Calls the gateway from twenty clients while breaking things, and checks that no promise is broken.")
  .option("--seed <text>", "decides the faults, their targets and times, and the calls; default: a random one")
  .option("--minutes <n>", "roughly how long to run, from 1 to 120", parseMinutes, 1)
  .addOption(new Option("--only <faults...>", "inflict only these").choices(Object.keys(FAULTS)))
  .addOption(new Option("--without <faults...>", "leave these out").choices(Object.keys(FAULTS)))
  .addOption(
    new Option("--break <part>", "damage a copy of the product, to see the run fail").choices(Object.keys(BREAKAGES)),
  )
  .parse();
const { seed = String(randomInt(1e9)), minutes, only, without, break: breakage } = command.opts();
if (process.platform !== "linux") command.error("The chaos run needs Linux: it finds what is left over in /proc.");

const isWanted = ({ name }) => (only?.includes(name) ?? true) && !without?.includes(name);
const rounds = plan(seed, minutes).map((round) => (round === AUDIT ? round : round.filter(isWanted)));
const rig = new Rig(seed);
process.on("exit", () => rig.killEverything());
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => finish(false));

console.log(`Seed ${seed}, started ${new Date().toISOString()}`);
await rig.site.build();
if (breakage) applyBreakage(breakage, rig.site.dist);
await play(rig, rounds).catch((error) => {
  if (error instanceof Violation) rig.journal.violate(error.assertion, error.message);
  else rig.journal.violate("continuity", `The run could not go on: ${error.stack}`);
});
finish(report(rig));

function finish(hasPassed) {
  rig.killEverything();
  if (hasPassed || breakage) rmSync(rig.site.home, { recursive: true, force: true, maxRetries: 5 });
  else
    console.log(
      `\nThe logs and the ledger are in ${rig.site.home}\nReplay it with --seed ${seed} --minutes ${minutes}`,
    );
  process.exit(hasPassed ? 0 : 1);
}

function parseMinutes(text) {
  if (Number(text) >= 1 && Number(text) <= 120) return Number(text);
  throw new InvalidArgumentError("Give a number from 1 to 120.");
}
