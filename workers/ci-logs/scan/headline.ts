// Which line of a step says why it failed, when no recogniser knows.
import { couldBeCause, namesCause, scriptReportIn } from "../lines/cause.js";
import type { Line } from "../lines/line.js";
import { locationIn } from "../lines/locations.js";
import { Severity, severityOf } from "../lines/severity.js";
import { isGeneric, isMinor } from "../lines/substance.js";
import type { Clue, Clues } from "./clues.js";

const HEADING_END = /[:!]$/;
/** How Unix programs complain: a subject, a colon, and words in lower case. */
const COMPLAINT = /^[^\s:]+(?: [^\s:]+){0,3}: [a-z]+ \S/;
/** Clues at most so many lines apart are about one thing, and so many after a clue are only the step winding down. */
const REACH = 20;

interface Headline {
  line: Line;
  /** The clue that the line is, or stands under. */
  clue?: Clue;
}

/**
 * The error that stopped the step, or else a complaint near its end, or else its last word. Unless the step is known
 * to have failed, that takes a line which plainly reports an error or an exit.
 */
export function headlineOf(clues: Clues, lastLine: number, isKnownToFail: boolean): Headline | undefined {
  const all = clues.ranked(lastLine);
  const lastLines = clues.lastLines();
  const isScriptReport = scriptReportIn(lastLines);
  const own = all.filter(({ line }) => !isScriptReport(line));
  const error = errorAmong(own);
  const summary = all.find(({ severity }) => severity >= Severity.error);
  if (!isKnownToFail && !all.some(isClosingLine)) return error ?? (summary && at(summary));

  const lastWord = lastWordOf(lastLines.filter((line) => couldBeCause(line) && !isScriptReport(line)));
  const ending = lastWord && { line: lastWord, clue: own.find(({ line }) => line === lastWord) };
  const end = lastWord?.number ?? 0;
  const complains = lastWord && (COMPLAINT.test(lastWord.body) || severityOf(lastWord) >= Severity.problem);
  // A script stops at the command that fails, so it survived what came before its last one.
  const lastCommand = clues.lastShellCommand?.number ?? 0;
  if (error) return complains && error.line.number < lastCommand && lastCommand < end ? ending : error;

  const problems = own.filter(({ line, severity }) => severity > Severity.warning && namesCause(line, severity));
  const isNearEnd = ({ line }: Clue) => line.number >= end - REACH;
  const located = problems.filter(({ line }) => locationIn(line.body));
  const diagnostic = located.some(isNearEnd) ? startOfLastRun(located) : undefined;
  if (diagnostic) return at(diagnostic);
  if (complains) return ending;
  const problem = startOfLastRun(problems.filter(isNearEnd));
  if (problem) return at(problem);
  // What follows the report of a failure is advice or tidying up.
  if (summary && (!ending || (summary.line.number < end && !isGeneric(summary.line)))) return at(summary);
  const last = lastLines.at(-1);
  return ending ?? (last && { line: last });
}

function at(clue: Clue): Headline {
  return { line: clue.line, clue };
}

/** The error that stopped the step. A crash or a failed test beats errors, which passing tests print too. */
function errorAmong(clues: Clue[]): Headline | undefined {
  const errors = clues.filter((clue) => clue.severity >= Severity.error && causeLineOf(clue));
  const verdicts = errors.filter(
    ({ line, severity }) => severity === Severity.crash || (severity === Severity.verdict && !isMinor(line)),
  );
  const clue = startOfLastRun(verdicts.length > 0 ? verdicts : errors);
  return clue && { clue, line: causeLineOf(clue) ?? clue.line };
}

/** A tool's first error says the most. Those that follow it closely are its details, its effects or a wrapper's. */
function startOfLastRun(clues: Clue[]): Clue | undefined {
  const inOrder = clues.toSorted((a, b) => a.line.number - b.line.number);
  return inOrder.findLast(({ line }, index) => line.number - (inOrder[index - 1]?.line.number ?? -REACH) > REACH);
}

/** Some errors are only a heading, such as "startup failed:" or "rake aborted!", with the cause on the next line. */
function causeLineOf({ line, severity, after: [next] }: Clue): Line | undefined {
  if (namesCause(line, severity)) return line;
  const isHeading = severity !== Severity.total && HEADING_END.test(line.body);
  return isHeading && next?.number === line.number + 1 && couldBeCause(next) ? next : undefined;
}

/** The last of the lines, or the complaint or heading that it is indented under. */
function lastWordOf(lines: readonly Line[]): Line | undefined {
  const opening = lines.slice(-REACH).findLast(({ indent }) => indent === 0);
  return opening && (COMPLAINT.test(opening.body) || opening.body.endsWith(":")) ? opening : lines.at(-1);
}

function isClosingLine({ line, severity }: Clue): boolean {
  return severity === Severity.exit || (severity >= Severity.error && isGeneric(line));
}
