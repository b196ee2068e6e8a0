import fc from "fast-check";
import { expect, test } from "vitest";
import { parseExact, parseRelayed, restoreNumbers, rounded, stringifyExact } from "../../src/util/exact-json.js";

const BIG = "1234567890123456789";

test.each([
  BIG,
  `-${BIG}`,
  "9007199254740992",
  "9007199254740993",
  "1000000000000000000000",
  "9".repeat(5000),
  "0.1234567890123456789012345",
  "1.00000000000000000001",
  "0.10000000000000001",
  "12345678.123456789",
  "1e400",
  "-1.5E+400",
  "1e-400",
  "1.23456789e-320",
])("%s is written as it was read", (number) => {
  for (const json of [
    number,
    `[${number},${number}]`,
    `{"a\\\\":${number},"${number}":"\\":${number},","é☃":[${number}]}`,
  ])
    expect(stringifyExact(parseExact(json))).toBe(json);
  expect(stringifyExact(parseExact(`{ "a" :\n${number}\t}`))).toBe(`{"a":${number}}`);
});

test("a number that a double holds stays a number", () => {
  const numbers = [0, -1, 0.1 + 0.2, Number.MAX_SAFE_INTEGER, -Number.MAX_SAFE_INTEGER, 1e-7, 1e21, 5e-324];
  expect(parseExact(JSON.stringify(numbers))).toEqual(numbers);
});

test("any number survives among any strings", () => {
  const number = fc.stringMatching(/^-?[1-9]\d{15,30}(\.\d{1,30})?([eE][+-]?\d{1,4})?$/);
  const part = fc.constantFrom('"', "\\", BIG, "1e400", ":", ",", "[", "}", "~", "☃");
  const text = fc.array(part).map((parts) => JSON.stringify(parts.join("")));
  fc.assert(
    fc.property(fc.array(fc.oneof(number, text)), (members) => {
      expect(stringifyExact(parseExact(`[${members}]`))).toBe(`[${members}]`);
    }),
  );
});

test("a string that looks like a marked number stays a string", () => {
  const json = JSON.stringify([`~${"A".repeat(12)}${BIG}`, `~${BIG}`, `${BIG}n`, { rawJSON: BIG }]);
  expect(stringifyExact(parseExact(json))).toBe(json);
});

test("a number that has become part of a text or a key is written as digits", () => {
  const number = String(parseExact(BIG));
  expect(stringifyExact({ [number]: `No "${number}` })).toBe(`{"${BIG}":"No \\"${BIG}"}`);
  expect(restoreNumbers(number)).toBe(BIG);
  expect(restoreNumbers(number.toLowerCase())).toBe(BIG);
});

test.each([`{${BIG}:1}`, `[0${BIG}]`, `[${BIG}.]`, `["${BIG}`])("%s is no JSON", (text) => {
  expect(() => parseExact(text)).toThrow(SyntaxError);
});

test("rounding gives finite numbers", () => {
  expect(rounded(parseExact(`[${BIG},-1e400,"${BIG}"]`))).toEqual([Number(BIG), -Number.MAX_VALUE, BIG]);
});

test("structured content with a long number is passed on as it was written, on one line", () => {
  const part = fc.constantFrom('"', "\\", "{", "}", "]", "$1", "structuredContent", "☃", "\n");
  const text = fc.array(part).map((parts) => JSON.stringify(parts.join("")));
  fc.assert(
    fc.property(text, fc.constantFrom("", "\r\n"), (string, lineBreak) => {
      const message = (space: string) =>
        `{"id":${BIG},"result":{"a":[${string}],"structuredContent":{${space}${string}: [[1.0, ${BIG}], {}]},"b":{"c":${BIG}}}}`;
      const parsed = parseRelayed(message(lineBreak));
      expect(stringifyExact(parsed)).toBe(message(""));
      expect(restoreNumbers(JSON.stringify(parsed))).toBe(message(""));
    }),
  );
});

test.each([
  `{"result":{"structuredContent":[{"a":${BIG}}]}}`,
  `{"result":{"structuredContent":null,"next":{"a":${BIG}}}}`,
  `{"result":{"tools":[{"inputSchema":{"properties":{"structuredContent":{"maximum":${BIG}}}}}]}}`,
])("the rest of a relayed message can be read: %s", (json) => {
  expect(parseRelayed(json)).toEqual(parseExact(json));
});
