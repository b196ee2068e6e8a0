import { CHILD_FAILED } from "../lines/cause.js";
import { LineCursor, LOOK_AHEAD, LOOK_BEHIND } from "../lines/cursor.js";
import { inLogOrder, toQuote } from "../lines/excerpt.js";
import type { Line } from "../lines/line.js";
import { mayBeSevere, Severity } from "../lines/severity.js";
import type { Quote, StepReport } from "../report.js";
import { Clues } from "./clues.js";
import { guessFailure } from "./guess-failure.js";
import { RuleMatcher } from "./rule-matcher.js";

const WINDOW_LINES = LOOK_BEHIND + 2 * LOOK_AHEAD;
/** Past this line of a log, warnings and vague complaints are looked for only near a step's end. */
const CLOSELY_READ_LINES = 40_000;
/** Shorter lines, such as a test runner's dots, begin no failure, and a log can hold millions of them. */
const MIN_LINE_LENGTH = 3;

export interface StepHeader {
  name: string | null;
  command: string | null;
  fromLine: number;
}

/** Reads one step's output through a sliding window. */
export class StepScanner {
  /** The runner said that the step failed. */
  failed = false;
  private exitCode: number | null = null;
  /** How many lines the step printed that are not blank. */
  printed = 0;
  /** The runner's exit line is no clue, because every failed script ends with it. */
  private exitLine: Quote[] = [];
  private toLine: number;
  private window: Line[] = [];
  private recognisedTo = 0;
  private collectedTo = 0;
  private readonly matcher = new RuleMatcher();
  private readonly clues = new Clues();

  constructor(readonly header: StepHeader) {
    this.toLine = header.fromLine;
  }

  add(line: Line): void {
    this.toLine = line.number;
    if (line.body !== "") this.printed++;
    if (this.window.push(line) < WINDOW_LINES) return;
    const end = WINDOW_LINES - LOOK_AHEAD;
    this.recogniseTo(end);
    this.collectCluesTo(end, { skim: line.number > CLOSELY_READ_LINES });
    this.window = this.window.slice(end - LOOK_BEHIND);
    this.recognisedTo = LOOK_BEHIND;
    this.collectedTo = LOOK_BEHIND;
  }

  /** Takes the runner's line that says with which code the step ended. */
  exit(code: number, line: Line): void {
    this.failed = true;
    this.exitCode = code;
    this.exitLine = [toQuote(line, Severity.annotation)];
  }

  hasRecognisedFailures(): boolean {
    this.recogniseTo(this.window.length);
    return this.matcher.failures.all().length > 0;
  }

  /** A quick test, which every step with errors passes. */
  mayHaveErrors(): boolean {
    return this.collectedTo > 0 || this.window.some(mayBeSevere);
  }

  /** The rank of the step's gravest error, or 0 if it printed none. */
  errorRank(): number {
    this.finish();
    return this.clues.ranked(this.toLine).find(({ severity }) => severity >= Severity.error)?.rank ?? 0;
  }

  /** Reads the lines that are left in the window, and frees them. */
  finish(): void {
    this.recogniseTo(this.window.length);
    this.collectCluesTo(this.window.length, { skim: false });
    this.window = [];
  }

  /** With `guess`, a step in which nothing was recognised gets its likeliest line as a failure. */
  report({ guess }: { guess: boolean }): StepReport {
    const { failed } = this;
    this.finish();
    const found = this.matcher.failures.all();
    // A build tool that only says that a command failed leaves the reason to be found in that command's output.
    const recognised = found.some(({ test, file, message }) => test || file || !CHILD_FAILED.test(message));
    const output = this.clues.quotes(this.toLine, recognised);
    const step = { ...this.header, toLine: this.toLine, failed: failed && found.length === 0 };
    const guessed = guess && !recognised ? guessFailure(this.clues, output, step) : undefined;
    return {
      ...this.header,
      exitCode: this.exitCode,
      failed,
      toLine: Math.max(this.toLine, this.exitLine[0]?.line ?? 0),
      failures: guessed ? [guessed, ...found] : found,
      truncated: this.matcher.failures.truncated,
      output: inLogOrder([
        ...output.filter(({ line }) => !guessed?.excerpt.some((taken) => taken.line === line)),
        ...this.exitLine,
      ]),
    };
  }

  private recogniseTo(end: number): void {
    for (; this.recognisedTo < end; this.recognisedTo++) {
      const line = this.window[this.recognisedTo];
      if (!line || line.claimed || line.body.length < MIN_LINE_LENGTH) continue;
      this.matcher.read(new LineCursor(line, this.window, this.recognisedTo));
    }
  }

  private collectCluesTo(end: number, { skim }: { skim: boolean }): void {
    for (; this.collectedTo < end; this.collectedTo++) {
      const line = this.window[this.collectedTo];
      if (!line || line.body === "") continue;
      if (line.claimed) {
        if (!this.window[this.collectedTo - 1]?.claimed) this.clues.addFailureStart(line);
      } else if (!skim || (line.body.length >= MIN_LINE_LENGTH && mayBeSevere(line))) {
        this.clues.add(new LineCursor(line, this.window, this.collectedTo));
      }
    }
    this.clues.captureContext();
  }
}
