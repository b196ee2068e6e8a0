// A client's rules for one server, and the tool filter that has the same effect here.
import type { WrittenFilter } from "../../config/entry/entry-limits.js";
import type { PlainEntry } from "../../config/entry/plain-entry.js";
import type { ToolFilter } from "../../config/file/schema.js";
import { plainName } from "../../master/catalog/names.js";
import type { Fields } from "../../protocol/messages.js";
import { commonPatterns, matchesAny } from "../../util/patterns.js";

/**
 * `ask` allows a tool once a person has said yes. `confirm` adds that question to whatever the other rules allow.
 * `conditional` depends on more than the tool's name, such as an argument or an agent.
 */
export type Effect = "allow" | "deny" | "ask" | "confirm" | "conditional";

/** Of the rules that allow, deny or ask for a tool, the last one decides. The others only ever add a limit. */
export interface Rule {
  /** A pattern for the server's own names of its tools. */
  tools: string;
  effect: Effect;
  /** The key that the rule stands under. */
  key: string;
}

/** A server as its client knows it. */
export interface RuledServer {
  name: string;
  entry: PlainEntry;
  /** The Claude Code plugin that brings it. */
  plugin?: string;
  /** It runs here already, so declining the client's own copy of it is no limit. */
  isHosted?: boolean;
}

/** Finds the rules for a server in one settings file. Spellings differ, so a copy is understood under any name. */
export type RuleReader = (settings: Fields, server: RuledServer) => Rule[];

/** A place besides its settings in which a client limits servers. It is read by `import` and `trust`, and not followed. */
export interface RuleSource {
  file: string;
  /** The projects that it is for. Absent if it holds everywhere. */
  folders?: string[];
  rules(server: string): Rule[];
}

export interface Limits {
  allow: string[];
  deny: string[];
  ask: string[];
  /** Why the client does not offer the server at all. */
  off?: string;
  /** The limits that cannot be carried over, each with the reason. */
  lost: string[];
}

export const NO_LIMITS: Limits = { allow: ["*"], deny: [], ask: [], lost: [] };

const WHY_LOST = {
  conditional: "depends on more than the tool's name",
  exception: "is an exception to a wider rule, which a filter cannot say",
};

export function limitsFrom(rules: Rule[], file: string): Limits {
  let allow = ["*"];
  let restrictions: Rule[] = [];
  let off: string | undefined;
  const lost: string[] = [];
  const describe = ({ tools, key }: Rule) =>
    `the rule for ${tools === "*" ? "all its tools" : tools} (${key} in ${file})`;
  for (const rule of rules.filter(({ effect }) => effect !== "confirm")) {
    const { tools, effect, key } = rule;
    if (effect !== "conditional")
      restrictions = restrictions.filter((earlier) => !matchesAny([tools], [earlier.tools]));
    if (effect === "allow" || effect === "ask") {
      if (restrictions.some((earlier) => earlier.effect !== effect && mayOverlap(earlier.tools, tools)))
        lost.push(`${describe(rule)} ${WHY_LOST.exception}`);
      if (!matchesAny(allow, [tools])) allow = tools === "*" ? ["*"] : [...allow, tools];
    }
    if (effect === "deny" && tools === "*") {
      allow = [];
      off = `${key} in ${file} turns it off`;
    } else if (effect !== "allow") restrictions.push(rule);
  }
  for (const rule of restrictions) {
    if (rule.effect === "conditional") lost.push(`${describe(rule)} ${WHY_LOST.conditional}`);
  }
  const ask = unique([...toolsWith("ask", restrictions), ...toolsWith("confirm", rules)]);
  if (allow.length === 0 && lost.length === 0) return { ...NO_LIMITS, ask, off };
  // A tool whose rule is lost is denied too, so that enabling the server does not let it run.
  const denied = restrictions.filter(({ tools, effect }) => effect !== "ask" && tools !== "*");
  return { allow, deny: unique(denied.map(({ tools }) => tools)), ask, lost };
}

/** What is left when all of the limits apply. */
export function strictest(all: Limits[]): Limits {
  return all.reduce(
    (a, b) => ({
      allow: commonPatterns(a.allow, b.allow),
      deny: unique([...a.deny, ...b.deny]),
      ask: unique([...a.ask, ...b.ask]),
      off: a.off ?? b.off,
      lost: unique([...a.lost, ...b.lost]),
    }),
    NO_LIMITS,
  );
}

export function limitsOfFilter({ allow = ["*"], deny = [], ask = [] }: WrittenFilter = {}): Limits {
  return { allow, deny, ask, lost: [] };
}

/** What one of our filters for listed names leaves of the server with this prefix. */
export function limitsOfListedNames({ allow, deny, ask = [] }: ToolFilter, prefix: string): Limits {
  const ownNames = (pattern: string) => restsOf(pattern, prefix && `${plainName(prefix)}__`).filter(Boolean);
  return limitsOfFilter({ allow: allow.flatMap(ownNames), deny: deny.flatMap(ownNames), ask: ask.flatMap(ownNames) });
}

/** Undefined for a filter that lets everything through. */
export function filterOf({ allow, deny, ask }: Limits): WrittenFilter | undefined {
  const filter = {
    ...(!allow.includes("*") && { allow }),
    ...(deny.length > 0 && { deny }),
    ...(ask.length > 0 && { ask }),
  };
  return Object.keys(filter).length > 0 ? filter : undefined;
}

/** Whether the first filter lets no tool through that the second holds back, and none run freely that it asks for. */
export function isAsStrict(first: Limits, second: Limits): boolean {
  const isHeldBack = (tools: string) =>
    matchesAny(first.deny, [tools]) || !first.allow.some((allowed) => mayOverlap(allowed, tools));
  return (
    first.allow.every((tools) => matchesAny(second.allow, [tools])) &&
    second.deny.every(isHeldBack) &&
    second.ask.every((tools) => isHeldBack(tools) || matchesAny(first.ask, [tools]))
  );
}

/** The rules that a pattern for a client's full tool names makes for the server whose names start with `prefix`. */
export function rulesFor(pattern: string, prefix: string, effect: Effect, key: string): Rule[] {
  const rests = unique(restsOf(pattern, prefix)).filter(Boolean);
  return (rests.includes("*") ? ["*"] : rests).map((tools) => ({ tools, effect, key }));
}

export function turnedOff(isOff: boolean, key: string): Rule[] {
  return isOff ? [{ tools: "*", effect: "deny", key }] : [];
}

export function textsIn(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === "string");
}

export function listIn(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function toolsWith(effect: Effect, rules: Rule[]): string[] {
  return rules.filter((rule) => rule.effect === effect).map(({ tools }) => tools);
}

/** The patterns for what may follow `prefix` in a name that matches `pattern`. */
function restsOf(pattern: string, prefix: string): string[] {
  if (prefix === "") return [pattern];
  if (!pattern.startsWith("*")) return pattern[0] === prefix[0] ? restsOf(pattern.slice(1), prefix.slice(1)) : [];
  const afterStar = pattern.replace(/^\*+/, "");
  return [pattern, ...[...prefix].flatMap((_, index) => restsOf(afterStar, prefix.slice(index)))];
}

function mayOverlap(a: string, b: string): boolean {
  if (!a.includes("*") || !b.includes("*")) return matchesAny([a], [b]) || matchesAny([b], [a]);
  const [startA = "", startB = ""] = [a, b].map((pattern) => pattern.slice(0, pattern.indexOf("*")));
  return startA.startsWith(startB) || startB.startsWith(startA);
}

const unique = (texts: string[]) => [...new Set(texts)];
