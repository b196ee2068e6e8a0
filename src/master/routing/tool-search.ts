// find_tools, use_tool and use_read_only_tool. They see only the caller's own listing, so every filter applies.

import { MAX_ANSWER_BYTES } from "../../builtins/limits.js";
import { SEARCH_TOOLS, type SearchToolArguments } from "../../builtins/tool-search.js";
import { RpcFailure, rejectedCall } from "../../protocol/errors.js";
import { type Fields, fieldsOf } from "../../protocol/messages.js";
import { stringifyExact } from "../../util/exact-json.js";
import { clip, plural } from "../../util/wording.js";
import { type Entry, type Item, isReadOnly } from "../catalog/items.js";
import type { Call, Route } from "./call.js";
import type { EntryLookup } from "./entry-lookup.js";
import type { NamedCallParts } from "./parts.js";

export interface MasterToolParts extends NamedCallParts {
  lookup: EntryLookup;
  routeEntry(entry: Entry, args: Fields, call: Call): Promise<Route>;
}

const DEFAULT_LIMIT = 5;
const MAX_SUMMARY_LENGTH = 150;

export async function findTools(
  { query, limit = DEFAULT_LIMIT }: SearchToolArguments<"find_tools">,
  { context }: Call,
  { catalog, viewers }: MasterToolParts,
): Promise<string> {
  const listing = catalog.listing("tools", await viewers.prepareList(context));
  const found = (await listing.searchIndex()).search(query, limit);
  return found.length > 0
    ? describeTools(found)
    : `None of the ${plural(listing.searchable.length, "tool")} matches. Try other words for the task.`;
}

/** The route is the inner tool's own, so every step sees that tool. */
export async function useTool(
  { name, arguments: args = {} }: SearchToolArguments<"use_tool">,
  call: Call,
  { lookup, routeEntry }: MasterToolParts,
  { mustBeReadOnly = false } = {},
): Promise<Route> {
  if (Object.hasOwn(SEARCH_TOOLS, name)) throw rejectedCall("invalid_arguments", `Call ${name} directly.`);
  const entry = await lookup.find("tools", name, args, call).catch(asToolError);
  const { first, providers, routeArgument } = entry;
  const canWrite = ({ definition }: Item) => !isReadOnly(definition);
  if (mustBeReadOnly && (canWrite(first) || providers.entriesWhere(canWrite).length > 0))
    throw rejectedCall("tool_unavailable", `"${name}" is not marked read-only. Call it with use_tool.`);
  // Agents are told to pass "repo" to tools, and some pass it beside the inner tool's arguments.
  const { repo } = fieldsOf(call.params.arguments);
  const routed = routeArgument && repo !== undefined ? { [routeArgument]: repo, ...args } : args;
  return routeEntry(entry, routed, { ...call, params: { ...call.params, name, arguments: routed } });
}

/** Here the unknown name is an argument that the model chose, so the model must get to read the error. */
function asToolError(error: unknown): never {
  throw error instanceof RpcFailure ? rejectedCall(error.tag.code, `${error.message} Search with find_tools.`) : error;
}

/** A cut schema would be useless, so the matches that do not fit the answer are only named. The best always fits. */
function describeTools(tools: Fields[]): string {
  const sections = tools.map(summaryOf);
  let bytes = Buffer.byteLength(sections.join("\n\n"));
  for (const [index, tool] of tools.entries()) {
    const whole = `${headingOf(tool)}\n${tool.description ?? ""}\nInput schema: ${stringifyExact(tool.inputSchema)}`;
    const growth = Buffer.byteLength(whole) - Buffer.byteLength(sections[index] ?? "");
    if (index > 0 && bytes + growth > MAX_ANSWER_BYTES) continue;
    sections[index] = whole;
    bytes += growth;
  }
  return sections.join("\n\n");
}

function summaryOf(tool: Fields): string {
  const description = clip(String(tool.description ?? "").replace(/\s+/g, " "), MAX_SUMMARY_LENGTH);
  return `${headingOf(tool)}\n${description}\n(For its input schema, search for its name.)`;
}

function headingOf(tool: Fields): string {
  return `${tool.name}${isReadOnly(tool) ? " (read-only)" : ""}`;
}
