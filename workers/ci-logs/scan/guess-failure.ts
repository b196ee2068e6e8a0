import { inLogOrder } from "../lines/excerpt.js";
import { firstProjectLocation } from "../lines/locations.js";
import type { BuildFailure, FailureKind, Quote, StepReport } from "../report.js";
import { toFailure } from "../rules/failure-list.js";
import type { Clue, Clues } from "./clues.js";
import { headlineOf } from "./headline.js";

const LINT = /lint|format|fmt|style|prettier|pre-commit|\bprek\b|hook id|clippy|rubocop|spell|shellcheck|biome|audit/i;
const TEST = /(?<!la)test|spec\b|e2e|phpunit|mocha|cypress|playwright|\btox\b|^not ok|^\d+ - \S+ \(/i;
/** A line that holds a position and no message. */
const BARE_LOCATION = /^\S+:\d+$/;

/** The one failure of a step in which no recogniser found any: its likeliest line. */
export function guessFailure(
  clues: Clues,
  output: readonly Quote[],
  step: Pick<StepReport, "name" | "command" | "toLine" | "failed">,
): BuildFailure | undefined {
  const headline = headlineOf(clues, step.toLine, step.failed);
  if (!headline) return undefined;
  const { line, clue } = headline;

  const block = clue ? [...clue.before, clue.line, ...clue.after] : [line];
  const essential = [clue?.line, line];
  const location = firstProjectLocation([line, ...(clue?.after ?? []).slice(0, 6)]) ?? locationAbove(clue);
  const kind = kindOf(step.command ?? step.name ?? "") ?? kindOf(line.body) ?? "build";
  const failure = toFailure({ kind, tool: null, ...location, error: line, block, essential }, line, 0);
  const context = output.filter(
    (quote) =>
      !failure.excerpt.some((kept) => kept.line === quote.line) && block.some(({ number }) => number === quote.line),
  );
  return { ...failure, excerpt: inLogOrder([...failure.excerpt, ...context]) };
}

/** Python prints its frames above the error, and some compilers a position on a line of its own. */
function locationAbove(clue: Clue | undefined) {
  const before = clue?.before ?? [];
  const frames = before.filter((line) => line.body.startsWith('File "')).reverse();
  return firstProjectLocation([...frames, ...before.slice(-1).filter((line) => BARE_LOCATION.test(line.body))]);
}

function kindOf(text: string): FailureKind | undefined {
  if (LINT.test(text)) return "lint";
  return TEST.test(text) ? "test" : undefined;
}
