import type { Rule } from "../rules/rule.js";

export const swift: Rule[] = [
  { tool: "swiftlint", kind: "lint", files: /\.swift$/, message: /^error: (.+ Violation: .+)/ },
  { tool: "swift", kind: "build", files: /\.swift$/, message: /^error: (.+)/, continuation: /^\S+: note: / },
  {
    // Swift Testing. Its mark is a private-use symbol on macOS.
    firstLine: /^\S{1,2} +Test (.+?) recorded an issue (?:with .{0,300}? )?at (\S+\.swift):(\d+):\d+: (.+)/,
    read: (_at, [, test, file, line, message]) => ({ kind: "test", tool: "swift", test, file, line, message }),
  },
];
