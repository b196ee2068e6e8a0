import { type Fields, fieldsOf } from "../../../../src/protocol/messages.js";
import type { CheckoutContext } from "../../context.js";
import { tryGit } from "../../git/git.js";
import { type Check, hasFailed, RERUN_BY_ID, type Rerun, type Run } from "../model/builds.js";
import { oneLine } from "../text.js";
import { mayDeploy } from "./workflow-file.js";

/** Actions reruns all failed jobs, and then those that need them. This names the ones that may deploy. */
export async function deployingJobs(checkout: CheckoutContext, run: Run, jobs: Check[]): Promise<Check[]> {
  const skipped = jobs.filter(({ state }) => state === "skipped");
  const workflows = skipped.length > 0 ? await readWorkflows(checkout, run) : [];
  return [
    ...jobs.filter((job) => job.deploys && hasFailed(job)),
    ...skipped.filter((job) => mayDeploy(job, run, workflows)),
  ];
}

export function rerunOfActions(run: Run, deploying: Check[], isAskedFor: boolean, start: Rerun["start"]): Rerun {
  if (deploying.length === 0) return { notes: [], start };
  const names = oneLine(deploying.map(({ nameInRun }) => nameInRun).join(", "), 400);
  const warning = `A rerun of run ${run.id} can start ${names}, which may deploy.`;
  return isAskedFor ? { notes: [warning], start } : { notes: [`${warning} ${RERUN_BY_ID}`] };
}

async function readWorkflows(checkout: CheckoutContext, { sha, event, workflowPaths = [] }: Run): Promise<Fields[]> {
  // Other events take their workflow from another commit.
  if (event !== "push" && event !== "pull_request") return [];
  const { parseDocument } = await import("yaml");
  const read = async (path: string) => {
    const { stdout, isTruncated } = await tryGit(checkout, ["cat-file", "blob", `${sha}:${path}`]);
    const document = parseDocument(stdout, { merge: true });
    return isTruncated || document.errors.length > 0 ? {} : fieldsOf(document.toJS());
  };
  return Promise.all(workflowPaths.map(read));
}
