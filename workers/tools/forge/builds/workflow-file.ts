// Actions does not say which of a run's skipped jobs would deploy, so its workflow file is read.
import { type Fields, fieldsOf } from "../../../../src/protocol/messages.js";
import type { Check, Run } from "../model/builds.js";

/** What a job needs in order to reach anything outside its run, or says that it does. */
const MEANS_TO_DEPLOY =
  /\bsecrets\b|github\.token|self-hosted|write-all|"(id-token|contents|packages|pages)":"write"|deploy|publish/i;

/** Whether a rerun can make a deployment of this skipped job. One that the workflows do not name may be anything. */
export function mayDeploy({ nameInRun = "" }: Check, run: Run, workflows: Fields[]): boolean {
  const verdicts = workflows.flatMap((workflow) =>
    Object.entries(fieldsOf(workflow.jobs))
      .map(([id, job]): Fields => ({ id, name: id, ...fieldsOf(job) }))
      .filter(({ name }) => [" (", " / "].some((suffix) => `${nameInRun}${suffix}`.startsWith(`${name}${suffix}`)))
      .map((job) => Boolean(job.needs) && !isForOtherRuns(job, workflow, run) && hasMeansToDeploy(job, workflow)),
  );
  return verdicts.length === 0 || verdicts.includes(true);
}

function hasMeansToDeploy(job: Fields, { env, permissions }: Fields): boolean {
  return Boolean(job.environment || job.uses) || MEANS_TO_DEPLOY.test(JSON.stringify([env, { permissions, ...job }]));
}

/** Whether the job's `if` demands another event or branch. Only a condition that is a chain of `&&` is judged. */
function isForOtherRuns(job: Fields, { on }: Fields, { event, ref }: Run): boolean {
  const condition = String(job.if).replace(/^\$\{\{(.*)\}\}$/s, "$1");
  // A pull request's run has the base branch as its ref once that is closed.
  if (/\|\||!\s*\(|\$\{\{/.test(condition) || /\bclosed\b/.test(JSON.stringify(on))) return false;
  return condition.split("&&").some((term) => {
    const [, key, wanted] = /^\s*github\.(event_name|ref) *== *'(?:refs\/heads\/)?([\w.-]+)'\s*$/.exec(term) ?? [];
    const actual = key === "ref" ? ref : event;
    return wanted && actual && wanted.toLowerCase() !== actual.toLowerCase();
  });
}
