import type { Rule } from "../rules/rule.js";
import { arrowUnder } from "./shared/arrow.js";

const SNIPPET = /^(?:\d* *[|+-]|help: |= help: |\.\.\.$)/;
const PYTHON = /\.(?:pyi?|ipynb)$/;

export const ruff: Rule[] = [
  {
    tool: "ruff",
    kind: "lint",
    files: PYTHON,
    message: /^([A-Z]+\d+ .+|(?:SyntaxError|invalid-syntax): .+)/,
    continuation: SNIPPET,
  },
  {
    firstLine: /^(?:[A-Z]{1,5}\d{3,4} |[a-z]+(?:-[a-z]+)+: |unformatted: )/,
    read(at) {
      const location = arrowUnder(at);
      if (!location || !PYTHON.test(location.file)) return undefined;
      const block = [at.line, ...at.after((line) => line !== location.at && !SNIPPET.test(line.body), 60)];
      return { kind: "lint", tool: "ruff", ...location, error: at.line, block };
    },
  },
  {
    firstLine: /^(Would reformat:|would reformat) (.+)/,
    read(_at, [, words, file]) {
      return { kind: "lint", tool: words === "would reformat" ? "black" : "ruff", file, message: "Would reformat" };
    },
  },
];
