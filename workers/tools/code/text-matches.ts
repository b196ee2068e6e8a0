import { plural } from "../../../src/util/wording.js";
import type { ToolContext } from "../context.js";
import { quote } from "../paths.js";
import { type NameSearch, positionsOf, type SourceFile } from "./name-search.js";
import { listReferences } from "./reference-list.js";
import type { Found } from "./wording.js";

/**
 * The answer when no parsed definition has a name: it may be in a language without a grammar, or of a form that the
 * queries miss, even in a string. Undefined if no file has the word.
 */
export async function showTextMatches(
  context: ToolContext,
  { name, files, skipped }: NameSearch,
  bytesNeeded: number,
  note = "",
): Promise<Found | undefined> {
  const positionsIn = ({ path }: SourceFile, text: string) => positionsOf(name, text, { path });
  const list = await listReferences(context, name, files, positionsIn, bytesNeeded);
  if (list.lines === 0) return undefined;
  const summary = `No parsed definition is named ${quote(name)}, so these are text matches: ${plural(list.lines, "line")} in ${plural(list.files, "file")}. If none defines it, it is from a dependency or is generated.${skipped}`;
  return { body: [summary, note, list.text].filter(Boolean).join("\n"), best: "fuzzy" };
}
