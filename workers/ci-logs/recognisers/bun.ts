import type { Rule } from "../rules/rule.js";
import { failedTest } from "./shared/failed-test.js";

export const bun: Rule[] = [
  {
    // The verdict comes after the test's error. The closing summary names each test again, without it.
    firstLine: /^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$/,
    read(at, [, test = ""], step) {
      const output = at.before(
        (line) => line.claimed || /^\((?:pass|fail|skip|todo)\) |^\d+ tests? failed:/.test(line.body),
        100,
      );
      const start = output.findLastIndex((line) => /^(?:error|\w*Error): /.test(line.body));
      if (start === -1 && step.failures.takeByAlias(test)) return undefined;
      const detail = start === -1 ? at.indented(3).slice(1) : output.slice(start);
      const block = [at.line, ...detail];
      const finding = failedTest("bun", test, block);
      const error = detail[0] ?? at.line;
      const essential = [at.line, error, finding.error, finding.at];
      return { ...finding, error, block: block.toSorted((a, b) => a.number - b.number), essential, alias: test };
    },
  },
];
