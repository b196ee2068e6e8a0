import { firstProjectLocation } from "../lines/locations.js";
import type { Rule } from "../rules/rule.js";

export const unittest: Rule[] = [
  {
    firstLine: /^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)(.*)/,
    read(at, [, method = "", owner = "", subtest = ""]) {
      const block = at.until(/^={20,}$|^Ran \d+ tests? in |^(?:FAIL|ERROR): \w+ \(/, 300);
      if (!block.slice(1, 3).some((line) => /^-{20,}$/.test(line.body))) return undefined;
      // Python 3.11 added the method to the name in brackets.
      const test = (owner.endsWith(`.${method}`) ? owner : `${owner}.${method}`) + subtest;
      // A traceback runs from the outermost frame to the innermost, and ends in the exception.
      const frames = block.filter((line) => line.body.startsWith('File "')).reverse();
      const [innermost] = frames;
      const error = innermost && block.find((line) => line.number > innermost.number && line.indent < innermost.indent);
      return { kind: "test", tool: "unittest", test, ...firstProjectLocation(frames), error: error ?? at.line, block };
    },
  },
];
