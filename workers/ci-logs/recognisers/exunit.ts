import { firstProjectLocation, locationIn } from "../lines/locations.js";
import type { Rule } from "../rules/rule.js";

export const exunit: Rule[] = [
  {
    firstLine: /^\d+\) (?:test|doctest|property) (.+ \([A-Z][\w.]*\))$/,
    read(at, [, test]) {
      const block = at.indented(200);
      const [, definition, error] = block;
      const defined = definition && locationIn(definition.body);
      if (!defined || !error) return undefined;
      // Other frames name files relative to their own application, so a dependency's look like the project's.
      const frame = firstProjectLocation(block.slice(2).filter((line) => line.body.startsWith(`${defined.file}:`)));
      return { kind: "test", tool: "exunit", test, ...defined, at: definition, ...frame, error, block };
    },
  },
];
