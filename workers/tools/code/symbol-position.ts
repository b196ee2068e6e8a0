// Which symbol a call means, as a position in a file.
import { Failure } from "../../../src/util/failure.js";
import type { Position } from "../../language-servers/query.js";
import { qualifiedName } from "../../symbols/definition.js";
import type { ToolContext } from "../context.js";
import { quote, resolveInside } from "../paths.js";
import { readSource } from "../source-file.js";
import {
  definitionsNamed,
  type FoundDefinition,
  type NameSearch,
  positionsOf,
  type SourceFile,
} from "./name-search.js";
import { normalizeSymbol } from "./ranking.js";
import { requireServed } from "./served-files.js";

export interface SymbolArguments {
  symbol: string;
  path?: string;
  line?: number;
}

const MAX_SUGGESTED_LINES = 5;

/** The position that `path` and `line` give. In a search of all repositories they fit only one, and others ignore them. */
export async function givenPosition(
  context: ToolContext,
  { symbol, path: given, line }: SymbolArguments,
  search: NameSearch,
): Promise<Position | undefined> {
  if (line && !given) throw new Failure('"line" needs the "path" of its file.');
  if (!given) return undefined;
  try {
    const path = await resolveInside(context, given);
    if (!search.files.some((file) => file.path === path)) await requireServed(context, path);
    return positionIn(context, path, line, symbol, search);
  } catch (error) {
    if (context.isAllRepos && error instanceof Failure) return undefined;
    throw error;
  }
}

/** The position of the one symbol that these definitions are of. Overloads are one symbol, as are a class and its constructors. */
export function positionOfOnly(
  context: ToolContext,
  definitions: FoundDefinition[],
  search: NameSearch,
): Position | undefined {
  const [first] = definitions;
  if (!first) return undefined;
  const name = qualifiedName(first.definition);
  const isOfFirst = ({ path, definition }: FoundDefinition) =>
    path === first.path && [qualifiedName(definition), definition.container].includes(name);
  if (!definitions.every(isOfFirst)) return undefined;
  const { positions } = positionsIn(context, fileAt(first.path, search), search.name);
  return positions.find(({ line }) => line === first.definition.line);
}

function positionIn(
  context: ToolContext,
  path: string,
  wantedLine: number | undefined,
  symbol: string,
  search: NameSearch,
): Position {
  const { name } = search;
  const file = fileAt(path, search);
  const { positions, text } = positionsIn(context, file, name);
  const [first] = positions;
  if (!first) throw new Failure(`${quote(name)} does not occur in the code of ${quote(path)}. Case matters.`);

  const line = wantedLine ?? definitionsNamed(symbol, { ...search, files: [file] })[0]?.definition.line ?? first.line;
  const onLine = positions.filter((position) => position.line === line);
  // In `user.save(); cart.save()`, the symbol `cart.save` means the second call.
  const lineText = text.split("\n", line).at(-1)?.toLowerCase() ?? "";
  const written = normalizeSymbol(symbol).toLowerCase();
  const best = onLine.find(({ column }) => lineText.slice(0, column + name.length).endsWith(written)) ?? onLine[0];
  if (best) return best;

  const byDistance = [...new Set(positions.map((position) => position.line))].sort(
    (a, b) => Math.abs(a - line) - Math.abs(b - line),
  );
  const nearest = byDistance.slice(0, MAX_SUGGESTED_LINES).join(", ");
  throw new Failure(
    `${quote(name)} is not in the code on line ${line} of ${quote(path)}. Nearest lines with it: ${nearest}.`,
  );
}

function fileAt(path: string, { files }: NameSearch): SourceFile {
  return files.find((file) => file.path === path) ?? { path };
}

/** Every place in a file's code that has the name, and the file's text. */
export function positionsIn({ checkout }: ToolContext, file: SourceFile, name: string) {
  const { path } = file;
  const text = readSource(checkout, path) ?? "";
  return { text, positions: positionsOf(name, text, file).map((position) => ({ path, ...position })) };
}
