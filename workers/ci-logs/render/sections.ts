import { groupBy } from "../../../src/util/group-by.js";
import type { BuildFailure, FailureKind, LogReport, StepReport } from "../report.js";

export interface JobReport {
  /** How the answer names the job. Defaults to the name in its log. */
  name?: string;
  report: LogReport;
}

/** Failures with the same message, in log order. */
export type Group = [BuildFailure, ...BuildFailure[]];

/** A step to show, with the failures that no earlier section has. */
export interface Section {
  job: string | null;
  step: StepReport;
  groups: Group[];
  /** How many of the step's failures an earlier section shows, and which is the first such section. */
  repeats: { count: number; of: Section } | undefined;
  /** Other jobs that failed in just this way. */
  identicalJobs: string[];
}

/** Arranges the jobs' failures so that each is shown once. */
export function sectionsOf(jobs: readonly JobReport[], kind: FailureKind | undefined): Section[] {
  const sections: Section[] = [];
  const shownIn = new Map<string, Section>();
  for (const { name, report } of jobs) {
    const job = name ?? report.job;
    for (const step of report.steps) {
      const failures = step.failures.filter((failure) => !kind || failure.kind === kind);
      if (kind && failures.length === 0) continue;
      const fresh = failures.filter((failure) => !shownIn.has(identityOf(failure)));
      const [original] = failures.flatMap((failure) => shownIn.get(identityOf(failure)) ?? []);
      const isFromOtherJob = original && fresh.length === 0 && job !== null && job !== original.job;
      if (isFromOtherJob && failsIdentically(failures, original, shownIn)) {
        if (!original.identicalJobs.includes(job)) original.identicalJobs.push(job);
        continue;
      }
      const repeats = original && { count: failures.length - fresh.length, of: original };
      const groups = [...groupBy(fresh, ({ tool, message }) => `${tool}\n${message}`).values()];
      const section = { job, step, groups, repeats, identicalJobs: [] };
      for (const failure of fresh) shownIn.set(identityOf(failure), section);
      sections.push(section);
    }
  }
  return sections;
}

function failsIdentically(failures: BuildFailure[], original: Section, shownIn: Map<string, Section>): boolean {
  return (
    !original.repeats &&
    failures.length === original.groups.flat().length &&
    failures.every((failure) => shownIn.get(identityOf(failure)) === original)
  );
}

/** What makes two failures the same. Times and addresses are left out, since they differ from job to job. */
function identityOf({ tool, test, file, line, message, excerpt }: BuildFailure): string {
  // With no test or file, a message such as "Found 2 errors" fits many causes. The lines around it tell them apart.
  const context = test === null && file === null ? excerpt.map(({ text }) => text.replace(/\d+/g, "")) : [];
  return [tool, test, file, line, message.replace(/0x[\da-f]+|(?<![\d.])[\d.]+ ?m?s\b/gi, ""), ...context].join("\n");
}
