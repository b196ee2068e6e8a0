import type { Rule } from "../rules/rule.js";

export const biome: Rule[] = [
  {
    firstLine: /^([^\s:]+)(?::(\d+):\d+)? ([\w/]+) (?: FIXABLE {2})?━/,
    prefilter: /━/,
    read(at, [, file, line, category]) {
      const block = at.until(/━$|^Checked \d+ files? |^The number of diagnostics/, 100);
      const [, verdict] = block;
      // Warnings and advice carry other marks.
      if (!verdict || !/^[×✖] /.test(verdict.body)) return undefined;
      const message = `${category}: ${verdict.body.slice(2)}`;
      return { kind: "lint", tool: "biome", file, line, error: verdict, message, block };
    },
  },
];
