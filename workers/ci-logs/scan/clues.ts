import type { LineCursor } from "../lines/cursor.js";
import { inLogOrder, rankBonus, topRanked } from "../lines/excerpt.js";
import type { Line } from "../lines/line.js";
import { locationIn } from "../lines/locations.js";
import { Severity, severityOf, WARNINGS_ARE_FATAL } from "../lines/severity.js";
import { isGeneric, isMinor } from "../lines/substance.js";
import type { Quote } from "../report.js";
import { shapeOf, withoutRepeats } from "./repeats.js";

/** A line that sounds like trouble, with the lines around it. */
export interface Clue {
  line: Line;
  severity: number;
  rank: number;
  /** An earlier line said much the same. */
  isRepeat: boolean;
  before: Line[];
  after: Line[];
  at: LineCursor | undefined;
}

/** Of each severity, this many clues stay from the start of a step, and as many from its end. */
const CLUES_PER_END = 60;
const MAX_ALIKE = 24;
const MAX_SHAPES = 20_000;
const TAIL_LINES = 120;
const HEAD_LINES = 4;
const PROGRESS_LINES = 4;
const LINES_BEFORE_FAILURE = 6;
const MAX_LINES_BEFORE_FAILURES = 15;
const MAX_QUOTES = 400;
/** A clue gains up to `NEAR_END_GAIN` by standing within about so many lines of the step's end, and again of an exit. */
const STEP_END_REACH = 100;
const EXIT_REACH = 15;
const NEAR_END_GAIN = 8;
/** What the lines around a clue lose in rank. An error is explained by what follows it, an exit by what came before. */
const AROUND_ERROR = { before: 16, perLineBefore: 4, after: 6 };
const AROUND_EXIT = { before: 2, perLineBefore: 2, after: 24 };
/** What a warning or an informational line loses in rank when errors need the space. */
const MINOR_LOSS = 20;
/** Fewer errors than this fit anyway, and may be strays in a step that failed on its warnings. */
const MANY_ERRORS = 8;
/** A step's first errors often cause the failures that follow, so they are not discounted beside those. */
const FIRST_ERRORS = 3;
const SHELL_ECHO = /^(?:\$|\++) [a-z./][\w./-]*(?: |$)/;
const ECHOED_COMMAND = /^(?:\$|\++|>|\[command\]|Running(?: command)?:?) ?[\w./`]/;

/** Gathers what a step's output says outside the recognised failures, in bounded memory. */
export class Clues {
  /** The latest command that a shell echoed before it ran it. */
  lastShellCommand: Line | undefined;
  private readonly bySeverity = new Map<number, Clue[]>();
  private readonly shapeCounts = new Map<number, number>();
  private readonly head: Line[] = [];
  /** The latest progress, which is all that tells where a step hung or was killed. */
  private readonly progress: Line[] = [];
  private readonly precedingFailures = new Map<Line, number>();
  private tail: Line[] = [];
  private lastCommand: Line | undefined;
  private warningsAreFatal = false;

  add(at: LineCursor): void {
    const { line } = at;
    const severity = severityOf(line);
    if (severity === Severity.noise) {
      if (this.progress.push(line) > PROGRESS_LINES) this.progress.shift();
      return;
    }
    if (this.head.length < HEAD_LINES) this.head.push(line);
    if (this.tail.push(line) > 2 * TAIL_LINES) this.tail = this.tail.slice(-TAIL_LINES);
    if (line.indent === 0 && SHELL_ECHO.test(line.body)) this.lastShellCommand = line;
    if (severity === Severity.plain) {
      if (ECHOED_COMMAND.test(line.body)) this.lastCommand = line;
      return;
    }

    this.warningsAreFatal ||= WARNINGS_ARE_FATAL.test(line.body);
    const alike = this.countAlike(line.body);
    if (alike > MAX_ALIKE) return;
    const clues = this.bySeverity.get(severity) ?? [];
    this.bySeverity.set(severity, clues);
    const rank = severity - (severity === Severity.verdict ? 5 : 7) * Math.log2(alike);
    clues.push({ line, severity, rank, isRepeat: alike > 1, before: [], after: [], at: at.widened() });
  }

  /** Notes a recognised failure's line. What led up to the first few often names the command, target or test. */
  addFailureStart(line: Line): void {
    if (this.precedingFailures.size >= MAX_LINES_BEFORE_FAILURES) return;
    const preceding = this.tail
      .slice(-LINES_BEFORE_FAILURE)
      .filter(({ number }) => line.number - number <= LINES_BEFORE_FAILURE);
    for (const other of preceding) {
      if (!this.precedingFailures.has(other))
        this.precedingFailures.set(other, 54 - 3 * (line.number - other.number) + rankBonus(other));
    }
  }

  /** Copies the lines around the new clues before the window moves on. Surplus clues are dropped first. */
  captureContext(): void {
    const isClaimed = (line: Line) => line.claimed;
    for (const clues of this.bySeverity.values()) clues.splice(CLUES_PER_END, clues.length - 2 * CLUES_PER_END);
    for (const clue of [...this.bySeverity.values()].flat()) {
      if (!clue.at) continue;
      clue.before = clue.at.before(isClaimed, clue.severity >= Severity.exit ? 12 : 4);
      clue.after = clue.at.after(isClaimed, clue.severity >= Severity.error ? 36 : 10);
      clue.at = undefined;
    }
  }

  /** The clues, best first. The first and last of their kind count for more, as do those just before an end. */
  ranked(lastLine: number): Clue[] {
    const exits = this.bySeverity.get(Severity.exit) ?? [];
    const ends = [...exits.map(({ line }) => line.number), lastLine];
    const clues = [...this.bySeverity.values()].flatMap((kept) =>
      kept
        .filter((clue) => !clue.line.claimed)
        .map((clue, index, peers) => {
          const crowding = 3.5 * Math.log2(1 + Math.min(index, peers.length - 1 - index));
          const end = ends.find((number) => number > clue.line.number) ?? lastLine;
          const nearness =
            Math.exp((clue.line.number - lastLine) / STEP_END_REACH) + Math.exp((clue.line.number - end) / EXIT_REACH);
          const lateness = (clue.isRepeat ? NEAR_END_GAIN / 2 : NEAR_END_GAIN) * nearness;
          const severity = clue.severity === Severity.warning ? this.severityOfWarning(clue.line) : clue.severity;
          const distanceLoss = severity < Severity.exit ? weakClueLoss(lastLine - clue.line.number) : 0;
          return { ...clue, severity, rank: clue.rank + severity - clue.severity - crowding + lateness - distanceLoss };
        }),
    );
    return topRanked(clues, clues.length);
  }

  /** The most useful lines, without repeats. Where failures were recognised, guesses count for less. */
  quotes(lastLine: number, failuresRecognised: boolean): Quote[] {
    const discount = failuresRecognised ? 16 : 0;
    const ranks = new Map<Line, number>();
    const clues = this.ranked(lastLine);
    const errorCount = clues.filter(({ line, severity }) => severity === Severity.error && !isGeneric(line)).length;
    const demotesMinor = (failuresRecognised || errorCount >= MANY_ERRORS) && !this.warningsAreFatal;
    const offer = (line: Line, offered: number) => {
      const rank = demotesMinor && isMinor(line) && severityOf(line) < Severity.exit ? offered - MINOR_LOSS : offered;
      if (!line.claimed && rank > (ranks.get(line) ?? 0)) ranks.set(line, rank);
    };

    for (const clue of clues) {
      offer(clue.line, clue.rank - discount * this.discountShare(clue));
      const rank = Math.min(clue.rank, Severity.crash) - discount - (clue.isRepeat ? 6 : 0);
      for (const [line, loss] of contextOf(clue)) offer(line, rank - loss);
    }
    for (const [distance, line] of this.lastLines().reverse().entries())
      offer(line, 78 - tailLoss(distance) - 1.5 * discount + rankBonus(line) / 2);
    for (const [line, rank] of this.precedingFailures) offer(line, rank);
    for (const line of this.head) offer(line, 44 - discount - weakClueLoss(lastLine - line.number));
    for (const line of this.progress) {
      if (!failuresRecognised && lastLine - line.number < 3 * PROGRESS_LINES && /\w/.test(line.body)) offer(line, 50);
    }
    if (this.lastCommand) offer(this.lastCommand, 62 - discount);

    const quotes = withoutRepeats(ranks);
    const relevant = quotes.filter(({ rank }) => rank >= (failuresRecognised ? 32 : 10));
    return inLogOrder(topRanked(relevant, MAX_QUOTES));
  }

  /** The step's last lines that are not noise. */
  lastLines(): Line[] {
    return this.tail.slice(-TAIL_LINES);
  }

  /** Where nothing is an error, a linter's warnings may be all that is wrong. */
  private severityOfWarning({ body }: Line): number {
    if (this.warningsAreFatal) return Severity.error;
    const hasErrors = [Severity.error, Severity.verdict, Severity.crash].some((level) => this.bySeverity.has(level));
    return !hasErrors && locationIn(body) ? Severity.problem : Severity.warning;
  }

  /** How much of the discount for unrecognised output applies to a clue's own line. */
  private discountShare({ line, severity }: Clue): number {
    if (severity >= Severity.verdict) return 0;
    if (severity < Severity.error) return 1;
    // An error just above a recognised failure is the build tool's own report, often the one line to name the target.
    if (this.precedingFailures.has(line)) return 0;
    const firstErrors = this.bySeverity.get(Severity.error)?.slice(0, FIRST_ERRORS);
    return firstErrors?.some((clue) => clue.line === line) ? 0 : 0.5;
  }

  private countAlike(body: string): number {
    if (this.shapeCounts.size === MAX_SHAPES) this.shapeCounts.clear();
    const shape = shapeOf(body);
    const count = (this.shapeCounts.get(shape) ?? 0) + 1;
    this.shapeCounts.set(shape, count);
    return count;
  }
}

/** Beyond the last screenful, standing near the end says less than any sign of trouble does. */
function tailLoss(linesToEnd: number): number {
  return 8 * Math.log2(1 + linesToEnd) + linesToEnd / 4;
}

/** Most of a long step went well, so what only sounds like trouble counts for less the earlier it comes. */
function weakClueLoss(linesToEnd: number): number {
  return 2 * Math.log2(1 + linesToEnd / STEP_END_REACH);
}

/** The lines that belong with a clue, each with how far its rank falls short of the clue's. */
function contextOf({ line, severity, before, after }: Clue): [Line, number][] {
  const context: [Line, number][] = [];
  const losses = severity === Severity.exit ? AROUND_EXIT : AROUND_ERROR;
  for (const [distance, other] of before.toReversed().entries()) {
    if (severityOf(other) === Severity.noise) continue;
    context.push([other, losses.before + losses.perLineBefore * distance - rankBonus(other)]);
  }
  let loss = losses.after;
  for (const other of after) {
    if (severityOf(other) === Severity.noise) {
      if (/\w/.test(other.body)) break;
      continue;
    }
    loss += other.indent > line.indent ? 1.5 : 3;
    context.push([other, Math.max(2, loss - rankBonus(other))]);
  }
  return context;
}
