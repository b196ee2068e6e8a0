/** In a pattern, `*` stands for any text. */
export function matchesAny(patterns: string[], names: string[]): boolean {
  return patterns.some((pattern) => names.some((name) => matches(pattern, name)));
}

/** The patterns of each list that the other covers, which match nothing that either leaves out. */
export function commonPatterns(a: string[], b: string[]): string[] {
  const within = (patterns: string[], wider: string[]) => patterns.filter((pattern) => matchesAny(wider, [pattern]));
  return [...new Set([...within(a, b), ...within(b, a)])];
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
