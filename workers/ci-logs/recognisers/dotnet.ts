import type { Rule } from "../rules/rule.js";
import { failedTest } from "./shared/failed-test.js";

export const dotnet: Rule[] = [
  {
    firstLine: /^Failed (\S.*) \[[<\d][^[\]]*s\]$/,
    read(at, [, test = ""]) {
      const block = at.until(/^(?:Failed|Passed|Skipped)!? |^Test Run |^Results File/, 200);
      const [, label, error] = block;
      if (label?.body !== "Error Message:" || !error) return undefined;
      const finding = failedTest("dotnet", test, block, block.slice(2));
      return { ...finding, error, essential: [at.line, error, finding.error, finding.at] };
    },
  },
];
