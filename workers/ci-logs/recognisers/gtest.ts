import { firstProjectLocation } from "../lines/locations.js";
import type { Rule } from "../rules/rule.js";

export const gtest: Rule[] = [
  {
    // The verdict comes after the test's output.
    firstLine: /^\[ {2}FAILED {2}\] ([^\s,]+)(?:,.*)? \(\d+ ms\)$/,
    read(at, [, test]) {
      const output = at.before((line) => /^\[ +(?:RUN|FAILED) +\]/.test(line.body));
      const start = output.findIndex((line) => /: (?:Failure$|error: )/.test(line.body));
      const block = [...output.slice(Math.max(start, 0)), at.line];
      return { kind: "test", tool: "gtest", test, ...firstProjectLocation(block), error: block[1] ?? at.line, block };
    },
  },
];
