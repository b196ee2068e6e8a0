import { topRanked } from "../lines/excerpt.js";
import type { LogReport, StepReport } from "../report.js";
import { type StepHeader, StepScanner } from "./step.js";

const MAX_FAILED_STEPS = 5;
/** How many other commands' errors are shown beside a failure that was only guessed. */
const MAX_ASIDES = 3;
/** They are the gravest of so many, since commands that tidy up after a failure often print errors of their own. */
const MAX_TROUBLED = 12;
const RECENT_STEPS = 3;
/** A step that prints no more than this and fails is probably passing on an earlier step's result. */
const TERSE_LINES = 5;

/** Of a job's steps, keeps those that explain its failure. */
export class StepList {
  current = new StepScanner({ name: null, command: null, fromLine: 1 });
  /** The latest step that is no cleanup. It is judged only when the next one begins, since its verdict may come late. */
  private latest = this.current;
  private readonly failed: StepScanner[] = [];
  private omittedSteps = 0;
  /** The latest steps that did not fail, and the latest such step with recognised failures. */
  private readonly recent: StepScanner[] = [];
  private suspect: StepScanner | undefined;
  /** The latest commands that did not fail, though they may have printed errors. */
  private readonly troubled: StepScanner[] = [];
  private beforeTerseFailure: StepScanner | undefined;

  begin(header: StepHeader, { isCleanup }: { isCleanup?: boolean } = {}): void {
    this.endCleanup();
    this.current = new StepScanner(header);
    if (isCleanup) return;
    this.judge(this.latest);
    this.latest = this.current;
  }

  failLatest(): StepScanner {
    this.latest.failed = true;
    return this.latest;
  }

  report(): Pick<LogReport, "steps" | "omittedSteps"> {
    this.endCleanup();
    this.judge(this.latest);
    const failed = this.failed.toSorted((a, b) => a.header.fromLine - b.header.fromLine);
    const steps = failed.map((step) => step.report({ guess: true }));
    if (steps.length === 0) steps.push(...this.likeliestSteps());
    if (!steps.every(({ failures }) => failures[0]?.tool)) {
      const asides = this.asides().filter(({ header }) => !steps.some(({ fromLine }) => fromLine === header.fromLine));
      steps.push(...asides.map((step) => step.report({ guess: false })));
    }
    return { steps, omittedSteps: this.omittedSteps };
  }

  /** Workflows often run tests with `|| true` and fail later, or print the details in a step of their own. */
  private asides(): StepScanner[] {
    const withErrors = this.troubled.map((step) => ({ step, rank: step.errorRank() })).filter(({ rank }) => rank > 0);
    const gravest = topRanked(withErrors.reverse(), MAX_ASIDES).map(({ step }) => step);
    return [...new Set([this.suspect, this.beforeTerseFailure, ...gravest])].filter((step) => step !== undefined);
  }

  /** The runner marks no step in a local log, in one that was cut off, or when a container action fails. */
  private likeliestSteps(): StepReport[] {
    const candidates = new Set([...(this.suspect ? [this.suspect] : []), ...this.recent]);
    const reports = [...candidates].map((step) => step.report({ guess: true }));
    const withFailures = reports.filter((step) => step.failures.length > 0);
    return withFailures.length > 0 ? withFailures.sort((a, b) => a.fromLine - b.fromLine) : reports.slice(-1);
  }

  private endCleanup(): void {
    const step = this.current;
    if (step === this.latest) return;
    if (step.failed) this.keepFailed(step);
    else if (step.header.command !== null || step.header.name === null) this.keepAsAside(step);
  }

  private judge(step: StepScanner): void {
    if (step.failed) {
      const previous = this.recent.at(-1);
      if (step.printed <= TERSE_LINES && previous?.header.command) this.beforeTerseFailure = previous;
      this.keepFailed(step);
    } else if (step.printed > 0) {
      if (this.recent.push(step) > RECENT_STEPS) this.recent.shift();
      this.keepAsAside(step);
    }
  }

  private keepAsAside(step: StepScanner): void {
    if (step.hasRecognisedFailures()) this.suspect = step;
    if (step.header.command === null || !step.mayHaveErrors()) return;
    if (this.troubled.push(step) > MAX_TROUBLED) this.troubled.shift();
  }

  private keepFailed(step: StepScanner): void {
    if (this.failed.length === MAX_FAILED_STEPS) {
      // Earlier steps may have been allowed to fail, so the last one stays.
      this.failed.pop();
      this.omittedSteps++;
    }
    if (this.failed.push(step) < MAX_FAILED_STEPS) step.finish();
  }
}
