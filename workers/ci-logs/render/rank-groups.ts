import { type BuildFailure, ESSENTIAL } from "../report.js";
import type { Group } from "./sections.js";

export const TOP_FAILURE = 96;
const USUAL_LINE_LENGTH = 150;
/** What a failure loses in rank each time the number of failures above it doubles. */
const LOSS = { sameTool: 10, sameTemplate: 13 };
const NAMES_AND_NUMBERS = /"[^"]*"|'[^']*'|‘[^’]*’|`[^`]*`|\b\d+\b/g;

/**
 * Ranks a step's groups of failures, errors before warnings. Each tool's first ones rank highest. Diagnostics that differ
 * only in a quoted name compete among themselves, so that a flood of them cannot hide a different error that follows.
 */
export function rankGroups(groups: Group[]): { group: Group; rank: number }[] {
  const spentByTool = new Map<string | null, number>();
  const templates = new Map<string, { rank: number; spent: number }>();
  const errorsFirst = groups.toSorted((a, b) => Number(a[0].isWarning ?? 0) - Number(b[0].isWarning ?? 0));
  return errorsFirst.map((group) => {
    const [failure] = group;
    const { tool, test, message } = failure;
    const key = [tool, test, message.replace(NAMES_AND_NUMBERS, "")].join("\n");
    let template = templates.get(key);
    if (!template) {
      const spent = spentByTool.get(tool) ?? 0;
      spentByTool.set(tool, spent + sizeOf(failure));
      template = { rank: TOP_FAILURE - LOSS.sameTool * Math.log2(1 + spent), spent: 0 };
      templates.set(key, template);
    }
    const rank = template.rank - LOSS.sameTemplate * Math.log2(1 + template.spent);
    template.spent += sizeOf(failure);
    return { group, rank };
  });
}

/** A failure with very long lines, such as those with a sandbox's paths, counts as several. */
function sizeOf({ excerpt }: BuildFailure): number {
  const lengths = excerpt.filter(({ rank }) => rank === ESSENTIAL).map(({ text }) => text.length);
  return Math.max(USUAL_LINE_LENGTH, ...lengths) / USUAL_LINE_LENGTH;
}
