import type { Line } from "../../lines/line.js";
import { firstProjectLocation } from "../../lines/locations.js";
import type { Finding } from "../../rules/failure-list.js";

const ERROR = /(?:Error|Exception)\b.*:|^(?:Failed asserting|Assertion|[Ee]xpected|error: [^|>]|Timeout|Test timeout)/;

/** A failed test in the usual layout: its name, then a `detail` that holds a message and, below that, a stack. */
export function failedTest(tool: string | null, test: string, block: Line[], detail = block.slice(1)): Finding {
  const error = detail.find((line) => ERROR.test(line.body)) ?? detail[0] ?? block[0];
  const location =
    firstProjectLocation(detail.filter((line) => line.number >= (error?.number ?? 0))) ?? firstProjectLocation(block);
  return { kind: "test", tool, test, ...location, error, block };
}
