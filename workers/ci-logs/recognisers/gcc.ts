import type { Rule } from "../rules/rule.js";

/** gcc and clang print the same form, so the log rarely tells which one ran. */
export const gcc: Rule[] = [
  {
    tool: "gcc/clang",
    kind: "build",
    files: /\.(?:[ch](?:pp|xx)?|cc|hh|mm?|cuh?|inc|inl|ipp|tcc|S)$/,
    message: /^(?:fatal )?error: (.+)/,
    continuation: /^\S+: note: /,
  },
  {
    firstLine: /^(?:\S+: )?([^\s:]+):(?:(\d+):)?(?:\(\S+\):)? (undefined reference to .+)/,
    prefilter: /undefined reference/,
    read: (_at, [, file, line, message]) => ({ kind: "build", tool: "ld", file, line, message }),
  },
  {
    firstLine: /^Undefined symbols for architecture |^ld(?:\.lld)?: error: /,
    read(at) {
      const block = [at.line, ...at.after((line) => line.indent <= at.line.indent && !line.body.startsWith(">>>"), 40)];
      return { kind: "build", tool: "ld", message: at.line.body, block, essential: block.slice(0, 2) };
    },
  },
];
