// A checkout's env file, read as the project's own dotenv loader would read it. It never runs anything.
import dotenv from "dotenv";
import { expand } from "dotenv-expand";
import { Failure } from "../../util/failure.js";
import { readTextFile } from "../../util/text-file.js";
import { NUL_HINT } from "../source.js";

const QUOTED = /(?<single>'(?:\\'|[^'])*')|"(?:\\"|[^"])*"|`(?:\\`|[^`])*`/.source;
const VALUE = `(?:=|: )[ \\t]*(?:(?:${QUOTED})[ \\t]*|(?<bare>[^\\s'"\`#“”‘’][^#\\n]*))?`;
const LINE = new RegExp(
  `[^\\S\\n]*(?:(?:export[ \\t]+)?(?<name>[\\w.-]+)[ \\t]*(?<value>${VALUE})?)?(?<comment>#.*)?(?:\\n|$)`,
  "y",
);
/** A `$` that starts no reference. */
const PLAIN_DOLLAR = /(?<!\\)\$(?![{A-Za-z_])/g;
const REQUIRED_REFERENCE = /(?<!\\)\$(?:\{(\w+)\}|([A-Za-z_]\w*))/g;
const SHELL_ONLY_REFERENCE = /(?<!\\)\$\{(?!\w+(\}|:?[-+]))/;

/** Undefined if there is no such file. Its values can refer to `known` variables, and to its own earlier ones. */
export function readEnvFile(file: string, known: Record<string, string>): Record<string, string> | undefined {
  const text = readTextFile(file)?.text.replace(/\r\n?/g, "\n");
  if (text === undefined) return undefined;
  const values: Record<string, string> = {};
  // The line itself is never quoted: it may be a secret.
  const failure = (offset: number, problem: string) =>
    new Failure(`${file}:${text.slice(0, offset).split("\n").length}: ${problem}`);
  if (text.includes("\0")) throw failure(text.indexOf("\0"), NUL_HINT);
  for (let offset = 0; offset < text.length; offset = LINE.lastIndex) {
    LINE.lastIndex = offset;
    const line = LINE.exec(text);
    if (!line?.groups) throw failure(offset, "expected NAME=value, with straight quotes that are closed.");
    const { name, value, single, bare, comment } = line.groups;
    if (name === undefined || value === undefined) continue;
    if (comment && bare && !/\s$/.test(bare))
      throw failure(offset, `programs disagree on whether the "#" in ${name} starts a comment. Quote the value.`);
    const written = dotenv.parse(line[0])[name] ?? "";
    const variables = { ...known, ...values };
    const problem = single ? undefined : referenceProblem(written, variables);
    if (problem) throw failure(offset, `${name} ${problem} If the "$" is part of the value, use single quotes.`);
    values[name] = single ? written : expanded(written, variables);
  }
  return values;
}

/** An unset variable would silently become empty, which cuts a password that holds a `$`. */
function referenceProblem(written: string, variables: Record<string, string>): string | undefined {
  if (SHELL_ONLY_REFERENCE.test(written)) return 'has a "${...}" that only a shell can expand.';
  const names = [...written.matchAll(REQUIRED_REFERENCE)].map(([, braced, bare = ""]) => braced ?? bare);
  return names.every((name) => Object.hasOwn(variables, name))
    ? undefined
    : "refers to a variable that is not set. Set it above, or write ${NAME:-} if it may be empty.";
}

/** dotenv-expand expands what it has inserted again, and takes `$&` for a pattern, so such a `$` is masked as NUL. */
function expanded(written: string, variables: Record<string, string>): string {
  const processEnv = Object.fromEntries(
    Object.entries(variables).map(([name, value]) => [name, value.replaceAll("$", "\0")]),
  );
  const { parsed } = expand({ parsed: { "": written.replace(PLAIN_DOLLAR, "\0") }, processEnv });
  return parsed?.[""]?.replaceAll("\0", "$") ?? "";
}
