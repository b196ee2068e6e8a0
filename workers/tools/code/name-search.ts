// Finding a symbol by its name: ripgrep picks the files that hold the name, and the index says what they define.
import { Failure } from "../../../src/util/failure.js";
import type { Definition, ParsedFile } from "../../symbols/definition.js";
import { languageOf } from "../../symbols/languages.js";
import { outsideText } from "../../symbols/text-ranges.js";
import type { ToolContext } from "../context.js";
import { sortByRole } from "./file-roles.js";
import { findMatchingFiles } from "./matching-files.js";
import type { Pattern } from "./pattern.js";
import { createRanker, memberOf, Rank } from "./ranking.js";
import { symbolIndexOf } from "./symbol-index.js";
import { waitForIndex } from "./wait-for-index.js";
import type { SkippedFiles } from "./wording.js";

export interface SourceFile {
  path: string;
  /** Absent for a language that has no grammar here. */
  parsed?: ParsedFile;
}

export interface FoundDefinition {
  path: string;
  definition: Definition;
}

export interface NameSearch {
  /** The symbol without its container: `save` for `Cart.save`. */
  name: string;
  /** The files that hold the name: code, then tests, then the rest. */
  files: SourceFile[];
  /** How many more files hold it, but were not parsed in time. */
  pending: number;
  skipped: SkippedFiles;
}

export function nameOf(symbol: string): string {
  const name = memberOf(symbol);
  if (!/[\p{L}_$]/u.test(name) || /\p{Cc}/u.test(name))
    throw new Failure('"symbol" must be a name, such as save or Cart.save. code_search finds other text.');
  return name;
}

export function patternFor(name: string, { ignoreCase = false } = {}): Pattern {
  // Ripgrep's idea of a word does not fit names such as $el or save!, which `offsetsOf` narrows down instead.
  return { text: name, isWord: /^\w+$/.test(name), ignoreCase };
}

export async function searchName(
  context: ToolContext,
  name: string,
  options?: { ignoreCase: boolean },
): Promise<NameSearch> {
  const { files, skipped } = await findMatchingFiles(context, patternFor(name, options));
  const paths = files.map(({ path }) => path);
  return { name, skipped, ...(await parseFiles(context, paths, skipped)) };
}

/** Parses those of the files that the index lacks, for as long as the call can wait. */
export async function parseFiles(
  context: ToolContext,
  paths: string[],
  skipped: SkippedFiles,
): Promise<Pick<NameSearch, "files" | "pending">> {
  const indexed = await symbolIndexOf(context).refresh(paths);
  await waitForIndex(context, indexed);
  const outcomes = new Map(indexed.map(({ path, outcome }) => [path, outcome]));
  const files: SourceFile[] = [];
  let pending = 0;
  for (const path of sortByRole(paths)) {
    const outcome = outcomes.get(path);
    if (typeof outcome === "string") skipped.add(outcome, path);
    else if (outcome || !outcomes.has(path)) files.push({ path, parsed: outcome });
    else pending++;
  }
  return { files, pending };
}

export function definitionsIn(files: SourceFile[], isWanted: (definition: Definition) => boolean): FoundDefinition[] {
  return files.flatMap(
    ({ path, parsed }) => parsed?.definitions.filter(isWanted).map((definition) => ({ path, definition })) ?? [],
  );
}

/**
 * The definitions that `symbol` names. If its container defines no such member, they are all those of the bare name,
 * since the container may be a module, a variable or a subclass.
 */
export function definitionsNamed(symbol: string, { name, files }: NameSearch): FoundDefinition[] {
  const rankOf = createRanker(symbol);
  const all = definitionsIn(files, (definition) => definition.name === name);
  const qualified = all.filter(({ definition }) => rankOf(definition) === Rank.exact);
  return qualified.length > 0 ? qualified : all;
}

/** Where `name` stands in `text` as a whole word. In a parsed file, comments and strings are left out. */
export function offsetsOf(name: string, text: string, { path, parsed }: SourceFile): number[] {
  const wordCharacter = languageOf(path)?.hasDollarInNames ? /[\p{L}\p{N}_$]/u : /[\p{L}\p{N}_]/u;
  const isWordCharacter = (character: string) => wordCharacter.test(character);
  const offsets: number[] = [];
  for (let offset = text.indexOf(name); offset !== -1; offset = text.indexOf(name, offset + name.length)) {
    const end = offset + name.length;
    const continuesBefore = isWordCharacter(name.charAt(0)) && isWordCharacter(text.charAt(offset - 1));
    const continuesAfter = isWordCharacter(name.slice(-1)) && isWordCharacter(text.charAt(end));
    if (!continuesBefore && !continuesAfter) offsets.push(offset);
  }
  return parsed ? outsideText(parsed.textRanges, offsets) : offsets;
}

/** The same places, as lines and columns. Lines count from 1, and columns from 0. */
export function positionsOf(name: string, text: string, file: SourceFile): { line: number; column: number }[] {
  let line = 1;
  let lineStart = 0;
  let lineEnd = text.indexOf("\n");
  return offsetsOf(name, text, file).map((offset) => {
    while (lineEnd !== -1 && lineEnd < offset) {
      line++;
      lineStart = lineEnd + 1;
      lineEnd = text.indexOf("\n", lineStart);
    }
    return { line, column: offset - lineStart };
  });
}
