// JSON that keeps every digit. Between parsing and writing, a number that JavaScript would change is a marked string,
// which compares by value and passes through the SDK's transports. `JSON.rawJSON` does neither, and needs Node 21.
import { randomBytes } from "node:crypto";

/**
 * Random, and never written out, so that no peer's string holds it. Its rare first character makes it quick to find,
 * and it survives code that puts a value in lower case.
 */
const MARK = `~${randomBytes(9).toString("base64url").toLowerCase()}`;
const MARKED = new RegExp(String.raw`(?<!\\)"${MARK}(-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)"(?!:)|${MARK}`, "g");
/** The only key of an object that stands for JSON text, in base64. */
const SEAL = `${MARK}${randomBytes(9).toString("base64url")}`;
const SEALED = new RegExp(String.raw`\{"${SEAL}":"([\w+/=]*)"\}`, "g");

type Span = { start: number; end: number };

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

/**
 * For a server's message, whose structured content is passed on and never read. That may hold thousands of long
 * numbers, such as embeddings, and keeping it as text is several times faster than checking each of them.
 */
export function parseRelayed(text: string): unknown {
  const value = JSON.parse(text);
  if (!nextLongNumber(text, 0)) return value;
  const sealed = sealStructuredContent(text);
  return JSON.parse(markNumbers(sealed) ?? sealed);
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
  if (!text.includes(MARK)) return text;
  const unsealed = text.replace(SEALED, (_sealed, base64) => Buffer.from(base64, "base64").toString());
  return unsealed.includes(MARK) ? unsealed.replace(MARKED, "$1") : unsealed;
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
  for (let span = nextLongNumber(json, 0); span; span = nextLongNumber(json, span.end)) {
    const digits = json.slice(span.start, span.end);
    const number = Number(digits);
    if (String(number) === digits && Math.abs(number) <= Number.MAX_SAFE_INTEGER) continue;
    marked += `${json.slice(copied, span.start)}"${MARK}${digits}"`;
    copied = span.end;
  }
  return copied > 0 ? marked + json.slice(copied) : undefined;
}

/** `from` is outside any string. */
function nextLongNumber(json: string, from: number): Span | undefined {
  LONG_NUMBER.lastIndex = from;
  let outside = from;
  for (let found = LONG_NUMBER.exec(json); found; found = LONG_NUMBER.exec(json)) {
    // Searching only up to the number keeps a long list of numbers from taking quadratic time.
    const before = json.slice(0, found.index);
    for (let quote = before.indexOf('"', outside); quote !== -1; quote = before.indexOf('"', outside))
      outside = endOfString(json, quote);
    if (outside > found.index) {
      LONG_NUMBER.lastIndex = outside;
      continue;
    }
    let start = found.index;
    while (/[\d.-]/.test(json.charAt(start - 1))) start--;
    return { start, end: LONG_NUMBER.lastIndex };
  }
  return undefined;
}

/** Takes a valid message, and seals the object that is its result's structured content. */
function sealStructuredContent(json: string): string {
  const token = /["{}[\]]/g;
  let depth = 0;
  let isNext = false;
  let start = 0;
  while (token.test(json)) {
    const at = token.lastIndex - 1;
    if (json[at] === '"') {
      isNext = depth === 2 && json.startsWith('"structuredContent"', at);
      token.lastIndex = endOfString(json, at);
    } else if (json[at] === "{" || json[at] === "[") {
      if (++depth === 3 && isNext && json[at] === "{") start = at;
    } else if (--depth === 2 && start > 0) {
      // A message is passed on as one line, and in JSON a line break is only ever white space.
      const content = Buffer.from(json.slice(start, at + 1).replace(/[\r\n]+/g, ""));
      return `${json.slice(0, start)}{"${SEAL}":"${content.toString("base64")}"}${json.slice(at + 1)}`;
    }
  }
  return json;
}

/** The index after the quote that closes the string which opens at `start`. */
function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); ; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
}
