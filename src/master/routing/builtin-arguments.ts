import type { BuiltinTool } from "../../builtins/builtin-tool.js";
import { rejectedCall } from "../../protocol/errors.js";
import { type Fields, isFields, parseJson } from "../../protocol/messages.js";
import { parseExact, rounded } from "../../util/exact-json.js";

const MAX_PROBLEMS = 5;
const QUOTED_VALUE = /^(true|false|\d+|\{.*\})$/s;

/** Accepts what models often send: null or "" for "not given", and numbers, booleans or objects in quotes. */
export function checkArguments(name: string, { input }: BuiltinTool, given: Fields): Fields {
  const entries = Object.entries(given).flatMap(([key, value]) => {
    const schema = Object.hasOwn(input.shape, key) ? input.shape[key] : undefined;
    if (value === null || (value === "" && (!schema || schema.safeParse(undefined).success))) return [];
    const isQuoted = typeof value === "string" && QUOTED_VALUE.test(value) && !schema?.safeParse(value).success;
    const meant = isQuoted ? (parseJson(value.replace(/^0+(?=\d)/, ""), parseExact) ?? value) : value;
    // An object is another tool's arguments, which are passed on.
    return [[key, isFields(meant) ? meant : rounded(meant)]];
  });
  const parsed = input.safeParse(Object.fromEntries(entries));
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => `${path.length > 0 ? `"${path.join(".")}": ` : ""}${message.slice(0, 300)}`);
  throw rejectedCall(
    "invalid_arguments",
    `Wrong arguments for ${name}. ${problems.join("; ")}. It takes: repo, ${Object.keys(input.shape).join(", ")}.`,
  );
}
