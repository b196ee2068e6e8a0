import type { Rule } from "../rules/rule.js";

export const shellcheck: Rule[] = [
  {
    firstLine: /^In (\S+) line (\d+):$/,
    read(at, [, file, line]) {
      const block = at.until(/^$|^In \S+ line \d+:$/, 12);
      const verdict = block.find(({ body }) => /^\^[-^]* SC\d+/.test(body));
      if (!verdict) return undefined;
      const message = verdict.body.replace(/^\S+ /, "");
      const isWarning = /^SC\d+ \((?:warning|info|style)\)/.test(message);
      return { kind: "lint", tool: "shellcheck", file, line, error: verdict, message, isWarning, block };
    },
  },
];
