import type { ToolFilter } from "../../config/schema.js";

/** `names` are all the names of one tool. A rule that matches any of them applies, as does one of `alsoDeniedBy`. */
export function passesFilter({ allow, deny }: ToolFilter, names: string[], alsoDeniedBy: string[] = []): boolean {
  return (
    matchesAny(allow, names) && !matchesAny(deny, names) && !alsoDeniedBy.some((pattern) => deny.includes(pattern))
  );
}

/** In a pattern, `*` stands for any text. */
export function matchesAny(patterns: string[], names: string[]): boolean {
  return patterns.some((pattern) => names.some((name) => matches(pattern, name)));
}

function matches(pattern: string, name: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return name === pattern;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (const part of middle) {
    position = name.indexOf(part, position);
    if (position === -1) return false;
    position += part.length;
  }
  return name.length - last.length >= position && name.endsWith(last);
}
