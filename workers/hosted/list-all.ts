import { ErrorCode } from "../../src/protocol/errors.js";
import { type Fields, isFields, type Reply } from "../../src/protocol/messages.js";
import { rounded } from "../../src/util/exact-json.js";
import { Failure } from "../../src/util/failure.js";

/** The master holds every list in memory, and no one server may exhaust that. */
const MAX_ITEMS = 10_000;
const MAX_LIST_LENGTH = 8 * 1024 * 1024;
const MAX_ITEM_DEPTH = 100;

export const LIST_METHODS = {
  tools: "tools/list",
  prompts: "prompts/list",
  resources: "resources/list",
  resourceTemplates: "resources/templates/list",
} as const;

export type ListKind = keyof typeof LIST_METHODS;

export interface WholeList {
  items: Fields[];
  /** How long the list may be taken to be up to date, if the server says. */
  ttlMs?: number;
  /** What was left out. */
  warnings: string[];
}

/** Every page of a list. A server that does not know the method has nothing to list. */
export async function listAll(
  request: (method: string, params: Fields) => Promise<Reply>,
  kind: ListKind,
): Promise<WholeList> {
  const method = LIST_METHODS[kind];
  const items: Fields[] = [];
  const warnings = new Set<string>();
  const cursors = new Set<unknown>();
  let length = 0;
  let cursor: unknown;
  let ttlMs: number | undefined;
  const finish = (warning?: string) => ({ items, ttlMs, warnings: [...(warning ? warnings.add(warning) : warnings)] });
  do {
    cursors.add(cursor);
    const { result, error } = await request(method, { cursor });
    if (error?.code === ErrorCode.methodNotFound) return finish();
    if (error) throw new Failure(`could not answer ${method}: ${error.message}`);
    const pageTtlMs = rounded(result.ttlMs);
    if (typeof pageTtlMs === "number") ttlMs = Math.min(ttlMs ?? pageTtlMs, pageTtlMs, Number.MAX_SAFE_INTEGER);
    const page = result[kind] ?? [];
    if (!Array.isArray(page)) return finish(`Left out a page of ${method} whose "${kind}" is no list`);
    for (const item of page) {
      if (!isFields(item) || !isShallow(item, MAX_ITEM_DEPTH)) {
        warnings.add(`Left out an entry of ${method} that is no object, or is nested too deeply`);
        continue;
      }
      length += JSON.stringify(item).length;
      if (items.length === MAX_ITEMS || length > MAX_LIST_LENGTH)
        return finish(`Kept only the first ${items.length} entries of ${method}; the limit is ${MAX_ITEMS}, or 8 MiB`);
      items.push(item);
    }
    cursor = result.nextCursor;
    if (!cursor) return finish();
  } while (!cursors.has(cursor) && cursors.size < MAX_ITEMS);
  return finish(`Stopped reading ${method}, since its pages never end`);
}

function isShallow(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((child) => isShallow(child, depth - 1));
}
