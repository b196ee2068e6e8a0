import { firstProjectLocation } from "../lines/locations.js";
import { marker, type Rule } from "../rules/rule.js";

const RULE_LINE = /^⎯{3}/;

const section = marker(/^⎯+ Failed (?:Tests|Suites) /);

export const vitest: Rule[] = [
  section,
  {
    firstLine: /^FAIL {2}(?:\|[^|]+\| +| ?[^\s.]+ +)?(\S+)(?: > (.+)| \[ .+ \])$/,
    read(at, [, testFile, test], step) {
      if (!step.last(section, at)) return undefined;
      // Tests that fail alike are listed one under the other, above their one error.
      const lines = at.until(RULE_LINE, 300);
      const detail = lines.filter((line) => !line.body.startsWith("FAIL  "));
      const block = lines[1]?.body.startsWith("FAIL  ") ? [at.line] : lines;
      const location = firstProjectLocation(detail.filter((line) => line.body.startsWith("❯ ")));
      const [error = at.line] = detail;
      return { kind: "test", tool: "vitest", test, file: testFile, ...location, error, block };
    },
  },
  {
    firstLine: /^⎯+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception|Startup Error) ⎯/,
    read(at) {
      const block = at.until(RULE_LINE, 100);
      const [, error = at.line] = block;
      const location = firstProjectLocation(block);
      return { kind: "test", tool: "vitest", ...location, error, block, essential: [error, location?.at] };
    },
  },
];
