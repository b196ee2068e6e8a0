import { resolve } from "node:path";
import { bytesNeededFor } from "../../../src/builtins/paging.js";
import { clip, plural } from "../../../src/util/wording.js";
import type { Position } from "../../language-servers/query.js";
import { type Definition, qualifiedName } from "../../symbols/definition.js";
import { languageOf } from "../../symbols/languages.js";
import type { Tool, ToolContext } from "../context.js";
import { describeRange, numberLines, splitLines } from "../file-lines.js";
import { quote, shownPath } from "../paths.js";
import { readSource } from "../source-file.js";
import { findSymbol, type ServerAnswer } from "./ask-language-server.js";
import { outermost, rangeWithComments } from "./definition-source.js";
import { roleOf } from "./file-roles.js";
import { packageFileAt } from "./installed-packages.js";
import { type FoundDefinition, type NameSearch, offsetsOf } from "./name-search.js";
import { parseFile } from "./parse-source.js";
import { showTextMatches } from "./text-matches.js";
import { describePending, examplesOf, type Found, NO_MATCHES } from "./wording.js";

/** How many lines of a definition are shown, from its name on. That takes in a docstring. */
const MAX_LINES_OF_ONLY = 40;
const MAX_LINES_OF_SEVERAL = 8;
const MAX_HOVER_LENGTH = 2500;

export const codeDefinition: Tool<"code_definition"> = async (args, context) => {
  const bytesNeeded = bytesNeededFor(args.cursor);
  const { heading, search, position, definitions, answer } = await findSymbol(context, "definition", args);
  const isInCallersFile = ({ path }: FoundDefinition) => Number(path === position?.path);
  const likeliestFirst = outermost(definitions).sort((a, b) => isInCallersFile(b) - isInCallersFile(a));
  if ("whyNot" in answer) {
    const found =
      definitions.length > 0 || search.pending > 0
        ? showByName(context, search, likeliestFirst, answer.whyNot, bytesNeeded)
        : ((await showTextMatches(context, search, bytesNeeded, answer.whyNot)) ?? showNone(search));
    return { heading, ...found };
  }
  const { body, isExact } = await showFromServer(context, search.name, answer);
  const byName = !isExact && definitions.length > 0 && showByName(context, search, likeliestFirst, "", bytesNeeded);
  return { heading, body: byName ? `${byName.body}\n${body}` : body, best: "exact" };
};

function showByName(
  context: ToolContext,
  { files, pending, skipped }: NameSearch,
  definitions: FoundDefinition[],
  whyNotExact: string,
  bytesNeeded: number,
): Found {
  const count = plural(definitions.length, "definition");
  const summary = pending > 0 ? `${count} so far, by name. ${describePending(pending)}` : `${count}, by name.`;
  const parts = [`${summary}${skipped}`, whyNotExact].filter(Boolean);
  let length = 0;
  for (const { path, definition } of definitions) {
    if (length >= bytesNeeded) break;
    parts.push(showSource(context, { path, line: definition.line }, definition, linesForEach(definitions.length)));
    length += parts.at(-1)?.length ?? 0;
  }
  const unparsed = files.map(({ path }) => path).filter((path) => roleOf(path) === "other");
  if (unparsed.length > 0)
    parts.push(`Not parsed, but with that name: ${plural(unparsed.length, "file")}${examplesOf(unparsed)}.`);
  return { body: parts.join("\n"), best: definitions.length > 0 ? "exact" : undefined, isIndexing: pending > 0 };
}

function showNone({ name, skipped }: NameSearch): Found {
  const body = `${NO_MATCHES} No file that was searched has the word ${quote(name)}. code_symbols finds similar names.${skipped}`;
  return { body, caveat: `${skipped}` };
}

async function showFromServer(context: ToolContext, name: string, answer: ServerAnswer) {
  const { server, positions, unserved, hover } = answer;
  const packageFiles = await Promise.all(unserved.map(({ path }) => packageFileAt(context, path)));
  const inPackages = unserved.flatMap(({ line }, index) => {
    const path = packageFiles[index];
    return path ? { path, line } : [];
  });
  const places = [...positions, ...inPackages];
  const isExact = (places.length > 0 ? places : unserved).every((place) => hasName(context, place, name));
  const source = isExact
    ? `, exact, from the ${server} language server.`
    : ` from the ${server} language server, where ${quote(name)} is not written: it is an alias or a module, or the server is behind an edit.`;
  // The type and doc comment are left out too, since they quote the file.
  if (places.length === 0) {
    const why =
      "It is in a file that is ignored or outside the checkout, and in no installed package, so it is not shown.";
    return { body: `1 definition${source} ${why}`, isExact };
  }
  const sources = await Promise.all(
    places.map(async (place, index) => {
      const definition = await definitionAt(context, place);
      // code_read does not serve a package, so nothing of its definition is left for that.
      return showSource(context, place, definition, index < positions.length ? linesForEach(places.length) : Infinity);
    }),
  );
  const distinct = [...new Set(sources)];
  const count = `${plural(distinct.length, "definition")}${positions.length === 0 ? " in an installed package" : ""}`;
  return {
    body: [`${count}${source}`, clip(hover, MAX_HOVER_LENGTH), ...distinct].filter(Boolean).join("\n"),
    isExact,
  };
}

type Place = Pick<Position, "path" | "line">;

function hasName({ checkout }: ToolContext, { path, line }: Place, name: string): boolean {
  return offsetsOf(name, splitLines(readSource(checkout, path) ?? "")[line - 1] ?? "", { path }).length > 0;
}

async function definitionAt({ checkout, stateDir }: ToolContext, { path, line }: Place) {
  const language = languageOf(path);
  const parsed = language && (await parseFile(stateDir, language, resolve(checkout, path)));
  return typeof parsed === "object" ? parsed.definitions.findLast((found) => found.line === line) : undefined;
}

function linesForEach(definitions: number): number {
  return definitions === 1 ? MAX_LINES_OF_ONLY : MAX_LINES_OF_SEVERAL;
}

/** Without a `definition`, as for a local variable, which the index does not hold, only `line` is shown. */
function showSource(
  { checkout }: ToolContext,
  { path, line }: Place,
  definition: Definition | undefined,
  maxLines: number,
): string {
  const lines = splitLines(readSource(checkout, path) ?? "");
  if (line > lines.length) return `${shownPath(path)}:${line}, which is past the file's last line`;
  const range = rangeWithComments(definition ?? { firstLine: line, lastLine: line }, lines);
  const last = Math.min(range.last, line - 1 + maxLines);
  const label = definition ? `: ${definition.kind} ${qualifiedName(definition)}` : "";
  const rest = last < range.last ? `[code_read gives the other ${plural(range.last - last, "line")}.]` : "";
  return `${describeRange(path, range, lines)}${label}\n${numberLines(lines, { first: range.first, last })}${rest}`.trimEnd();
}
