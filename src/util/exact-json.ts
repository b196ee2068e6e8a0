// JSON that keeps every digit. Between parsing and writing, a number that JavaScript would change is a marked string,
// which compares by value and passes through the SDK's transports. `JSON.rawJSON` does neither, and needs Node 21.
import { randomBytes } from "node:crypto";

/** Random, and never written out, so that no peer's string holds it. Its rare first character makes it quick to find. */
const MARK = `~${randomBytes(9).toString("base64url")}`;
const MARKED = new RegExp(String.raw`(?<!\\)"${MARK}(-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)"(?!:)|${MARK}`, "g");

/**
 * A double holds any number of up to 15 digits whose exponent has at most two. This matches the others to their end.
 * The first characters are spelt out, since V8 then skips through text four times as fast.
 */
const LONG_NUMBER = /\d(?:[\d.][\d.][\d.][\d.][\d.]{11}|[eE][+-]?\d\d\d)[\d.eE+-]*/g;

export function parseExact(text: string): unknown {
  const value = JSON.parse(text);
  const marked = markNumbers(text);
  return marked ? JSON.parse(marked) : value;
}

export function stringifyExact(
  value: unknown,
  replacer?: (key: string, value: unknown) => unknown,
  indent?: number,
): string {
  return restoreNumbers(JSON.stringify(value, replacer, indent));
}

/** For JSON that a library has written. A number that has become part of a text is left there as its digits. */
export function restoreNumbers(text: string): string {
  return text.includes(MARK) ? text.replace(MARKED, "$1") : text;
}

export function isExactNumber(value: unknown): value is string {
  return typeof value === "string" && value.startsWith(MARK);
}

/** The value with the nearest finite numbers, for code that checks or computes and does not pass it on. */
export function rounded<Value>(value: Value): Value {
  if (!JSON.stringify(value)?.includes(MARK)) return value;
  const finite = (number: number) => Math.max(-Number.MAX_VALUE, Math.min(number, Number.MAX_VALUE));
  return JSON.parse(stringifyExact(value), (_key, member) => (typeof member === "number" ? finite(member) : member));
}

/** Takes valid JSON. Undefined if no number in it needs a mark. */
function markNumbers(json: string): string | undefined {
  let marked = "";
  let copied = 0;
  let nextString = json.indexOf('"');
  LONG_NUMBER.lastIndex = 0;
  for (let found = LONG_NUMBER.exec(json); found; found = LONG_NUMBER.exec(json)) {
    let stringEnd = 0;
    while (nextString !== -1 && nextString < found.index) {
      stringEnd = endOfString(json, nextString);
      nextString = json.indexOf('"', stringEnd);
    }
    if (stringEnd > found.index) {
      LONG_NUMBER.lastIndex = stringEnd;
      continue;
    }
    let start = found.index;
    while (/[\d.-]/.test(json.charAt(start - 1))) start--;
    const digits = json.slice(start, LONG_NUMBER.lastIndex);
    const number = Number(digits);
    if (String(number) === digits && Math.abs(number) <= Number.MAX_SAFE_INTEGER) continue;
    marked += `${json.slice(copied, start)}"${MARK}${digits}"`;
    copied = LONG_NUMBER.lastIndex;
  }
  return copied > 0 ? marked + json.slice(copied) : undefined;
}

/** The index after the quote that closes the string which opens at `start`. */
function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); ; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
}
