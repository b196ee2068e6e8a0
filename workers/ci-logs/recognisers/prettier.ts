import { marker, type Rule } from "../rules/rule.js";

const checking = marker(/^Checking formatting\.\.\.$/);

export const prettier: Rule[] = [
  checking,
  {
    firstLine: /^\[warn\] (?!Code style issues|Ignored unknown)(.+\.\w+)$/,
    read: (at, [, file], step) =>
      step.last(checking, at) && { kind: "lint", tool: "prettier", file, message: "Code style issues" },
  },
  {
    firstLine: /^\[error\] (\S+): (SyntaxError: .+) \((\d+):\d+\)$/,
    read(at, [, file, message = "", line]) {
      const block = at.until(/^(?!\[error\] [\s>\d]+\|)/, 12);
      return { kind: "lint", tool: "prettier", file, line, message, block };
    },
  },
];
