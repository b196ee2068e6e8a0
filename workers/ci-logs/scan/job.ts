import { clip } from "../../../src/util/wording.js";
import { type Line, toLine } from "../lines/line.js";
import { anyOf } from "../lines/severity.js";
import { readLines } from "../read/lines.js";
import type { Bytes } from "../read/source.js";
import type { LogReport } from "../report.js";
import { runnerOf } from "../runners/index.js";
import type { Mark, Runner } from "../runners/runner.js";
import type { StepHeader } from "./step.js";
import { StepList } from "./step-list.js";

const MAX_HEADER_LINES = 2000;
const RUN = "##[group]Run ";
const JOB_NAME = "Complete job name: ";
const CLEANUP = /^(?:Post job cleanup\.|Cleaning up orphan processes|Stop and remove container: .*)$/;
const SHELL = /^shell: .*\{0\}/;
const INPUTS = /^(?:with|env):$/;
const ACTION = /^(?:[\w.-]+\/[\w./-]+@\S+|\.\/\S*|docker:\/\/\S+)$/;
const RUNNER_BOOKKEEPING = /^(?:##\[(?:endgroup\]|debug\]|start-action|end-action)|::endgroup::)/;
/** One test that dismisses nearly every line. */
const MAY_BE_MARK = anyOf(/^##\[/, new RegExp(`^${JOB_NAME}`), CLEANUP, RUNNER_BOOKKEEPING);
const EXIT = /^Process completed with exit code (-?\d{1,10})\.$/;
const INTERRUPTED =
  /^The (?:operation was canceled|action .* timed out|job .* maximum execution time|(?:self-hosted )?runner\b)/;

/** Splits a job's log into steps. It knows GitHub's marks, which other runners imitate, and asks those for their own. */
class JobScanner {
  private name: string | null = null;
  private readonly steps = new StepList();
  private readMark: ReturnType<Runner["reader"]> | undefined;
  /** The lines of a group that may turn out to be a step's header. */
  private opening: { fromLine: number; lines: string[] } | undefined;

  add(text: string, number: number, raw: string): void {
    // Once GitHub has named the job, another runner's marks are only what a step printed.
    if (this.name === null) this.readMark ??= runnerOf(text, raw)?.reader();
    const mark = this.readMark?.(text, raw);
    if (mark) {
      this.closeOpening();
      this.follow(mark, text, number);
    } else if (!this.opening && !MAY_BE_MARK.test(text)) {
      this.addLine(toLine(text, number));
    } else if (text.startsWith(RUN)) {
      this.closeOpening();
      this.opening = { fromLine: number, lines: [clip(text, 1000)] };
    } else if (this.opening) {
      const count = this.opening.lines.push(clip(text, 1000));
      if (text === "##[endgroup]" || count === MAX_HEADER_LINES) this.closeOpening();
    } else if (CLEANUP.test(text)) {
      this.steps.begin({ name: clip(text, 200), command: null, fromLine: number }, { isCleanup: true });
    } else if (this.name === null && text.startsWith(JOB_NAME)) {
      this.name = clip(text.slice(JOB_NAME.length), 200);
    } else {
      this.addOutput(text, number);
    }
  }

  report(lineCount: number): LogReport {
    this.closeOpening();
    return { job: this.name, lineCount, ...this.steps.report() };
  }

  private follow(mark: Mark, text: string, number: number): void {
    if (mark.kind === "start") {
      if (mark.lastOutput) this.addOutput(mark.lastOutput, number);
      const command = mark.command === undefined ? null : clip(mark.command, 4000);
      this.steps.begin({ name: clip(mark.name, 300), command, fromLine: number }, mark);
    } else if (mark.kind === "failure") {
      const step = this.steps.failLatest();
      const line = toLine(text, number);
      line.annotated = true;
      if (mark.exitCode !== undefined) step.exit(mark.exitCode, line);
      else if (mark.name !== undefined) step.header.name = clip(mark.name, 300);
      else step.add(line);
      if (!mark.continues) this.steps.begin({ name: null, command: null, fromLine: number }, { isCleanup: true });
    }
  }

  private addOutput(text: string, number: number): void {
    if (!RUNNER_BOOKKEEPING.test(text)) this.addLine(toLine(text, number));
  }

  private addLine(line: Line): void {
    const step = this.steps.current;
    const exit = line.annotated ? EXIT.exec(line.body) : null;
    if (exit) {
      step.exit(Number(exit[1]), line);
      return;
    }
    // GitHub fails an action by its error. A script needs an exit code: problem matchers mark errors in passing ones too.
    const isAction = !this.readMark && step.header.command === null;
    if (line.annotated && (isAction || INTERRUPTED.test(line.body))) step.failed = true;
    step.add(line);
  }

  private closeOpening(): void {
    if (!this.opening) return;
    const { fromLine, lines } = this.opening;
    this.opening = undefined;
    const header = headerOf(lines, fromLine);
    if (header) this.steps.begin(header);
    else for (const [offset, text] of lines.entries()) this.addOutput(text, fromLine + offset);
  }
}

/** Scripts open groups named "Run …" too. The runner's own lists the step's settings, or names an action. */
function headerOf([title = "", ...rest]: string[], fromLine: number): StepHeader | undefined {
  const name = clip(title.slice("##[group]".length), 300);
  const isAction = INPUTS.test(rest[0] ?? "") || (rest.length === 1 && ACTION.test(title.slice(RUN.length)));
  if (isAction) return { name, command: null, fromLine };
  const shell = rest.findIndex((text) => SHELL.test(text));
  if (shell === -1) return undefined;
  const script = rest.slice(0, shell).filter((text) => text !== "");
  return { name, command: clip(script.join("\n"), 4000), fromLine };
}

/** Reads a CI or local build log once, in bounded memory, and reports its failures. */
export async function extractFailures(source: Bytes): Promise<LogReport> {
  const job = new JobScanner();
  const lineCount = await readLines(source, (text, number, raw) => {
    job.add(text, number, raw);
    return true;
  });
  return job.report(lineCount);
}
