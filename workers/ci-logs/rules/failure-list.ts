import { clip } from "../../../src/util/wording.js";
import { excerptOf } from "../lines/excerpt.js";
import type { Line } from "../lines/line.js";
import { relativePath } from "../lines/locations.js";
import type { BuildFailure, FailureKind } from "../report.js";

const MAX_FAILURES = 1000;
/** Each tool's first failures get a full excerpt; the rest keep their essential lines. */
const FULL_EXCERPTS = 30;
const EXCERPT_LINES = 24;

/** A failure as a rule read it, before it is trimmed for the report. */
export interface Finding {
  kind: FailureKind;
  tool: string | null;
  test?: string;
  file?: string;
  line?: number | string;
  /** The log line that names `file`. */
  at?: Line;
  /** The log line that says why. */
  error?: Line;
  /** By default, the text of `error`. */
  message?: string;
  isWarning?: boolean;
  /** Every line that belongs to the failure, in log order. No other rule sees them. By default, only the first line. */
  block?: Line[];
  /** The few lines that say what failed, where and why. By default, the first line, `at` and `error`. */
  essential?: (Line | undefined)[];
  /** A line further up that the block stands under, such as its file's name. */
  heading?: Line;
  /** Joins a finding to the earlier one with this name, for tools that list their failures again at the end. */
  alias?: string;
}

/** The distinct failures of one step. */
export class FailureList {
  truncated = false;
  private readonly identities = new Set<string>();
  private readonly byAlias = new Map<string, BuildFailure[]>();
  private readonly countByTool = new Map<string | null, number>();
  private readonly passedOnRetry = new Set<string>();
  private readonly list: BuildFailure[] = [];

  /** `first` is the line that the rule matched. */
  add(finding: Finding, first: Line): void {
    const identity = [finding.tool, finding.test, finding.file, Number(finding.line), messageOf(finding)].join("\n");
    if (this.identities.has(identity) && finding.alias === undefined) return;
    if (this.list.length === MAX_FAILURES) {
      this.truncated = true;
      return;
    }
    const count = (this.countByTool.get(finding.tool) ?? 0) + 1;
    this.countByTool.set(finding.tool, count);
    const excerptLines = count <= FULL_EXCERPTS ? Math.max(EXCERPT_LINES, Math.round(80 / count)) : 0;
    const failure = toFailure(finding, first, excerptLines);
    this.identities.add(identity);
    this.list.push(failure);
    if (finding.alias !== undefined) {
      this.byAlias.set(finding.alias, [...(this.byAlias.get(finding.alias) ?? []), failure]);
    }
  }

  /** Takes the oldest failure that was added under this alias, for a summary line to complete. */
  takeByAlias(alias: string): BuildFailure | undefined {
    return this.byAlias.get(alias)?.shift();
  }

  /** The failures that begin after a log line. */
  since(lineNumber: number): BuildFailure[] {
    return this.list.slice(this.list.findLastIndex((failure) => failure.fromLine <= lineNumber) + 1);
  }

  /** Notes that a test passed when it was tried again. */
  markPassedOnRetry(test: string): void {
    if (this.passedOnRetry.size < MAX_FAILURES) this.passedOnRetry.add(test);
  }

  all(): BuildFailure[] {
    const seen = new Set<string>();
    return this.list.filter(({ tool, test, file, line, message }) => {
      if (test === null) return true;
      // A test that was retried fails again with other times and addresses in its message.
      const identity = [tool, test, file, line, message.replace(/0x\w+|\d+/g, "")].join("\n");
      return !this.passedOnRetry.has(test) && !seen.has(identity) && seen.add(identity);
    });
  }
}

function messageOf({ message, error }: Finding): string {
  return message ?? error?.body ?? "";
}

export function toFailure(finding: Finding, first: Line, excerptLines: number): BuildFailure {
  const { heading, block = [first], essential = [first, finding.at, finding.error] } = finding;
  const keyLines = [...new Set(essential)].filter((line) => line !== undefined);
  return {
    kind: finding.kind,
    tool: finding.tool,
    test: finding.test ? clip(finding.test, 400) : null,
    file: finding.file ? clip(relativePath(finding.file), 400) : null,
    line: Number.isSafeInteger(Number(finding.line)) ? Number(finding.line) : null,
    message: clip(messageOf(finding), 400),
    ...(finding.isWarning && { isWarning: true }),
    fromLine: block[0]?.number ?? 0,
    toLine: block.at(-1)?.number ?? 0,
    excerpt: excerptOf(heading ? [heading, ...block] : block, keyLines, excerptLines),
  };
}
