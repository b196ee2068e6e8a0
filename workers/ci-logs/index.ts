// Build logs: from bytes to failures, and from failures to a small answer.
//
// read/ turns bytes into clean lines. scan/ splits them into steps, where one of the runners/ marks them, and runs the
// recognisers/, one for each tool, over them. rules/ is what a recogniser is made of, and lines/ judges single lines.
// render/ fits the report into an answer.
//
// Reading a log is CPU work, so a worker runs `extractFile` and `grepFile` in a thread:
// `runInThread(LOG_TASKS, "extractFile", { path })`.
// `locateFiles` and `renderFailures` work on the bounded report, and are quick enough for any thread.

export type { LogPage, LogQuery } from "./grep.js";
export { locateFiles } from "./locate.js";
export { bytesOfFile, bytesOfStdin, MAX_LOG_BYTES } from "./read/source.js";
export { DEFAULT_BUDGET, renderFailures } from "./render/render.js";
export type { JobReport } from "./render/sections.js";
export * from "./report.js";
export { extractFailures } from "./scan/job.js";

/** The module that exports the tasks `extractFile` and `grepFile`. */
export const LOG_TASKS = new URL("./tasks.js", import.meta.url);
