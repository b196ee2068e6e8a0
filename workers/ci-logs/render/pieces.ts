import { clip, plural } from "../../../src/util/wording.js";
import { type BuildFailure, ESSENTIAL, type Quote, type StepReport } from "../report.js";
import { rankGroups, TOP_FAILURE } from "./rank-groups.js";
import type { Group, Section } from "./sections.js";
import { hasOwnCommand, headlineOf, stepHeading, whereOf } from "./wording.js";

/** A line of the answer. */
interface Row {
  order: number;
  text: string;
  /** For a quote that stands under no failure: its number in the log. */
  logLine?: number;
}

/** The unit that is shown or left out: some rows, and the headings that they need above them. */
export interface Piece {
  rank: number;
  rows: Row[];
  failure?: BuildFailure;
  /** Whether this piece introduces its failure, rather than adding detail to it. */
  isHeadline?: boolean;
}

const MIN_DETAIL = 24;
const JOB_NAMES_PER_ROW = 30;

/** Lays out the whole answer, with no regard to space. */
export function piecesOf(sections: readonly Section[]): Piece[] {
  const layout = new Layout();
  for (const [index, section] of sections.entries()) {
    const isAside = sections.some(({ job, step }) => job === section.job && blameOf(step) > blameOf(section.step));
    layout.addSection(section, 3 * Math.log2(1 + index) + (isAside ? 25 : 0));
  }
  return layout.pieces;
}

/** The runner's word that a step failed counts for more than a failure found in its output. */
function blameOf({ failed, failures }: StepReport): number {
  return failed ? 2 : Math.min(1, failures.length);
}

class Layout {
  readonly pieces: Piece[] = [];
  private rowCount = 0;
  private readonly quoted = new Set<string>();

  addSection(section: Section, penalty: number): void {
    const { step, identicalJobs, repeats } = section;
    const heading = this.row(`\n${stepHeading(section)}`);
    const add = (rank: number, ...rows: Row[]) => this.pieces.push({ rank: rank - penalty, rows: [heading, ...rows] });
    add(ESSENTIAL + 10);
    if (step.command && hasOwnCommand(step)) {
      for (const [index, text] of step.command.split("\n").entries()) {
        const isComment = text.trimStart().startsWith("#");
        add(isComment ? 0 : 82 - 10 * Math.log2(1 + index), this.row(`  $ ${clip(text, 700)}`));
      }
    }
    for (let start = 0; start < identicalJobs.length; start += JOB_NAMES_PER_ROW) {
      const names = identicalJobs.slice(start, start + JOB_NAMES_PER_ROW).map((name) => clip(name, 100));
      add(start === 0 ? ESSENTIAL : 60, this.row(`Fails the same way: ${names.join("; ")}`));
    }
    if (repeats) {
      const where = repeats.of.job === section.job ? "an earlier step" : `job ${repeats.of.job}`;
      add(ESSENTIAL, this.row(`${plural(repeats.count, "failure")} as in ${where}, not repeated here.`));
    }

    const files = new Set<string | null>();
    for (const { group, rank } of rankGroups(section.groups)) this.addGroup(group, heading, rank - penalty, files);

    const label = this.row(step.failures.length > 0 ? "\nOther output:" : "\nNo failure recognised in this output:");
    for (const { line, text, rank } of step.output) {
      const row = { ...this.row(`  ${text}`), logLine: line };
      add(this.quoted.has(text.trim()) ? rank - 30 : rank, label, row);
    }
    for (const { text } of step.output) this.quoted.add(text.trim());
  }

  /** The first failure of a group is shown in full. The others show only what differs. */
  private addGroup([first, ...others]: Group, heading: Row, groupRank: number, files: Set<string | null>): void {
    // One failure from each file says more than many from one.
    const novelty = ({ file }: BuildFailure) => (files.size < files.add(file).size ? 7 : 0);
    const rank = Math.min(TOP_FAILURE, groupRank + novelty(first));
    const above = [heading, this.row(`\n${headlineOf(first, others.length)}`)];
    this.addFailure(first, above, rank);

    for (const [index, other] of others.entries()) {
      const naming = this.row(`  also ${whereOf(other)} (log line ${other.fromLine})`);
      const otherRank = rank - 12 - 7 * Math.log2(1 + index) + novelty(other);
      this.pieces.push({ rank: otherRank, rows: [...above, naming], failure: other, isHeadline: true });
      const fresh = other.excerpt.filter(({ text }) => !this.quoted.has(text.trim()));
      this.addDetail(other, [...above, naming], this.rowsOf(fresh, "    "), otherRank - 14);
    }
  }

  private addFailure(failure: BuildFailure, above: Row[], rank: number): void {
    const rows = this.rowsOf(failure.excerpt, "  ");
    const essential = rows.filter(([quote]) => quote.rank === ESSENTIAL).map(([, row]) => row);
    this.pieces.push({ rank, rows: [...above, ...essential], failure, isHeadline: true });
    const detail = rows.filter(([quote]) => quote.rank !== ESSENTIAL);
    this.addDetail(failure, above, detail, rank);
  }

  private addDetail(failure: BuildFailure, above: Row[], rows: [Quote, Row][], failureRank: number): void {
    for (const [quote, row] of rows) {
      const rank = failureRank - Math.max(1, TOP_FAILURE - quote.rank);
      if (rank >= MIN_DETAIL || failure.tool === null) this.pieces.push({ rank, rows: [...above, row], failure });
    }
  }

  /** Rows for an excerpt, without its common indentation. What an earlier excerpt said ranks lower. */
  private rowsOf(excerpt: Quote[], indent: string): [Quote, Row][] {
    const margin = Math.min(...excerpt.map(({ text }) => text.length - text.trimStart().length));
    return excerpt.map((quote) => {
      const isRepeat = quote.rank !== ESSENTIAL && this.quoted.has(quote.text.trim());
      this.quoted.add(quote.text.trim());
      return [isRepeat ? { ...quote, rank: quote.rank - 20 } : quote, this.row(indent + quote.text.slice(margin))];
    });
  }

  private row(text: string): Row {
    return { order: this.rowCount++, text };
  }
}
