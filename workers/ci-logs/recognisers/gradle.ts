import { firstProjectLocation } from "../lines/locations.js";
import type { Rule } from "../rules/rule.js";
import { locationOfTest } from "./shared/jvm.js";

const LINT_TASK = /^Execution failed for task '[^']*(?:lint|format|checkstyle|spotless|detekt|pmd|spotbugs)/i;
const ALREADY_REPORTED = /^> (?:There were failing tests|Compilation (?:failed|error))/;

export const gradle: Rule[] = [
  { tool: "javac", kind: "build", files: /\.java$/, message: /^error: (.+)/ },
  {
    firstLine: /^e: (?:file:\/\/)?(\S+\.kts?)(?::(\d+):\d+|: \((\d+), \d+\):) (.+)/,
    read(_at, [, file, line, lineInBrackets, message]) {
      return { kind: "build", tool: "kotlinc", file, line: line ?? lineInBrackets, message };
    },
  },
  {
    firstLine: /^(\w[^>]* > .+) FAILED$/,
    prefilter: / FAILED/,
    read(at, [, test = ""]) {
      const block = at.indented(400);
      return { kind: "test", tool: "gradle", test, ...locationOfTest(test, block), error: block[1] ?? at.line, block };
    },
  },
  {
    firstLine: /^\* What went wrong:$/,
    read(at, _match, step) {
      const block = at.until(/^\* (?:Try|Exception is|What went wrong):|^BUILD FAILED/, 100);
      const [, task = at.line, cause] = block;
      if (ALREADY_REPORTED.test(cause?.body ?? "") && step.failures.since(0).length > 0) return undefined;
      const kind = LINT_TASK.test(task.body) ? "lint" : /task '[^']*test'/i.test(task.body) ? "test" : "build";
      const message = cause ? `${task.body} ${cause.body}` : task.body;
      return { kind, tool: "gradle", ...firstProjectLocation(block), message, block, essential: [task, cause] };
    },
  },
];
