import { isUtf8 } from "node:buffer";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { ToolContext } from "../context.js";
import { MAX_SOURCE_BYTES, readBytes, reasonToSkip, SAMPLE_BYTES, type SkipReason, stampOf } from "../source-file.js";
import { forEachYielding } from "./for-each-yielding.js";
import { noteLeftOut } from "./left-out.js";
import { optionsOf, type Pattern } from "./pattern.js";
import { MAX_OPENED_BYTES, walk } from "./served-files.js";
import { SkippedFiles } from "./wording.js";

export interface MatchingFile {
  path: string;
  matchingLines: number;
  /** The options with which ripgrep finds them, if it needs any. */
  decoding?: string[];
}

interface MatchingFiles {
  /** In the order of their paths. */
  files: MatchingFile[];
  /** How many matching files `isWanted` turned down. */
  unwanted: number;
  skipped: SkippedFiles;
}

const AS_LATIN_1 = ["--encoding=latin1"];

/** Keyed by a file's stamp and path, so that a search for a common word does not open every file each time. */
const skipReasons = new LRUCache<string, { reason?: SkipReason }>({ max: 50_000 });

/** The served files in which ripgrep finds `pattern`. */
export async function findMatchingFiles(
  context: ToolContext,
  pattern: Pattern,
  isWanted: (path: string) => boolean = () => true,
): Promise<MatchingFiles> {
  const [{ found, ignored, hasUnreadable }, inLatin1] = await Promise.all([
    countMatches(context, pattern),
    findInLatin1(context, pattern),
  ]);
  const all = [...new Map([...inLatin1, ...found].map((file) => [file.path, file])).values()];
  const wanted = all.filter(({ path }) => isWanted(path));
  const skipped = new SkippedFiles(hasUnreadable);
  const files: MatchingFile[] = [];
  await forEachYielding(wanted, (file) => {
    const reason = skipReasonOf(join(context.checkout, file.path));
    if (reason) skipped.add(reason, file.path);
    else files.push(file);
  });
  await noteLeftOut(context, { pattern, isWanted, ignored, isEmpty: files.length === 0 }, skipped);
  return { files: files.sort((a, b) => (a.path < b.path ? -1 : 1)), unwanted: all.length - wanted.length, skipped };
}

async function countMatches(context: ToolContext, pattern: Pattern, decoding?: string[]) {
  // Binary files are searched too, since ripgrep would otherwise pass over them without a word.
  const args = [
    "--count",
    "--binary",
    `--max-filesize=${MAX_OPENED_BYTES}`,
    ...(decoding ?? []),
    ...optionsOf(pattern),
  ];
  const counts = new Map<string, number>();
  const { paths, ...rest } = await walk(context, args, (output) => {
    for (const [, path = "", lines] of output.matchAll(/([^\0]+)\0(\d+)\r?\n/gy)) counts.set(path, Number(lines));
    return [...counts.keys()];
  });
  return { ...rest, found: paths.map((path) => ({ path, matchingLines: counts.get(path) ?? 0, decoding })) };
}

/** Ripgrep takes every file for UTF-8, in which only ASCII is spelt as in Latin-1. */
async function findInLatin1(context: ToolContext, pattern: Pattern): Promise<MatchingFile[]> {
  if (!/\P{ASCII}/u.test(pattern.text)) return [];
  const files: MatchingFile[] = [];
  await forEachYielding((await countMatches(context, pattern, AS_LATIN_1)).found, (file) => {
    const bytes = readBytes(join(context.checkout, file.path), MAX_SOURCE_BYTES);
    if (bytes && !isUtf8(bytes)) files.push(file);
  });
  return files;
}

function skipReasonOf(file: string): SkipReason | undefined {
  const stamp = stampOf(file);
  if (!stamp) return "unreadable";
  if (stamp.size > MAX_SOURCE_BYTES) return "huge";
  const key = `${stamp.id} ${file}`;
  const cached = skipReasons.get(key);
  if (cached) return cached.reason;
  const sample = readBytes(file, SAMPLE_BYTES);
  if (!sample) return "unreadable";
  const reason = reasonToSkip(file, sample);
  skipReasons.set(key, { reason });
  return reason;
}
