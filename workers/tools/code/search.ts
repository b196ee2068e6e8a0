import { join } from "node:path";
import { NO_MATCHES } from "../../../src/protocol/code-answers.js";
import { bytesNeededFor, page } from "../../../src/protocol/paging.js";
import { Failure } from "../../../src/system/failure.js";
import type { Tool, ToolContext } from "../context.js";
import { globMatcher } from "./glob.js";
import { type MatchingFile, showMatches } from "./matching-lines.js";
import { forEachPaced } from "./pace.js";
import { keepServed, walk } from "./served-files.js";
import { MOST_SOURCE_BYTES, readBytes, reasonToSkip, SAMPLE_BYTES, type SkipReason, stampOf } from "./source-file.js";
import { count, readHeading, Skipped } from "./wording.js";

const MOST_VERDICTS = 50_000;

/** By path and stamp, so that a common word does not have every file opened at each search. */
const verdicts = new Map<string, SkipReason | undefined>();

/** Counts first, and then fetches only the lines that the page needs, so a million matches cost no memory. */
export const codeSearch: Tool<"code_search"> = async ({ query, regex, glob, cursor }, context) => {
  if (/[\r\n]/.test(query))
    throw new Failure('"query" has a line break, but a search goes line by line. Give one line.');
  const bytesNeeded = bytesNeededFor(cursor);
  const pattern = ["--crlf", ...(regex ? [] : ["--fixed-strings"]), `--regexp=${query}`];
  const isWanted = globMatcher(glob);
  const [{ files, searched, skipped }, top] = await Promise.all([
    countMatches(context, pattern, isWanted),
    readHeading(context),
  ]);
  if (files.length === 0) {
    const scope = `Searched ${count(searched, "file")}${glob ? ' that "glob" matches' : ""}`;
    return page(
      top,
      `${NO_MATCHES} ${scope} for ${regex ? "a regex" : "literal text, case included"}.${skipped}`,
      cursor,
    );
  }
  const lines = files.reduce((sum, file) => sum + file.lines, 0);
  const summary = `${count(lines, "matching line")} in ${count(files.length, "file")}.${skipped}`;
  return page(top, `${summary}\n${await showMatches(context, pattern, files, bytesNeeded)}`, cursor);
};

async function countMatches(context: ToolContext, pattern: string[], isWanted: (path: string) => boolean) {
  const output = await walk(context, ["--count", "--include-zero", "--stats", ...pattern]);
  const counts = new Map<string, number>();
  for (const [, path = "", lines] of output.matchAll(/([^\0]+)\0(\d+)\r?\n/gy)) counts.set(path, Number(lines));
  const skipped = new Skipped();
  // A binary file is the one kind that ripgrep opens and gives no count for.
  const opened = Number(/^(\d+) files searched/m.exec(output.slice(output.lastIndexOf("\0")))?.[1] ?? 0);
  skipped.addUnnamed("binary", opened - counts.size);

  const files: MatchingFile[] = [];
  let searched = 0;
  await forEachPaced(await keepServed(context, [...counts.keys()]), (path) => {
    if (!isWanted(path)) return;
    searched++;
    const lines = counts.get(path);
    if (!lines) return;
    const reason = judge(join(context.checkout, path));
    if (reason) skipped.add(reason, path);
    else files.push({ path, lines });
  });
  return { files: files.sort((a, b) => (a.path < b.path ? -1 : 1)), searched, skipped };
}

function judge(file: string): SkipReason | undefined {
  const stamp = stampOf(file);
  if (!stamp) return "unreadable";
  if (stamp.size > MOST_SOURCE_BYTES) return "huge";
  const key = `${stamp.id} ${file}`;
  if (!verdicts.has(key)) {
    const sample = readBytes(file, SAMPLE_BYTES);
    if (!sample) return "unreadable";
    if (verdicts.size === MOST_VERDICTS) verdicts.clear();
    verdicts.set(key, reasonToSkip(file, sample));
  }
  return verdicts.get(key);
}
