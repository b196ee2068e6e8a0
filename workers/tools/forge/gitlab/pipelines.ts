// What the states of pipelines and their jobs mean.
import { z } from "zod";
import type { Slug } from "../../../../src/git/remote-url.js";
import type { Outcome, Run, State } from "../model/builds.js";
import { enumToWords } from "../text.js";
import { Text } from "./client.js";

/** Any other status is on its way to one of these. */
const OUTCOMES: Record<string, Outcome> = {
  success: "passed",
  failed: "failed",
  canceled: "cancelled",
  skipped: "skipped",
  manual: "blocked",
};
/** "external" holds the statuses that other services have reported. */
const CHANGE_SOURCES = ["merge_request_event", "external_pull_request_event", "external"];

export const Pipeline = z.object({
  id: z.number(),
  project_id: z.number(),
  sha: z.string(),
  ref: Text,
  status: z.string(),
  source: Text,
  web_url: z.string(),
  yaml_errors: Text,
});
export type Pipeline = z.infer<typeof Pipeline>;

export const Job = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  allow_failure: z.boolean(),
  started_at: Text,
  failure_reason: Text,
  web_url: z.string(),
});
export type Job = z.infer<typeof Job>;

/** A job that starts another pipeline. Only that one's id, state and link can be counted on. */
export const Bridge = Job.extend({
  downstream_pipeline: Pipeline.extend({ project_id: z.number().optional() }).nullish(),
});
export type Bridge = z.infer<typeof Bridge>;

/** A pipeline, with what it takes from the one that started it. */
export interface PipelineRun extends Run {
  /** Goes before the names of its jobs. */
  triggerJob?: string;
  mayFail?: boolean;
  /** The parent, if its trigger job follows this pipeline's result, so that a retry here sets the parent going too. */
  waitingParent?: PipelineRun;
}

export function runOf(slug: Slug, pipeline: Omit<Pipeline, "project_id">): PipelineRun {
  const { id, sha, ref, status, source, web_url, yaml_errors } = pipeline;
  const outcome = OUTCOMES[status] ?? "pending";
  return {
    outcome,
    state: enumToWords(status),
    id,
    slug,
    name: "Pipeline",
    sha,
    url: web_url,
    trigger: source === "push" ? "push" : CHANGE_SOURCES.includes(source) ? "change" : "other",
    event: source,
    ref,
    workflow: "",
    isFinished: outcome !== "pending",
    couldNotStart: yaml_errors !== "",
    summary: yaml_errors || undefined,
  };
}

export function stateOfJob({ status, allow_failure }: Pick<Job, "status" | "allow_failure">, run: PipelineRun): State {
  const state = enumToWords(status);
  const outcome = OUTCOMES[status] ?? "pending";
  const isOptional = allow_failure || run.mayFail;
  if (isOptional && outcome === "blocked") return { outcome: "skipped", state };
  if (isOptional && (outcome === "failed" || outcome === "cancelled"))
    return { outcome: "warning", state: `${state} (allowed)` };
  // A job behind a manual one stays "created" for as long as nobody starts that.
  if (status === "created" && run.isFinished)
    return { outcome: run.outcome === "blocked" && !run.mayFail ? "blocked" : "skipped", state };
  return { outcome, state };
}
