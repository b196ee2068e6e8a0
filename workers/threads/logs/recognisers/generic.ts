import type { Line } from "../scan/line.js";
import { firstOwnPlace } from "../scan/places.js";
import { type Finding, landmark, type Rule } from "../scan/rule.js";

const NUMBERED = /^\d+\) (\S.*)/;
const LIST_END =
  /^(?:\d+\) \S|Finished in |FAILURES!|ERRORS!|Failed examples:|There w(?:as|ere) \d|\d+ (?:failed|flaky|passed|specs?,|tests?,)|Pending:|##\[|npm |error Command|ELIFECYCLE)/;
const ERROR =
  /(?:Error|Exception)\b.*:|^(?:Failed asserting|Assertion|expected|Expected|error: [^|>]|Timeout|Test timeout)/;

/** What precedes a numbered list in Mocha, RSpec, PHPUnit and Jasmine. Lists of skipped and risky tests look the same. */
const listHeading = landmark(/^(?:\d+ failing|Failures:|Pending:.*|There w(?:as|ere) \d+ [\w ]+:)$/);

/** Forms that many tools share. They give names and places to failures that would otherwise be only quoted. */
export const generic: Rule[] = [
  listHeading,
  {
    opens: NUMBERED,
    read(at, [, title = ""], step) {
      const isPlaywright = /\.\w+:\d+:\d+ › /.test(title);
      const isExUnit = /^(?:doc)?test .+ \([\w.]+\)$/.test(title);
      if (!isPlaywright && !isExUnit && !/fail|error/i.test(step.last(listHeading, at)?.body ?? "")) return undefined;
      const block = [at.line, ...at.after((line) => LIST_END.test(line.body), 120)];
      // Mocha spreads a test's name over indented lines, and ends it with a colon.
      const titleEnd = block
        .slice(0, 6)
        .findIndex((line, index) => line.number !== at.line.number + index || line.body.endsWith(":"));
      const isSpread =
        block[titleEnd]?.number === at.line.number + titleEnd && /failing/.test(step.last(listHeading, at)?.body ?? "");
      const titleLines = isSpread ? block.slice(1, titleEnd + 1) : [];
      const test = [title, ...titleLines.map((line) => line.body)].join(" ").replace(/:$| ─+$/, "");
      return failedTest(test, block, block.slice(1 + titleLines.length));
    },
  },
  {
    // TAP, which node:test, tape, bats and Perl print.
    opens: /^not ok \d+ (?:- )?(.+)/,
    read(at, [, test = ""]) {
      if (/# (?:TODO|SKIP)/i.test(test)) return undefined;
      const block = [
        at.line,
        ...at.after(
          (line) => line.body !== "" && line.indent <= at.line.indent && !/^# (?!Subtest)/.test(line.body),
          200,
        ),
      ];
      if (block.some((line) => line.body === "failureType: 'subtestsFailed'")) return undefined;
      const folded = block.findIndex((line) => /^(?:error|stack): [|>]/.test(line.body));
      return failedTest(test, block, block.slice(1), folded === -1 ? undefined : block[folded + 1]);
    },
  },
  {
    // dotnet test
    opens: /^Failed (\S.*) \[[<\d][^\]]*s\]$/,
    read(at, [, test = ""]) {
      const block = at.until(/^(?:Failed|Passed|Skipped)!? |^Test Run |^Results File/, 200);
      return block[1]?.body === "Error Message:" ? failedTest(test, block, block.slice(2), block[2]) : undefined;
    },
  },
  {
    // GoogleTest
    opens: /^\[ {2}FAILED {2}\] ([^\s,]+).* \(\d+ ms\)$/,
    read(at, [, test]) {
      const output = at.before((line) => /^\[ +(?:RUN|FAILED) +\]/.test(line.body));
      const start = output.findIndex((line) => /: (?:Failure$|error: )/.test(line.body));
      const block = [...output.slice(Math.max(start, 0)), at.line];
      const place = firstOwnPlace(block);
      const error = block[1] ?? at.line;
      return {
        kind: "test",
        tool: null,
        test,
        ...place,
        message: error.body,
        block,
        essential: [place?.at, error, at.line],
      };
    },
  },
  // What a Go test logs has this form too, even when it passes.
  {
    tool: null,
    kind: "build",
    files: /(?<!_test\.go)$/,
    says: /^(?:- )?(?:[Ff]atal )?(?:[Ee]rror|ERROR)(?=:| [A-Z]+\d+:):? (.+)/,
  },
  // RuboCop's severities, and markdownlint's rules.
  { tool: null, kind: "lint", files: /./, says: /^([CWEF]: .+|(?:error )?MD\d{3}\/.+)/ },
];

function failedTest(test: string, block: Line[], detail: Line[], known?: Line): Finding {
  const error = known ?? detail.find((line) => ERROR.test(line.body)) ?? detail[0] ?? block[0];
  const place = firstOwnPlace(detail.slice(error ? Math.max(detail.indexOf(error), 0) : 0)) ?? firstOwnPlace(block);
  const essential = [block[0], error, place?.at];
  return { kind: "test", tool: null, test, ...place, message: error?.body ?? "", block, essential };
}
