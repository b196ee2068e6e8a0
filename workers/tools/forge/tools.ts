import { FORGE_KINDS } from "../../../src/builtins/forge-kinds.js";
import type { ForgeToolName } from "../../../src/builtins/forge-tools.js";
import type { ToolContext } from "../context.js";
import type { ForgeTool } from "./forge-tool.js";

// Each tool is loaded on first use, so that a worker pays only for the tools that it runs.
const TOOLS: { [Name in ForgeToolName]: () => Promise<ForgeTool<Name>> } = {
  list_prs: async () => (await import("./list-prs.js")).listPrs,
  open_pr: async () => (await import("./open-pr.js")).openPr,
  get_pr: async () => (await import("./get-pr.js")).getPr,
  get_pr_comments: async () => (await import("./get-pr-comments.js")).getPrComments,
  reply: async () => (await import("./reply.js")).reply,
  get_build_status: async () => (await import("./get-build-status.js")).getBuildStatus,
  get_build_failures: async () => (await import("./get-build-failures.js")).getBuildFailures,
  get_job_log: async () => (await import("./get-job-log.js")).getJobLog,
  rerun_failed: async () => (await import("./rerun-failed.js")).rerunFailed,
  list_issues: async () => (await import("./issues.js")).listIssues,
  get_issues: async () => (await import("./issues.js")).getIssues,
};

/** The loader of a tool such as `gitlab_get_pr`, or undefined if there is no forge tool of that name. */
export function forgeToolNamed(name: string) {
  const kind = FORGE_KINDS.find((prefix) => name.startsWith(`${prefix}_`));
  const load = kind && TOOLS[name.slice(kind.length + 1) as ForgeToolName];
  if (!load) return undefined;
  return async () => {
    const tool = await load();
    return (args: never, context: ToolContext) => tool(kind, args, context);
  };
}
