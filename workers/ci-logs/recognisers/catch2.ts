import type { Rule } from "../rules/rule.js";

const TITLE_RULE = /^-{70,}$/;

export const catch2: Rule[] = [
  {
    firstLine: /^(\S+\.\w+)[:(](\d+)\)?: FAILED:$/,
    prefilter: /: FAILED:/,
    read(at, [, file, line]) {
      const block = at.until(/^$|^[-=]{70,}$|^test cases: /, 30);
      // The test's name, and those of its sections, stand between two rules further up.
      const earlier = at.before(() => false, 100);
      const [open, close] = earlier.filter(({ body }) => TITLE_RULE.test(body)).slice(-2);
      const title = open && close ? earlier.slice(earlier.indexOf(open) + 1, earlier.indexOf(close)) : [];
      const test = title.map(({ body }) => body).join(" / ");
      const detail = block.slice(1, 4);
      const message = detail.map(({ body }) => body).join(" ") || at.line.body;
      return { kind: "test", tool: "catch2", test, file, line, message, block, essential: [at.line, ...detail] };
    },
  },
];
