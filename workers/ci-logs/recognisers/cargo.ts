import type { Line } from "../lines/line.js";
import { firstProjectLocation } from "../lines/locations.js";
import type { Finding } from "../rules/failure-list.js";
import { passedOnRetry, type Rule } from "../rules/rule.js";
import { arrowUnder } from "./shared/arrow.js";

const PANIC = /^thread '.*' (?:\(\d+\) )?panicked at /;
const NEXTEST_FAILURE = /^(?:TRY \d+ )?(?:FAIL|TIMEOUT|ABORT|SIG[A-Z]+) \[[ \d.>]+s\] (?:\([ \d/─]+\) )?(.+)/;
const NEXTEST_STATUS = /^(?:TRY \d+ )?[A-Z][A-Za-z]+ \[[ \d.>]+s\]|^Cancell?ing due to/;

export const cargo: Rule[] = [
  {
    firstLine: /^error(?:\[E\d+\])?: (.+)/,
    read(at, [, message = ""]) {
      const location = arrowUnder(at);
      if (!location) return undefined;
      const block = at.until(/^(?:$|error\b|warning\b)/, 100);
      const kind = block.some((line) => line.body.includes("clippy")) ? "lint" : "build";
      return { kind, tool: "cargo", ...location, message, block };
    },
  },
  {
    firstLine: /^---- (.+) stdout ----$/,
    read: (at, [, test = ""]) => failedTest(test, at.until(/^---- .+ stdout ----$|^failures:$|^successes:$/)),
  },
  {
    firstLine: NEXTEST_FAILURE,
    read(at, [, test = ""], step) {
      const block = at.until(NEXTEST_STATUS);
      // The closing summary names each test again, without its output.
      const hasOutput = /^(?:[-─]+ )?(?:TRY \d+ )?(?:stdout|stderr|output)\b/i.test(block[1]?.body ?? "");
      if (hasOutput) return { ...failedTest(test, block), alias: test };
      return step.failures.takeByAlias(test) ? undefined : { ...failedTest(test, [at.line]), alias: test };
    },
  },
  passedOnRetry(/^(?:TRY \d+ PASS|FLAKY \d+\/\d+) \[[ \d.]+s\] (?:\([ \d/]+\) )?(.+)/),
  {
    firstLine: /^Diff in (.+\.rs)(?::| at line )(\d+):$/,
    read(at, [, file, line]) {
      const block = at.until(/^Diff in |^error\b/, 30);
      return { kind: "lint", tool: "rustfmt", file, line, message: "Not formatted", block };
    },
  },
];

function failedTest(test: string, block: Line[]): Finding {
  const panic = block.find((line) => PANIC.test(line.body));
  const rest = block.slice(panic ? block.indexOf(panic) : 0);
  // Since Rust 1.73 the message has a line of its own.
  const error = panic && !panic.body.endsWith(":") ? panic : (rest[1] ?? rest[0]);
  const location = firstProjectLocation(rest);
  const essential = [block[0], panic, error, location?.at];
  return { kind: "test", tool: "cargo", test, ...location, error, block, essential };
}
