import { RE2JS } from "re2js";
import { Failure, messageOf } from "../../src/util/failure.js";
import { clip } from "../../src/util/wording.js";
import { readLines } from "./read/lines.js";
import type { Bytes } from "./read/source.js";
import { DEFAULT_BUDGET } from "./render/render.js";

const MAX_PATTERN_LENGTH = 500;
/** Matching takes up to this many steps for each character, so it bounds the time that one line can take. */
const MAX_PROGRAM_SIZE = 1000;
const MAX_SHOWN_LENGTH = 1000;
const DEFAULT_TIME_LIMIT_MS = 20_000;

export interface LogQuery {
  /** A regular expression in RE2's syntax, matched without regard to case. One that is not valid is taken as text. */
  grep?: string;
  fromLine?: number;
  toLine?: number;
  /** The most bytes of UTF-8 that `text` may take. */
  budget?: number;
  timeLimitMs?: number;
}

export interface LogPage {
  /** The chosen lines, each as `NUMBER: text`. Empty when there are none. */
  text: string;
  /** The `fromLine` that continues the query, when space or time ran out. */
  nextLine: number | null;
  /** The log's length, if it was read to its end. */
  lineCount: number | null;
  /** What the reader should know about how the query was answered. */
  notes: string[];
}

/** One page of a log's lines, numbered and cleaned as in its report. No pattern can make it hang. */
export async function grepLog(source: Bytes, query: LogQuery = {}): Promise<LogPage> {
  const { fromLine = 1, toLine = Number.POSITIVE_INFINITY, budget = DEFAULT_BUDGET } = query;
  if (toLine < fromLine) throw new Failure(`to_line (${toLine}) is before from_line (${fromLine}).`);
  const deadline = performance.now() + (query.timeLimitMs ?? DEFAULT_TIME_LIMIT_MS);
  const notes: string[] = [];
  const pattern = query.grep ? compile(query.grep, notes) : undefined;

  const rows: string[] = [];
  let room = budget;
  let nextLine: number | null = null;
  const linesRead = await readLines(source, (text, number) => {
    if (number < fromLine) return true;
    if (number > toLine) return false;
    if (number > fromLine && performance.now() > deadline) {
      notes.push(`The search ran out of time at line ${number}.`);
      nextLine = number;
      return false;
    }
    if (pattern && !pattern.test(text)) return true;
    // A character takes up to three bytes, and the first row must fit for paging to advance.
    const row = `${number}: ${shorten(text, pattern, Math.min(MAX_SHOWN_LENGTH, Math.floor(budget / 3) - 16))}`;
    room -= Buffer.byteLength(row) + 1;
    if (room < 0 && rows.length > 0) nextLine = number;
    else rows.push(row);
    return nextLine === null;
  });
  const lineCount = nextLine === null && linesRead <= toLine ? linesRead : null;
  return { text: rows.join("\n"), nextLine, lineCount, notes };
}

function compile(grep: string, notes: string[]): RE2JS {
  if (grep.length > MAX_PATTERN_LENGTH) {
    throw new Failure(`The grep pattern has ${grep.length} characters; the limit is ${MAX_PATTERN_LENGTH}.`);
  }
  let pattern: RE2JS;
  try {
    pattern = RE2JS.compile(grep, RE2JS.CASE_INSENSITIVE);
  } catch (error) {
    notes.push(`The pattern was searched for as plain text (${clip(messageOf(error), 120)}).`);
    pattern = RE2JS.compile(RE2JS.quote(grep), RE2JS.CASE_INSENSITIVE);
  }
  if (pattern.programSize() > MAX_PROGRAM_SIZE) {
    throw new Failure("The grep pattern is too complex. Use smaller repeat counts, or `*` and `+`.");
  }
  return pattern;
}

/** Shortens a long line to the part that matched. */
function shorten(text: string, pattern: RE2JS | undefined, length: number): string {
  if (text.length <= length) return text;
  const matcher = pattern?.matcher(text);
  const start = matcher?.find() ? matcher.start() - Math.floor(length / 4) : 0;
  return clip(start > 0 ? `… ${text.slice(start)}` : text, Math.max(length, 8));
}
