import type { LineCursor } from "../lines/cursor.js";
import type { Line } from "../lines/line.js";
import type { FailureKind } from "../report.js";
import type { FailureList, Finding } from "./failure-list.js";

/** A recogniser is a list of rules. A line belongs to the first rule that returns a finding for it. */
export type Rule = BlockRule | DiagnosticRule;

/** Reads output that begins with a line of a known form. */
export interface BlockRule {
  /** Matches a line's body. All such patterns are joined into one, so: anchored, no flags, no back-references. */
  firstLine: RegExp;
  /** A cheap pattern found in every such line. Give one when `firstLine` cannot reject a line by its first characters. */
  prefilter?: RegExp;
  read(at: LineCursor, match: RegExpExecArray, step: StepState): Finding | undefined;
}

/** Reads the compilers' common form: `file:line:column: text`, or `file(line,column): text`. */
export interface DiagnosticRule {
  tool: string | null;
  kind: FailureKind;
  files: RegExp;
  /** The tool rates these below errors. They have a rule of their own, so that they cannot use up the errors' limit. */
  isWarning?: boolean;
  /** Matches the text after the position. Its first group is the message. */
  message: RegExp;
  /** Which of the following lines belong to the diagnostic, besides the indented ones. */
  continuation?: RegExp;
}

export interface StepState {
  readonly failures: FailureList;
  /** The latest earlier line of this step and task that a rule's `firstLine` matched. */
  last(rule: BlockRule, at: LineCursor): Line | undefined;
}

/** A line that is no failure itself, but that later rules look up with `last`. */
export function marker(firstLine: RegExp): BlockRule {
  return { firstLine, read: () => undefined };
}

/** A line that names, in its first group, a test that passed when it was tried again. */
export function passedOnRetry(firstLine: RegExp): BlockRule {
  return { firstLine, read: (_at, [, test = ""], step) => void step.failures.markPassedOnRetry(test) };
}
