import { firstProjectLocation } from "../lines/locations.js";
import type { Rule } from "../rules/rule.js";

export const sbt: Rule[] = [
  {
    firstLine: /^\[error\] (\S+\.(?:scala|java)):(\d+):\d+: (.+)/,
    read(at, [, file, line, message]) {
      return { kind: "build", tool: "sbt", file, line, message, block: at.until(/^(?!\[error\] {2})/, 20) };
    },
  },
  {
    firstLine: /^\[info\] +- (.+) \*\*\* FAILED \*\*\*/,
    read(at, [, test]) {
      const block = at.until(/^(?!\[info\] {2})|^\[info\] +- /, 100);
      const [, error = at.line] = block;
      const message = error.body.replace(/^\[info\] +/, "");
      return { kind: "test", tool: "scalatest", test, ...firstProjectLocation(block.slice(1)), error, message, block };
    },
  },
];
