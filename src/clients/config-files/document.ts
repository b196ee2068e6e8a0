import { createRequire } from "node:module";
import jsonc from "jsonc-parser";
import type * as Yaml from "yaml";
import { removeJsonKey, setJsonKey } from "../../config/file/json-edit.js";
import { JsonSource } from "../../config/source.js";
import { type Fields, fieldsOf, isFields, parseJson } from "../../protocol/messages.js";
import { messageOf, UsageFailure } from "../../util/failure.js";
import { readTextFile, type TextFile } from "../../util/text-file.js";
import { parseToml, removeTomlKey, setTomlKey } from "./toml-edit.js";

/** The limit is high because Claude Code keeps its history in the same file as its servers. */
const MAX_FILE_MEBIBYTES = 128;

/** How to read and edit a client's file. Each method throws a `UsageFailure` for text that it cannot parse. */
interface Syntax {
  parse(file: string, text: string): Fields;
  set(file: string, text: string, path: string[], value: unknown): string;
  remove(file: string, text: string, path: string[]): string;
}

const TOML: Syntax = { parse: parseToml, set: setTomlKey, remove: removeTomlKey };

const JSONC: Syntax = {
  parse(file, text) {
    // A client's large files are plain JSON, which `JSON.parse` reads many times faster than the JSONC parser.
    const plain = parseJson(text);
    return isFields(plain) ? plain : new JsonSource(file, withRootObject(text)).value;
  },
  set: (file, text, path, value) => setJsonKey(file, withRootObject(text), path, value),
  remove: removeJsonKey,
};

export function syntaxOf(file: string): Syntax {
  // A suffix may follow the extension, so that a copy such as config.toml.bak is read as TOML too.
  return /\.toml([.~-][^/]*)?$/i.test(file) ? TOML : JSONC;
}

/** Returns undefined when the file does not exist. */
export function readClientFile(file: string): TextFile | undefined {
  return readTextFile(file, MAX_FILE_MEBIBYTES);
}

/** Also reads what repomux never edits: YAML, and the YAML at the top of a Markdown file. */
export function parseClientFile(file: string): Fields | undefined {
  const text = readClientFile(file)?.text;
  if (text === undefined) return undefined;
  if (file.endsWith(".md")) return parseYaml(file, /^---\r?\n.*?(?=^---)/ms.exec(text)?.[0] ?? "");
  return isYaml(file) ? parseYaml(file, text) : syntaxOf(file).parse(file, text);
}

export function isYaml(file: string): boolean {
  return /\.ya?ml([.~-][^/]*)?$/i.test(file);
}

function parseYaml(file: string, text: string): Fields {
  // Loaded on first use, since it is slow to load and few clients use YAML.
  const { parseDocument }: typeof Yaml = createRequire(import.meta.url)("yaml");
  const document = parseDocument(text, { merge: true, logLevel: "silent" });
  const [error] = document.errors;
  // The parser's own message quotes the line, which may hold a secret.
  if (error) throw new UsageFailure(`${file}:${error.linePos?.[0].line ?? 1}: this is not valid YAML (${error.code}).`);
  try {
    return fieldsOf(document.toJS());
  } catch (problem) {
    throw new UsageFailure(`${file} is not valid YAML: ${messageOf(problem)}.`);
  }
}

/** Adds `{}` to a settings file that is empty or has only comments, as editors leave them. */
function withRootObject(text: string): string {
  const scanner = jsonc.createScanner(text, true);
  scanner.scan();
  if (scanner.getTokenOffset() < text.length) return text;
  return text.trim() ? `${text.trimEnd()}\n{}\n` : "{}\n";
}
