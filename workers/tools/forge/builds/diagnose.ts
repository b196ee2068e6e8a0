// Why checks failed: from the job's log where there is one, else from what the check itself reported.

import { LRUCache } from "lru-cache";
import type { Slug } from "../../../../src/git/remote-url.js";
import { Failure } from "../../../../src/util/failure.js";
import { groupBy } from "../../../../src/util/group-by.js";
import { clip } from "../../../../src/util/wording.js";
import { LOG_TASKS, type LogReport } from "../../../ci-logs/index.js";
import { runInThread } from "../../../runtime/thread-pool.js";
import type { ForgeContext } from "../context.js";
import type { Annotation, Check, Job } from "../model/builds.js";
import { blockquote, blockquoteText, joinPresent, oneLine } from "../text.js";
import { OutOfTime } from "../timed-call.js";
import { fetchLog } from "./job-log.js";

const MAX_LOGS = 40;
const MAX_CACHED_REPORTS = 2 * MAX_LOGS;
const MAX_EXTRACTION_MS = 120_000;
const MAX_SUMMARY_LENGTH = 1000;
const MAX_ANNOTATION_LENGTH = 1000;

export interface Diagnosis {
  check: Check;
  report?: LogReport;
  /** What else is known, and why there is no report. */
  notes: string[];
}

/** Reports by log file. Later pages reuse them, and an extraction goes on after its call has run out of time. */
const reports = new LRUCache<string, Promise<LogReport>>({ max: MAX_CACHED_REPORTS });

export async function diagnose(context: ForgeContext, slug: Slug, checks: Check[]): Promise<Diagnosis[]> {
  const { call } = context;
  let done = 0;
  const toRead = worthReading(checks);
  const diagnoseOne = async (check: Check): Promise<Diagnosis> => {
    const diagnosis: Diagnosis = { check, notes: [] };
    try {
      await examine(context, slug, diagnosis);
      call.reportProgress(`Read ${++done} of ${toRead.length} failed checks`);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      diagnosis.notes.push(error instanceof OutOfTime ? "Not read in time. Call again to go on." : error.message);
    }
    return diagnosis;
  };
  const read = await call.readEach(toRead, diagnoseOne);
  return checks.map((check) => read.find((diagnosis) => diagnosis.check === check) ?? { check, notes: [] });
}

/** One job of each matrix comes before the second of any. A job that was cancelled because another failed is not read. */
function worthReading(checks: Check[]): Check[] {
  const failedRuns = new Set(checks.filter(({ outcome }) => outcome === "failed").map(({ runId }) => runId));
  const wanted = checks.filter(({ outcome, runId }) => outcome === "failed" || !runId || !failedRuns.has(runId));
  const matrixOf = ({ name }: Check) => name.replace(/ \(.*/, "");
  const matrices = groupBy(wanted, matrixOf);
  const placeOf = (check: Check) => matrices.get(matrixOf(check))?.indexOf(check) ?? 0;
  return wanted.sort((a, b) => placeOf(a) - placeOf(b)).slice(0, MAX_LOGS);
}

async function examine(context: ForgeContext, slug: Slug, diagnosis: Diagnosis): Promise<void> {
  const { check, notes } = diagnosis;
  if (check.summary) notes.push(blockquote(clip(check.summary, MAX_SUMMARY_LENGTH)));
  if (check.state === "startup failure") notes.push("The run could not start. Its workflow file is probably invalid.");
  if (check.jobId !== undefined) {
    let job: Job | undefined;
    try {
      job = await context.forge.readJob({ slug: check.slug ?? slug, id: check.jobId, runId: check.runId });
      diagnosis.report = withStepNames(await context.call.race(reportOf(context, await fetchLog(context, job))), job);
    } catch (error) {
      if (!(error instanceof Failure) || error instanceof OutOfTime) throw error;
      notes.push(...(job?.failedSteps ?? []).map((name) => `Failed step: ${name}`), error.message);
    }
  }
  // A timeout or a lost runner shows only in an annotation.
  const isExplained = check.state === "failure" && diagnosis.report?.steps.some(({ failed }) => failed);
  // The runner logs `::error file=…::message` without its location, which is then only in the annotation.
  const isLocated = diagnosis.report?.steps.some(({ failures }) => failures.some(({ file }) => file !== null));
  if ((isExplained && isLocated) || check.checkRunId === undefined) return;
  const annotations = (await context.forge.readAnnotations?.(slug, check.checkRunId)) ?? [];
  const failures = annotations.filter(({ level }) => level === "failure");
  const worst = failures.length > 0 ? failures : annotations;
  notes.push(...(isExplained ? failures.filter(({ place }) => place) : worst).map(describeAnnotation));
}

function reportOf({ site }: ForgeContext, path: string): Promise<LogReport> {
  const known = reports.get(path);
  if (known) return known;
  const signal = AbortSignal.timeout(MAX_EXTRACTION_MS);
  const report = runInThread<LogReport>(LOG_TASKS, "extractFile", { path }, signal).catch((error: Error) => {
    reports.delete(path);
    throw new Failure(`The log could not be read (${error.message}). Search it with ${site.kind}_get_job_log.`);
  });
  reports.set(path, report);
  return report;
}

/** A log calls a step by its command. The name that the workflow gave it is only in the API. */
function withStepNames(report: LogReport, { failedSteps: names }: Job): LogReport {
  const failed = report.steps.filter((step) => step.failed);
  if (names.length !== failed.length) return report;
  const steps = report.steps.map((step) => ({ ...step, name: names[failed.indexOf(step)] ?? step.name }));
  return { ...report, steps };
}

function describeAnnotation({ place, level, text }: Annotation): string {
  const heading = joinPresent([`[${level}]`, place && `${oneLine(place.path)}:${place.line}`], " ");
  return `${heading}\n${blockquoteText(clip(text, MAX_ANNOTATION_LENGTH))}`;
}
