import type { Rule } from "../rules/rule.js";
import { locationOfTest } from "./shared/jvm.js";

const MAVEN_LINE = /^\[(?:INFO|WARNING|ERROR)\]|^Running |^Results ?:|Time elapsed: /;

export const maven: Rule[] = [
  {
    firstLine: /^\[ERROR\] ((?:[A-Za-z]:|\/[A-Za-z]:)?[^:]+\.\w+):\[(\d+)(?:,\d+)?\] (.+)/,
    read(at, [, file, line, message = ""]) {
      const block = at.until(/^(?!(?:\[ERROR\] +)?(?:symbol|location|required|found|reason) *:)/, 6);
      // Checkstyle begins its message with the check's category.
      const kind = /^\(\w+\) \w+: /.test(message) ? "lint" : "build";
      return { kind, tool: "maven", file, line, message, block };
    },
  },
  {
    firstLine:
      /^(?:\[ERROR\] |(?=\w+\())(?!Tests run:)(\S.{0,400}?) (?:-- | )?Time elapsed: [^<]+<<< (?:FAILURE|ERROR)!$/,
    read(at, [, name = ""]) {
      // Older Surefire versions write `method(Class)`, and no level.
      const test = name.trim().replace(/^(\w+)\((\w+(?:\.\w+)+)\)$/, "$2.$1");
      const block = at.until(MAVEN_LINE, 400);
      const [, error = at.line, detail] = block;
      const message = error.body.endsWith(":") && detail ? `${error.body} ${detail.body}` : error.body;
      return { kind: "test", tool: "maven", test, ...locationOfTest(test, block), error, message, block };
    },
  },
  {
    firstLine: /^\[WARNING\] Flakes:/,
    read(at, _match, step) {
      for (const line of at.until(/Tests run:|^\[ERROR\] (?:Failures|Errors):|^\[WARNING\] Flakes:/).slice(1)) {
        const test = /^\[WARNING\] (\S+)$/.exec(line.body)?.[1];
        if (test) step.failures.markPassedOnRetry(test);
      }
      return undefined;
    },
  },
  {
    firstLine: /^\[ERROR\] Failed to execute goal (.+)/,
    read(at, [, goal = ""], step) {
      if (step.failures.since(0).length > 0) return undefined;
      const block = at.until(/^(?!\[ERROR\])|\[Help \d\]$|To see the full stack trace|Failed to execute goal/, 60);
      const isLint = /checkstyle|spotless|spotbugs|pmd|format|license|rat-plugin/.test(goal.split(" ")[0] ?? "");
      const kind = /surefire|failsafe/.test(goal) ? "test" : isLint ? "lint" : "build";
      return { kind, tool: "maven", message: `Failed to execute goal ${goal}`, block };
    },
  },
];
