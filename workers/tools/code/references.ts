import { bytesNeededFor } from "../../../src/builtins/paging.js";
import { plural } from "../../../src/util/wording.js";
import type { Position } from "../../language-servers/query.js";
import { qualifiedName } from "../../symbols/definition.js";
import type { Tool, ToolContext } from "../context.js";
import { splitLines } from "../file-lines.js";
import { quote, shownPath } from "../paths.js";
import { readSource } from "../source-file.js";
import { findSymbol, type ServerAnswer } from "./ask-language-server.js";
import { forEachYielding } from "./for-each-yielding.js";
import {
  definitionsIn,
  type FoundDefinition,
  type NameSearch,
  offsetsOf,
  parseFiles,
  positionsOf,
  type SourceFile,
} from "./name-search.js";
import { listReferences, type ReferenceList } from "./reference-list.js";
import { describePending, type Found, NO_MATCHES, SkippedFiles } from "./wording.js";

const MAX_LISTED_DEFINITIONS = 5;
const MAX_LISTED_UNCOUNTED = 10;

export const codeReferences: Tool<"code_references"> = async (args, context) => {
  const bytesNeeded = bytesNeededFor(args.cursor);
  const { heading, search, definitions, answer } = await findSymbol(context, "references", args);
  const found =
    "whyNot" in answer
      ? await showByName(context, search, definitions, answer.whyNot, bytesNeeded)
      : await showExact(context, search, answer, bytesNeeded);
  return { heading, ...found };
};

async function showByName(
  context: ToolContext,
  { name, files, pending, skipped }: NameSearch,
  definitions: FoundDefinition[],
  whyNotExact: string,
  bytesNeeded: number,
): Promise<Found> {
  const positionsIn = (file: SourceFile, text: string) => positionsOf(name, text, file);
  const list = await listReferences(context, name, files, positionsIn, bytesNeeded);
  const method = `by name: every ${quote(name)} outside comments and strings counts.`;
  const isOnlyInText = list.lines === 0 && files.length > 0;
  const inText = isOnlyInText
    ? ` The name is in ${plural(files.length, "file")}, in a definition, comment or string.`
    : "";
  const caveat = `${inText}${skipped}`;
  const notes = [`${summarise(list, pending, method)}${caveat}`, whyNotExact, ...describeDefinitions(definitions)];
  return { ...foundIn(list, pending, notes), caveat };
}

async function showExact(
  context: ToolContext,
  { name }: NameSearch,
  { server, positions, unserved, unresolved }: ServerAnswer,
  bytesNeeded: number,
): Promise<Found> {
  const byPath = new Map<string, Position[]>(positions.map(({ path }) => [path, []]));
  for (const position of positions.toSorted((a, b) => a.line - b.line || a.column - b.column))
    byPath.get(position.path)?.push(position);
  const nameless = await keepWhereWritten(context, name, byPath);
  const skipped = new SkippedFiles();
  const { files, pending } = await parseFiles(context, [...byPath.keys()], skipped);
  const list = await listReferences(context, name, files, ({ path }) => byPath.get(path) ?? [], bytesNeeded);
  const definitions = definitionsIn(files, (definition) => definition.name === name).filter(({ path, definition }) =>
    byPath.get(path)?.some(({ line }) => line === definition.line),
  );
  const summary = `${summarise(list, pending, `exact, from the ${server} language server.`)}${skipped}`;
  const uncounted = [
    unserved.length > 0 && `Not shown: ${unserved.length} in files that are ignored or outside the checkout.`,
    describeUncounted(unresolved, `where the server did not resolve ${quote(name)}`),
    describeUncounted(
      nameless,
      `without ${quote(name)}, where the server sees an alias or a macro, or is behind an edit`,
    ),
  ].filter(Boolean);
  const caveat = `${skipped}${uncounted.map((note) => ` ${note}`).join("")}`;
  return { ...foundIn(list, pending, [summary, ...uncounted, ...describeDefinitions(definitions)]), caveat };
}

/** Leaves in `byPath` the places where the name stands now. Returns the others, but for those on a line that is left. */
async function keepWhereWritten({ checkout }: ToolContext, name: string, byPath: Map<string, Position[]>) {
  const dropped: Position[][] = [];
  await forEachYielding(byPath, ([path, positions]) => {
    const lines = splitLines(readSource(checkout, path) ?? "");
    // A place may start with the quote or the sigil before the name.
    const kept = positions.filter(({ line, column }) =>
      offsetsOf(name, lines[line - 1] ?? "", { path }).some((offset) => offset === column || offset === column + 1),
    );
    const keptLines = new Set(kept.map(({ line }) => line));
    byPath.set(path, kept);
    dropped.push(positions.filter(({ line }) => !keptLines.has(line)));
  });
  return dropped.flat();
}

function foundIn({ lines, text }: ReferenceList, pending: number, notes: (string | false)[]): Found {
  const body = [...notes, text].filter(Boolean).join("\n");
  return { body, best: lines > 0 ? "exact" : undefined, isIndexing: pending > 0 };
}

function describeUncounted(positions: Position[], why: string): string {
  if (positions.length === 0) return "";
  const places = [...new Set(positions.map(({ path, line }) => `${shownPath(path)}:${line}`))];
  const examples = places.slice(0, MAX_LISTED_UNCOUNTED).join(", ");
  const more = places.length > MAX_LISTED_UNCOUNTED ? ", and others that code_search finds" : "";
  return `Not counted: ${plural(places.length, "line")} ${why}: ${examples}${more}.`;
}

function summarise({ lines, files }: ReferenceList, pending: number, method: string): string {
  const found = `${plural(lines, "reference")} in ${plural(files, "file")}`;
  if (pending > 0) return `${found} so far, ${method} ${describePending(pending)}`;
  return lines > 0 ? `${found}, ${method}` : `${NO_MATCHES} The search was ${method}`;
}

function describeDefinitions(definitions: FoundDefinition[]): string[] {
  const lines = definitions
    .slice(0, MAX_LISTED_DEFINITIONS)
    .map(
      ({ path, definition }) =>
        `Defined at ${shownPath(path)}:${definition.line}: ${definition.kind} ${qualifiedName(definition)}`,
    );
  const unlisted = definitions.length - lines.length;
  return unlisted > 0 ? [...lines, `And ${plural(unlisted, "more definition")}, which code_symbols lists.`] : lines;
}
