import { marker, type Rule } from "../rules/rule.js";

const fileName = marker(/^(?:(?:[A-Za-z]:|\.?\/)[^:]*|[\w@][^\s:]*)\.[a-z]{2,7}$/);

export const eslint: Rule[] = [
  fileName,
  {
    // Warnings fail a run only past a limit. The total says so, and they are then quoted as the step's output.
    firstLine: /^(\d+):\d+ +(?:error {2}|Error: ) *(.+)/,
    read(at, [, line, text = ""], step) {
      const heading = step.last(fileName, at);
      if (!heading) return undefined;
      return { kind: "lint", tool: "eslint", file: heading.body, line, message: text.replace(/ {2,}/g, "  "), heading };
    },
  },
];
