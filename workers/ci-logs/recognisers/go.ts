import type { LineCursor } from "../lines/cursor.js";
import type { Line } from "../lines/line.js";
import { firstProjectLocation } from "../lines/locations.js";
import { type BlockRule, passedOnRetry, type Rule } from "../rules/rule.js";

/** `go test` prints the first form and gotestsum the second. */
const FAIL = /^(?:--- FAIL:|=== FAIL: \S+) (\S+) /;
const SWITCH = /^=== (?:RUN|CONT|NAME) +(\S+)/;
const BOUNDARY = /^(?:--- (?:FAIL|PASS|SKIP)|=== |FAIL(?:$|\t)|PASS$|ok +\t|DONE \d|exit status \d)/;
const LOGGED = /^\S+\.go:\d+:(?: |$)/;
const COMPLAINT = /error|fail|want|expect|got\b|mismatch|differ/i;
const HOSTED_MODULE = /^(?:github\.com|gitlab\.com|bitbucket\.org)\/[^/]+\/[^/]+(?:\/v\d+)?(?:\/|$)(.*)/;

const failedTest: BlockRule = {
  firstLine: FAIL,
  read(at, [, test = ""]) {
    const printed = at.after((line) => BOUNDARY.test(line.body));
    const streamed = printed.length > 0 && LOGGED.test(printed[0]?.body ?? "") ? [] : streamedOutput(at, test);
    const output = [...streamed, ...printed];
    const [next] = at.after(() => false, printed.length + 2).slice(printed.length);
    const isFailedSubtest = (line?: Line) => line && FAIL.exec(line.body)?.[1]?.startsWith(`${test}/`);
    const isParent = isFailedSubtest(next) || at.indented().some(isFailedSubtest);
    if (isParent && !output.some((line) => COMPLAINT.test(line.body))) return undefined;

    const panic = output.find((line) => line.body.startsWith("panic: "));
    const logged = output.filter((line) => LOGGED.test(line.body));
    // A bare position is how testify begins. Otherwise the complaint usually comes after what the test merely logged.
    const complaint =
      logged.find((line) => line.body.endsWith(":")) ?? logged.findLast((line) => COMPLAINT.test(line.body));
    const cause = panic ?? complaint ?? logged.at(-1);
    const location =
      firstProjectLocation(output.slice(cause ? output.indexOf(cause) : 0)) ?? firstProjectLocation(output);
    const error = panic ?? output.find((line) => /^Error: +\t/.test(line.body)) ?? cause ?? output[0] ?? at.line;
    const message = error.body.replace(LOGGED, "").replace(/\s+/g, " ") || at.line.body;
    const block = [...streamed, at.line, ...printed];
    return { kind: "test", tool: "go", test, ...location, error, message, block };
  },
};

/** Tests name files without their folder, which the package's closing line gives away. */
const packageEnd: BlockRule = {
  firstLine: /^(?:FAIL|ok +)\t(\S+)/,
  read(at, [, name = ""], step) {
    const folder = HOSTED_MODULE.exec(name)?.[1];
    for (const failure of step.failures.since(step.last(packageEnd, at)?.number ?? 0)) {
      if (folder && failure.test && failure.file && !failure.file.includes("/"))
        failure.file = `${folder}/${failure.file}`;
    }
    return undefined;
  },
};

export const go: Rule[] = [
  failedTest,
  packageEnd,
  passedOnRetry(/^PASS \S*?\.(Test\S*) \(re-run \d+\)/),
  {
    firstLine: /^panic: test timed out after /,
    read(at) {
      const block = at.until(BOUNDARY);
      const running = block[1]?.body === "running tests:" ? block[2] : undefined;
      const location = firstProjectLocation(block.filter((line) => line.body.includes("_test.go:")));
      const test = running?.body.split(" ")[0];
      return { kind: "test", tool: "go", test, ...location, error: at.line, block, essential: [at.line, running] };
    },
  },
  {
    // The compiler, vet and linters give a column. What tests log has none.
    firstLine: /^(?:vet: )?([^\s:]+\.go):(\d+):\d+: (.+)/,
    prefilter: /\.go:/,
    read(at, [, file, line, message = ""]) {
      const isLinter = / \([a-z][a-z\d_]+\)$/.test(message);
      const tool = isLinter ? "golangci-lint" : "go";
      return { kind: isLinter ? "lint" : "build", tool, file, line, message, block: at.indented(10) };
    },
  },
];

/** With -v, a test's output comes before its verdict, mixed with that of the tests that run beside it. */
function streamedOutput(at: LineCursor, test: string): Line[] {
  const start = `=== RUN   ${test}`;
  let started = false;
  const earlier = at.before((line) => {
    const isPast = started;
    started = line.body === start;
    return isPast || /^(?:FAIL|ok +)\t/.test(line.body);
  });
  // A long test's start may be out of sight, and then the output up to the first switch is its own.
  let current =
    earlier.some((line) => BOUNDARY.test(line.body)) || !earlier.some((line) => LOGGED.test(line.body)) ? "" : test;
  return earlier.filter((line) => {
    if (!BOUNDARY.test(line.body)) return current === test && !line.claimed;
    current = SWITCH.exec(line.body)?.[1] ?? "";
    return false;
  });
}
