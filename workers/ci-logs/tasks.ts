// The thread pool's entry points. Each takes one plain argument, and returns plain data.

import { grepLog, type LogPage, type LogQuery } from "./grep.js";
import { bytesOfFile } from "./read/source.js";
import type { LogReport } from "./report.js";
import { extractFailures } from "./scan/job.js";

export function extractFile({ path }: { path: string }): Promise<LogReport> {
  return extractFailures(bytesOfFile(path));
}

export function grepFile({ path, ...query }: LogQuery & { path: string }): Promise<LogPage> {
  return grepLog(bytesOfFile(path), query);
}
