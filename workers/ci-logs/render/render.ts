import { MAX_ANSWER_BYTES } from "../../../src/builtins/limits.js";
import { plural } from "../../../src/util/wording.js";
import { FAILURE_KINDS, type FailureKind } from "../report.js";
import { type Piece, piecesOf } from "./pieces.js";
import { type JobReport, sectionsOf } from "./sections.js";

export const DEFAULT_BUDGET = MAX_ANSWER_BYTES;
/** With a caller's last line, such as a cursor, this makes 4 KiB. */
const SHORT_ANSWER_BYTES = 4000;
/** Where no known tool reported the failure, the cause is less certain, so more of the log is worth its space. */
const IMPORTANT_RANK = { recognised: 42, guessed: 34 };
/** Quotes at most this far apart are shown as one passage: what lies between is mostly blank. */
const PASSAGE_GAP = 3;

interface Page {
  text: string;
  /** How many pieces the text holds. */
  count: number;
}

interface RenderOptions {
  /** The most bytes of UTF-8 that `text` may take. */
  budget?: number;
  kind?: FailureKind;
  /** An earlier page's `next`. The jobs, `budget` and `kind` must be the same as they were then. */
  offset?: number;
}

interface RenderedPage {
  text: string;
  /** The `offset` of the next page, when something was left out. */
  next: number | null;
}

/** Fits the jobs' failures into a budget. The first page has what matters most, and later ones the rest. */
export function renderFailures(jobs: readonly JobReport[], options: RenderOptions = {}): RenderedPage {
  const { budget = DEFAULT_BUDGET, kind, offset = 0 } = options;
  const pieces = piecesOf(sectionsOf(jobs, kind)).sort((a, b) => b.rank - a.rank);
  const notes = notesOn(jobs, kind);
  if (pieces.length === 0) {
    return { text: cut([`No ${kind ? `${kind} ` : ""}failures found.`, ...notes].join("\n"), budget), next: null };
  }

  const first = firstPage(pieces, notes, budget);
  if (offset <= 0) return { text: first.text, next: first.count < pieces.length ? first.count : null };

  const rest = unnamedFirst(pieces.slice(first.count)).slice(Math.max(0, offset - first.count));
  if (rest.length === 0) return { text: cut("There is no more to show.", budget), next: null };
  const page = fill(rest, [], budget);
  return { text: page.text, next: page.count < rest.length ? offset + page.count : null };
}

/** The first page stays within `SHORT_ANSWER_BYTES`, unless the important pieces alone need more. */
function firstPage(pieces: Piece[], notes: string[], budget: number): Page {
  const short = fill(pieces, notes, Math.min(budget, SHORT_ANSWER_BYTES));
  const isRecognised = pieces.some(({ failure }) => failure?.tool);
  const minRank = isRecognised ? IMPORTANT_RANK.recognised : IMPORTANT_RANK.guessed;
  const importantCount = pieces.filter(({ rank }) => rank >= minRank).length;
  return importantCount > short.count ? fill(pieces, notes, budget, importantCount) : short;
}

/** Takes as many leading pieces as fit. A page has at least one, cut if need be, so that paging ends. */
function fill(pieces: Piece[], notes: string[], budget: number, maxCount = pieces.length): Page {
  const pageOf = (count: number) => {
    const footer = [...leftOut(pieces.slice(count)), ...notes].join("\n");
    return [print(pieces.slice(0, count)), footer].filter(Boolean).join("\n\n");
  };
  const fits = (count: number) => Buffer.byteLength(pageOf(count)) <= budget;
  let low = 1;
  let high = Math.min(maxCount, budget);
  // A whole answer needs no footer, so it may fit where a part of it does not.
  if (fits(high)) low = high;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return { text: cut(pageOf(low), budget), count: low };
}

function print(pieces: Piece[]): string {
  const rows = [...new Set(pieces.flatMap((piece) => piece.rows))].sort((a, b) => a.order - b.order);
  const lines = rows.map(({ text, logLine }, index) => {
    const previous = rows[index - 1]?.logLine ?? Number.NEGATIVE_INFINITY;
    return logLine !== undefined && logLine - previous > PASSAGE_GAP ? `line ${logLine}:\n${text}` : text;
  });
  return lines.join("\n").trimStart();
}

/** Later pages go in reading order, and begin with the failures that the first page had no room to name. */
function unnamedFirst(pieces: Piece[]): Piece[] {
  const unnamed = new Set(pieces.filter((piece) => piece.isHeadline).map((piece) => piece.failure));
  const lateness = (piece: Piece) => (unnamed.has(piece.failure) ? 0 : 1);
  const orderOf = (piece: Piece) =>
    (piece.isHeadline ? (piece.rows[2] ?? piece.rows[1]) : piece.rows.at(-1))?.order ?? 0;
  return pieces.toSorted((a, b) => lateness(a) - lateness(b) || orderOf(a) - orderOf(b));
}

function leftOut(pieces: Piece[]): string[] {
  const failures = pieces.filter((piece) => piece.isHeadline).length;
  const parts = [
    failures > 0 && plural(failures, "more failure"),
    pieces.length > failures && `${plural(pieces.length - failures, "line")} of detail`,
  ].filter(Boolean);
  return parts.length > 0 ? [`Not shown: ${parts.join(" and ")}.`] : [];
}

function notesOn(jobs: readonly JobReport[], kind: FailureKind | undefined): string[] {
  const failures = jobs.flatMap(({ report }) => report.steps.flatMap((step) => step.failures));
  const otherKinds = FAILURE_KINDS.filter((other) => kind && other !== kind)
    .map((other) => [failures.filter((failure) => failure.kind === other).length, other] as const)
    .filter(([count]) => count > 0)
    .map(([count, other]) => plural(count, `${other} failure`));
  const omittedSteps = jobs.reduce((sum, { report }) => sum + report.omittedSteps, 0);
  return [
    ...(otherKinds.length > 0 ? [`Of other kinds: ${otherKinds.join(" and ")}.`] : []),
    ...(omittedSteps > 0 ? [`Not read: ${plural(omittedSteps, "more failed step")}.`] : []),
  ];
}

function cut(text: string, budget: number): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, Math.min(budget, 3 * text.length))));
  return text.slice(0, read);
}
