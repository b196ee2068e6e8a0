// The filters on a hosted server as one list of exact names, which is all that a client's entry takes.
import { BUILTIN_TOOLS } from "../builtins/tools.js";
import type { WrittenFilter } from "../config/entry/entry-limits.js";
import type { ToolFilter } from "../config/file/schema.js";
import { plainName } from "../master/catalog/names.js";
import { matchesAny } from "../util/patterns.js";
import { filterOf, limitsOfFilter, limitsOfListedNames, rulesFor, strictest } from "./limits/rules.js";

interface FilteredServer {
  name: string;
  prefix: string;
  /** By its own names for its tools. */
  own?: WrittenFilter;
  /** The filters for listed names that it is under. */
  outer: ToolFilter[];
  /** Its tools, if it has ever run here. */
  tools?: string[];
}

/**
 * Gives the filter, if there is one, or why the server cannot be exported with it. An entry cannot ask for approval, so
 * the filter denies the tools that need it, which are `asked`.
 */
export function exportedFilter(server: FilteredServer): { filter?: WrittenFilter; asked?: string[]; whyNot?: string } {
  const { name, prefix, own, outer, tools } = server;
  const listed = plainName(prefix && `${prefix}__`);
  const ownNames = (pattern: string) => {
    if (!pattern.startsWith("mcp__"))
      return [listed && pattern.startsWith(listed) ? pattern.slice(listed.length) : pattern];
    if (pattern === `mcp__${plainName(name)}`) return ["*"];
    const starts = [`mcp__${plainName(name)}__`, `mcp__${listed}`, `mcp__repomux__${listed}`];
    return starts.flatMap((start) => rulesFor(pattern, start, "deny", "").map((rule) => rule.tools));
  };
  // As in the gateway, a `deny` or `ask` pattern that is not for listed names applies to the tools' other names.
  const isStray = (pattern: string) =>
    pattern.startsWith("mcp__") || !(pattern.includes("__") || matchesAny([pattern], Object.keys(BUILTIN_TOOLS)));
  const ofEntry = limitsOfFilter(own);
  const byOwnNames = (list: "deny" | "ask") =>
    [...ofEntry[list], ...outer.flatMap((filter) => filter[list]?.filter(isStray) ?? [])].flatMap(ownNames);
  const { allow, deny, ask } = strictest([
    limitsOfFilter({ allow: ofEntry.allow.flatMap(ownNames), deny: byOwnNames("deny"), ask: byOwnNames("ask") }),
    ...outer.map((filter) => limitsOfListedNames(filter, prefix)),
  ]);
  if (allow.length === 0 || deny.includes("*")) return { whyNot: "all its tools are off" };
  if (ask.includes("*")) return { whyNot: "all its tools need approval, which no client's entry can say" };

  const limits = limitsOfFilter({ allow, deny: [...deny, ...ask] });
  const written = filterOf(limits) ?? {};
  const pattern = [...(written.allow ?? []), ...limits.deny].find((one) => one.includes("*"));
  if (pattern && !tools)
    return { whyNot: `the tools that "${pattern}" stands for are not known. Run "repomux server restart" on it first` };
  const exact = (patterns: string[]) => [
    ...new Set([
      ...patterns.filter((one) => !one.includes("*")),
      ...(tools ?? []).filter((tool) => matchesAny(patterns, [tool, plainName(tool)])),
    ]),
  ];
  return {
    filter: filterOf({ ...limits, allow: written.allow ? exact(written.allow) : ["*"], deny: exact(limits.deny) }),
    asked: exact(ask),
  };
}
