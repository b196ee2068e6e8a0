// Finding the definitions that a call of code_symbols asks for.
import { statSync } from "node:fs";
import { join } from "node:path";
import type { SymbolKind } from "../../../src/builtins/code-answers.js";
import { Failure } from "../../../src/util/failure.js";
import type { Definition } from "../../symbols/definition.js";
import { EXTENSIONS, type Language, languageOf } from "../../symbols/languages.js";
import type { ToolContext } from "../context.js";
import { notServed, quote } from "../paths.js";
import { forEachYielding } from "./for-each-yielding.js";
import { noteLeftOut } from "./left-out.js";
import { findMatchingFiles } from "./matching-files.js";
import { namesWithLettersOf } from "./name-filter.js";
import { parseFile } from "./parse-source.js";
import type { Pattern } from "./pattern.js";
import { compareWithinRank, createRanker, gradeOf, memberOf, Rank } from "./ranking.js";
import { listServed, requireServed } from "./served-files.js";
import { type IndexedFile, symbolIndexOf } from "./symbol-index.js";
import { waitForIndex } from "./wait-for-index.js";
import { SkippedFiles } from "./wording.js";

type FileSymbols = Pick<IndexedFile, "path" | "outcome">;

export interface Filter {
  /** A file or folder, relative to the checkout. */
  scope: string;
  query?: string;
  kind?: SymbolKind;
}

export interface Hit {
  path: string;
  definition: Definition;
  rank: number;
}

export interface Lookup {
  files: FileSymbols[];
  /** The best first. */
  hits: Hit[];
  skipped: SkippedFiles;
  /** How many files are in other languages. */
  unparsed?: number;
}

export async function lookUp(context: ToolContext, filter: Filter): Promise<Lookup> {
  const { scope, query } = filter;
  const file = join(context.checkout, scope);
  if (!statSync(file).isDirectory()) {
    await requireServed(context, scope);
    const outcome = await parseFile(context.stateDir, requireLanguage(scope), file);
    return findHits([{ path: scope, outcome }], filter, new SkippedFiles());
  }
  const isWanted = (path: string) => isIn(scope, path);
  const index = symbolIndexOf(context);
  // Only a fuzzy match can be in a file that lacks the query's text, so an exact one need not wait for a build.
  if (query && !index.isBuilt) {
    const { files, skipped } = await findMatchingFiles(context, patternOf(query), isWanted);
    const likely = await findHits(
      await read(context, await index.refresh(files.map(({ path }) => path))),
      filter,
      skipped,
    );
    if (hasExact(likely.hits)) return likely;
  }
  const { paths: served, ignored, hasUnreadable } = await listServed(context);
  const paths = served.filter(isWanted).sort();
  if (scope !== "." && paths.length === 0) throw notServed(scope);
  const skipped = new SkippedFiles(hasUnreadable);
  const files = await read(context, await (scope === "." ? index.refreshAll(paths) : index.refresh(paths)));
  const found = await findHits(files, filter, skipped);
  const search = { pattern: query ? patternOf(query) : undefined, isWanted, ignored };
  await noteLeftOut(context, { ...search, isEmpty: found.hits.length === 0 }, skipped);
  const unoutlined = query ? [] : ignored.tracked.filter((path) => isWanted(path) && languageOf(path));
  for (const path of unoutlined) skipped.add("tracked but ignored", path);
  return { ...found, unparsed: paths.length - files.length };
}

export function requireLanguage(path: string): Language {
  const language = languageOf(path);
  if (language) return language;
  throw new Failure(`Symbols are known only in ${EXTENSIONS.join(" ")} files, not ${quote(path)}. Use code_search.`);
}

export function hasExact([best]: Hit[]): boolean {
  return best !== undefined && gradeOf(best.rank) === "exact";
}

export function isIn(scope: string, path: string): boolean {
  return scope === "." || `${path}/`.startsWith(`${scope}/`);
}

function patternOf(query: string): Pattern {
  return { text: memberOf(query), ignoreCase: true };
}

async function read(context: ToolContext, files: IndexedFile[]): Promise<FileSymbols[]> {
  await waitForIndex(context, files);
  // The entries are copied, since the index goes on growing while the answer is put together.
  return files.map(({ path, outcome }) => ({ path, outcome }));
}

async function findHits(files: FileSymbols[], { query, kind }: Filter, skipped: SkippedFiles): Promise<Lookup> {
  const candidatesIn = namesWithLettersOf(memberOf(query ?? ""));
  const rankOf = query ? createRanker(query) : () => Rank.exact;
  const hits: Hit[] = [];
  await forEachYielding(files, ({ path, outcome }) => {
    if (typeof outcome === "string") return skipped.add(outcome, path);
    for (const definition of outcome ? candidatesIn(outcome) : []) {
      const rank = kind && definition.kind !== kind ? undefined : rankOf(definition);
      if (rank !== undefined) hits.push({ path, definition, rank });
    }
  });
  // The sort is stable, so equals stay in the order of path and line.
  if (query) hits.sort((a, b) => a.rank - b.rank || compareWithinRank(a.definition, b.definition));
  return { files, hits, skipped };
}
