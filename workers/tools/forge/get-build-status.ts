import { waitForChecks } from "./builds/wait.js";
import { describeCheck, describeOtherRuns, verdictOf } from "./builds/wording.js";
import { divergenceNote, findPushedCommit } from "./find/commit.js";
import { forgeTool } from "./forge-tool.js";
import { type Check, hasFailed } from "./model/builds.js";
import { joinPresent, oneLine, QUOTE_NOTICE } from "./text.js";

export const getBuildStatus = forgeTool<"get_build_status">(async (args, context) => {
  const commit = await findPushedCommit(context, args);
  const seconds = args.cursor ? 0 : (args.wait_seconds ?? 0);
  const divergence = await divergenceNote(context, commit);
  const found = await waitForChecks(context, commit, seconds * 1000);
  const { checks, warnings, notes = [], interruption } = found;
  const { kind, name } = context.site;
  const rows = checks.map((check) => joinPresent([describeCheck(check), remarkOf(check)], "\n"));
  return {
    top: [
      commit.label,
      divergence,
      verdictOf(found),
      checks.some(hasFailed) && `${kind}_get_build_failures says why.`,
      checks.some(({ outcome }) => outcome === "blocked") &&
        `A person must act on ${name}, such as by approving a run.`,
      checks.some(({ outcome }) => outcome === "pending") &&
        `Not finished. To wait, call ${seconds > 0 ? "again " : ""}with "wait_seconds".`,
      checks.length === 0 && "Nothing is queued or running. After a push, checks can take some seconds to appear.",
      checks.length === 0 &&
        kind === "github" &&
        "A pull request with conflicts starts no pull_request workflow; github_get_pr tells if it has any.",
      checks.some(remarkOf) && QUOTE_NOTICE,
    ],
    body: joinPresent(
      [
        interruption && `The wait ended early, so this is the last state seen. ${interruption}`,
        ...warnings,
        ...notes,
        ...rows,
        describeOtherRuns(found),
      ],
      "\n",
    ),
  };
});

function remarkOf({ outcome, summary }: Check): string | undefined {
  return summary && outcome !== "passed" && outcome !== "skipped" ? `> ${oneLine(summary, 160)}` : undefined;
}
