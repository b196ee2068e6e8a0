import type { Rule } from "../rules/rule.js";

export const xctest: Rule[] = [
  {
    // macOS names a test `-[Module.Class method]`, and Linux `Class.method`.
    firstLine: /^([^:]+):(\d+): error: (?:-\[(\S+) (\w+)\]|(\w+\.\w+)) : (.+)/,
    prefilter: /: error: /,
    read(at, [, file, line, owner, method, linuxName, message]) {
      const test = linuxName ?? `${owner}.${method}`;
      const block = at.until(/^Test (?:Case|Suite) |: error: /, 20);
      const location = file === "<unknown>" ? {} : { file, line };
      return { kind: "test", tool: "xctest", test, ...location, message, block };
    },
  },
];
