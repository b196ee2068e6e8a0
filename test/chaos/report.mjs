import { ASSERTIONS, TRIED_BY } from "./judge/assertions.mjs";
import { judgeMemory } from "./judge/audit.mjs";
import { judgeCalls, readLedger } from "./judge/calls.mjs";
import { judgeStates } from "./judge/states.mjs";

const MAX_SHOWN = 8;

/** Judges the run, prints the verdict, and says whether it passed. */
export function report({ journal, site }) {
  const runs = readLedger(journal, site.ledger);
  const states = judgeStates(journal, runs);
  const endings = Object.entries(judgeCalls(journal, runs)).sort(([, a], [, b]) => b - a);
  const memory = judgeMemory(journal);
  console.log(`\n${journal.clock().trim()}, ${journal.incidents.length} faults, ${journal.calls.size} calls`);
  for (const [ending, count] of endings) console.log(`${String(count).padStart(8)} ${ending}`);
  console.log([...states, ...memory, ""].join("\n"));
  for (const [index, [key, claim]] of Object.entries(ASSERTIONS).entries()) {
    const violations = journal.violations.filter(({ assertion }) => assertion === key);
    const wasTried = journal.isComplete && journal.incidents.some(({ name }) => TRIED_BY[key]?.includes(name) ?? true);
    const verdict = violations.length > 0 ? "FAIL" : wasTried ? "ok" : "open";
    console.log(`${verdict.padEnd(4)} ${index + 1}. ${claim}`);
    for (const { text } of violations.slice(0, MAX_SHOWN)) console.log(`    ${text.replaceAll("\n", " ")}`);
    if (violations.length > MAX_SHOWN) console.log(`    and ${violations.length - MAX_SHOWN} more`);
  }
  return journal.isComplete && journal.violations.length === 0;
}
