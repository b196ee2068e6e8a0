import type { Rule } from "../rules/rule.js";

export const tsc: Rule[] = [
  {
    tool: "tsc",
    kind: "build",
    files: /./,
    message: /^(?:- )?error (TS\d+: .+)/,
    continuation: /^\d+ {1,40}\S(?!rror)/,
  },
  {
    firstLine: /^error (TS\d+: .+)/,
    read: (at, [, message]) => ({ kind: "build", tool: "tsc", message, block: at.indented(10) }),
  },
];
