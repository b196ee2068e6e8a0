import type { BuildFailure, FailureKind, Quote, StepReport } from "../report.js";
import type { Clue, Clues } from "./clues.js";
import { inLogOrder } from "./excerpt.js";
import { toFailure } from "./failures.js";
import { firstOwnPlace } from "./places.js";
import { Severity } from "./severity.js";

const LINT = /lint|format|fmt|style|prettier|pre-commit|\bprek\b|hook id|clippy|rubocop|spell|shellcheck|biome|audit/i;
const TEST = /(?<!la)test|spec\b|e2e|phpunit|mocha|cypress|playwright|\btox\b|^not ok|^\d+ - \S+ \(/i;
/** Lines that only pass on a child's failure. */
const RELAYED =
  /exit(?:ed with)? (?:code|status)|^g?make(?:\[\d+\])?: \*\*\*|ELIFECYCLE|^Traceback |^SUMMARY: |^FAIL(?:ED)?$|^npm (?:error|ERR!) (?:code|path|command)|:$/i;
/** Lines that say that something failed, but not what: headings, and a tool's last word. */
const VAGUE =
  /^\W*(?:FAILURES|ERRORS)\W*$|errors occurred|\b(?:compilation|build|tests?) failed\W*$|^Failed to compile|\b\d+ (?:tests? )?failed\W*$/i;
/** A line that holds a position and no message. */
const BARE_PLACE = /^\S+:\d+$/;

/**
 * The one failure of a step in which no recogniser found any: its likeliest line.
 * Unless the step is known to have failed, that takes a line which plainly reports an error.
 */
export function guessFailure(
  clues: Clues,
  output: readonly Quote[],
  step: Pick<StepReport, "name" | "command" | "toLine" | "failed">,
): BuildFailure | undefined {
  const [clue] = clues
    .ranked(step.toLine)
    .filter(({ severity }) => severity >= (step.failed ? Severity.problem : Severity.error))
    .sort((a, b) => likelihoodOf(b) - likelihoodOf(a));
  const line = clue?.line ?? (step.failed ? clues.lastWords() : undefined);
  if (!line) return undefined;

  const block = [...(clue?.before ?? []), line, ...(clue?.after ?? [])];
  const place = firstOwnPlace([line, ...(clue?.after ?? []).slice(0, 6)]) ?? placeAbove(clue);
  const kind = kindOf(step.command ?? step.name ?? "") ?? kindOf(line.body) ?? "build";
  const failure = toFailure({ kind, tool: null, ...place, message: line.body, block, essential: [line] }, 0);
  const context = output.filter(
    (quote) => quote.line !== line.number && block.some(({ number }) => number === quote.line),
  );
  return { ...failure, excerpt: inLogOrder([...failure.excerpt, ...context]) };
}

/** Python prints its frames above the error, and some compilers a position on a line of its own. */
function placeAbove(clue: Clue | undefined) {
  const before = clue?.before ?? [];
  const frames = before.filter((line) => line.body.startsWith('File "')).reverse();
  return firstOwnPlace([...frames, ...before.slice(-1).filter((line) => BARE_PLACE.test(line.body))]);
}

function likelihoodOf({ line, rank, severity, isRepeat }: Clue): number {
  // A count says that something failed, but not what.
  if (severity === Severity.total || RELAYED.test(line.body) || VAGUE.test(line.body)) return rank - 30;
  return isRepeat ? rank - 10 : rank;
}

function kindOf(text: string): FailureKind | undefined {
  if (LINT.test(text)) return "lint";
  return TEST.test(text) ? "test" : undefined;
}
