import { isUtf8 } from "node:buffer";
import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

export type SkipReason =
  | "binary"
  | "minified"
  | "huge"
  | "unreadable"
  | "unparsable"
  | "tracked but ignored"
  | "submodule"
  | "submodule that is not checked out"
  | "stored in LFS"
  | "not fetched by this partial clone";

/** A larger file is neither searched nor indexed. */
export const MAX_SOURCE_BYTES = 4 * 1024 * 1024;
/** How much of a file shows whether it is binary or minified. */
export const SAMPLE_BYTES = 32 * 1024;

/** File systems keep time in steps of up to 2 s, and a second change within one step may leave the stamp as it was. */
const COARSEST_CLOCK_MS = 2000;
const LONG_LINE_BYTES = 1000;
const MINIFIED_NAME = /[.-]min\.(css|[cm]?js)$/i;
/** Prose often has a whole paragraph on one line, and is not minified for that. */
export const PROSE_NAME = /\.(adoc|markdown|mdx?|rst|tex|txt)$/i;

/** Tells whether a file has changed, without reading it. */
export interface FileStamp {
  /** Changes when the file does. */
  id: string;
  size: number;
  changedAt: number;
}

/** Undefined for anything but a regular file. */
export function stampOf(file: string): FileStamp | undefined {
  try {
    const info = lstatSync(file);
    const { ino, size, mtimeMs, ctimeMs } = info;
    return info.isFile() ? { id: `${ino} ${size} ${mtimeMs} ${ctimeMs}`, size, changedAt: ctimeMs } : undefined;
  } catch {
    return undefined;
  }
}

/** The files at the checkout's root that hide others as a .gitignore does. */
export function ignoreFilesIn(checkout: string): string[] {
  return [".ignore", ".rgignore"].filter((name) => stampOf(resolve(checkout, name)));
}

/** A regular file, with no symlink on the way to it. */
export function isPlainFile(file: string): boolean {
  return stampOf(file) !== undefined && realpathSync.native(file) === file;
}

/** Whether the file's next change is sure to give it another stamp. */
export function isSettled({ changedAt }: FileStamp): boolean {
  return Math.abs(Date.now() - changedAt) > COARSEST_CLOCK_MS;
}

/** The text of a served file. Undefined if it cannot be read. */
export function readSource(checkout: string, path: string): string | undefined {
  const bytes = readBytes(resolve(checkout, path), MAX_SOURCE_BYTES);
  return bytes && decodeSource(bytes);
}

/** The file's first `maxBytes`. Undefined if it cannot be read, or has become a symlink or a pipe. */
export function readBytes(file: string, maxBytes: number): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const info = fstatSync(descriptor);
    if (!info.isFile()) return undefined;
    const bytes = Buffer.allocUnsafe(Math.min(info.size, maxBytes));
    return bytes.subarray(0, readSync(descriptor, bytes));
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Why a file that starts with these bytes is not source code, if it is not. */
export function reasonToSkip(path: string, bytes: Buffer): SkipReason | undefined {
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  if (isBinary(sample)) return "binary";
  return MINIFIED_NAME.test(path) || (!PROSE_NAME.test(path) && isMostlyLongLines(sample)) ? "minified" : undefined;
}

export function isBinary(bytes: Buffer): boolean {
  return !getBOMEncoding(bytes)?.startsWith("utf-16") && bytes.subarray(0, SAMPLE_BYTES).includes(0);
}

/** A byte-order mark decides. Without one, source that is not UTF-8 is Latin-1. */
export function decodeSource(bytes: Buffer): string {
  return legacyHookDecode(bytes, isUtf8(bytes) ? "utf-8" : "latin1");
}

function isMostlyLongLines(sample: Buffer): boolean {
  let inLongLines = 0;
  for (let start = 0; start < sample.length; ) {
    const end = sample.indexOf(0x0a, start) + 1 || sample.length;
    if (end - start > LONG_LINE_BYTES) inLongLines += end - start;
    start = end;
  }
  return inLongLines > 4 * LONG_LINE_BYTES && inLongLines > sample.length * 0.8;
}
