import { bytesNeededFor, page } from "../../../src/builtins/paging.js";
import { Failure } from "../../../src/util/failure.js";
import { nearestWord } from "../../../src/util/spelling.js";
import { plural } from "../../../src/util/wording.js";
import { qualifiedName } from "../../symbols/definition.js";
import { languageOf } from "../../symbols/languages.js";
import type { Tool, ToolContext } from "../context.js";
import { checkedRange, describeRange, linesOf, numberLines, readTextFile, tooLarge } from "../file-lines.js";
import { quote, relativePath, resolveInside, shownPath } from "../paths.js";
import { MAX_SOURCE_BYTES } from "../source-file.js";
import { CommitFiles } from "./commit-files.js";
import { matchesInCommit } from "./commit-matches.js";
import { outermost, rangeWithComments } from "./definition-source.js";
import {
  definitionsIn,
  type FoundDefinition,
  type NameSearch,
  nameOf,
  patternFor,
  type SourceFile,
  searchName,
} from "./name-search.js";
import { parseBytes } from "./parse-source.js";
import { createRanker, Rank } from "./ranking.js";
import { requireServed } from "./served-files.js";
import { requireLanguage } from "./symbol-lookup.js";
import { describePending, examplesOf, readHeading, SkippedFiles } from "./wording.js";

const MAX_SUGGESTED_FILES = 20;

export const codeRead: Tool<"code_read"> = async (args, context) => {
  const { symbol, from_line, to_line, ref, cursor } = args;
  if (symbol && (from_line || to_line)) throw new Failure('Pass either "symbol" or a range of lines, not both.');
  const bytesNeeded = bytesNeededFor(cursor);
  const commit = ref ? await CommitFiles.at(context, ref) : undefined;
  const locate = commit ? relativePath : resolveInside;
  const path = args.path ? await locate(context, args.path) : await fileThatDefines(context, commit, symbol);
  const [top, bytes] = await Promise.all([readHeading(context), commit?.read(path) ?? readServed(context, path)]);
  const lines = linesOf(bytes);
  const where = commit ? `, ${commit.where}` : "";
  if (lines.length === 0) return page(top, `${shownPath(path)} is empty${where}.`, cursor);
  if (!symbol) {
    const range = checkedRange(lines, from_line, to_line);
    return page(top, `${describeRange(path, range, lines)}${where}\n${numberLines(lines, range, bytesNeeded)}`, cursor);
  }
  let body = "";
  for (const { definition } of await findInFile(context, path, bytes, symbol)) {
    const range = rangeWithComments(definition, lines);
    body += `${describeRange(path, range, lines)}${where}: ${definition.kind} ${qualifiedName(definition)}\n`;
    body += numberLines(lines, range, bytesNeeded - body.length);
  }
  return page(top, body, cursor);
};

async function readServed(context: ToolContext, path: string): Promise<Buffer> {
  await requireServed(context, path);
  return readTextFile(context.checkout, path, "code_read");
}

async function searchNameAt(context: ToolContext, commit: CommitFiles, name: string): Promise<NameSearch> {
  const files: SourceFile[] = [];
  const skipped = new SkippedFiles();
  const matches = matchesInCommit(context, commit, patternFor(name, { ignoreCase: true }), () => true, skipped);
  for await (const { path, bytes } of matches) {
    context.cancellation.throwIfCancelled();
    const language = languageOf(path);
    const parsed = language && (await parseBytes(context.stateDir, language, bytes));
    if (typeof parsed === "string") skipped.add(parsed, path);
    else files.push({ path, parsed });
  }
  return { name, files, skipped, pending: 0 };
}

async function fileThatDefines(
  context: ToolContext,
  commit: CommitFiles | undefined,
  symbol?: string,
): Promise<string> {
  if (!symbol) throw new Failure('Pass "path" to read a file, or "symbol" to read a definition.');
  const name = nameOf(symbol);
  const { files, pending, skipped } = await (commit
    ? searchNameAt(context, commit, name)
    : searchName(context, name, { ignoreCase: true }));
  if (pending > 0) throw new Failure(`${describePending(pending)} Or pass "path".`);
  const candidates = definitionsIn(files, (definition) => definition.name.toLowerCase() === name.toLowerCase());
  const found = bestMatches(symbol, candidates);
  const [first] = found;
  if (!first) {
    const paths = files.map(({ path }) => path);
    const advice =
      paths.length > 0
        ? `The name is in ${plural(paths.length, "file")}${examplesOf(paths)}; code_search shows the lines.`
        : "code_symbols finds similar names.";
    const where = commit?.where ?? `in ${context.checkout}`;
    throw new Failure(`Nothing that was parsed ${where} defines ${quote(symbol)}. ${advice}${skipped}`);
  }
  if (found.every(({ path }) => path === first.path)) return first.path;
  const choices = found
    .slice(0, MAX_SUGGESTED_FILES)
    .map(({ path, definition }) =>
      `${shownPath(path)}:${definition.line} ${definition.kind} ${qualifiedName(definition)}`.slice(0, 300),
    );
  throw new Failure(
    `${quote(symbol)} has ${found.length} definitions. Pass "path", or Class.method:\n${choices.join("\n")}`,
  );
}

/** Every definition of that name, since overloads share one. `bytes` is parsed so that the lines shown match. */
async function findInFile(
  context: ToolContext,
  path: string,
  bytes: Buffer,
  symbol: string,
): Promise<FoundDefinition[]> {
  const language = requireLanguage(path);
  if (bytes.length > MAX_SOURCE_BYTES) throw tooLarge(path, bytes.length, MAX_SOURCE_BYTES, '"symbol"');
  const parsed = await parseBytes(context.stateDir, language, bytes);
  if (typeof parsed === "string") throw new Failure(`${quote(path)} is ${parsed}. Ask for lines instead.`);
  const found = bestMatches(
    symbol,
    parsed.definitions.map((definition) => ({ path, definition })),
  );
  if (found.length > 0) return outermost(found);
  const nearest = nearestWord(symbol, parsed.definitions.map(({ name }) => name).slice(0, 1000));
  throw new Failure(
    `No parsed definition in ${quote(path)} is named ${quote(symbol)}.${nearest ? ` The nearest is ${quote(nearest)}.` : ""} code_symbols with this "path" lists them, and code_search finds other forms.`,
  );
}

/** Definitions that differ from `symbol` in case count only when none is the same. */
function bestMatches(symbol: string, candidates: FoundDefinition[]): FoundDefinition[] {
  const rankOf = createRanker(symbol);
  const withRank = (rank: number) => candidates.filter(({ definition }) => rankOf(definition) === rank);
  const exact = withRank(Rank.exact);
  return exact.length > 0 ? exact : withRank(Rank.exactButCase);
}
