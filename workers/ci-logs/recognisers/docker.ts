import { causeAmong } from "../lines/cause.js";
import type { Rule } from "../rules/rule.js";

const ELAPSED = /^\d+\.\d+(?: +|$)/;

export const docker: Rule[] = [
  {
    // BuildKit repeats the failed instruction and its last output between two rules, then shows the Dockerfile.
    firstLine: /^> \[[^\]]+\] .+:$/,
    read(at, _match, step) {
      if (at.before(() => false, 1)[0]?.body !== "------") return undefined;
      const lines = at.until(/^> \[[^\]]+\] .+:$/, 60);
      const verdict = lines.find((line) =>
        /^(?:ERROR: )?(?:failed to build: )?(?:target \S+ )?failed to solve/i.test(line.body),
      );
      const close = lines.findIndex((line) => line.body === "------");
      if (close === -1) return undefined;
      const block = lines.slice(0, verdict ? lines.indexOf(verdict) + 1 : close);
      const position = block.find((line) => /^\S*(?:Docker|Container)file\S*:\d+$/i.test(line.body));
      const [file, line] = position?.body.split(":") ?? [];
      const output = lines.slice(1, close).map((own) => ({ ...own, body: own.body.replace(ELAPSED, "") }));
      const cause = causeAmong(output) ?? output.at(-1);
      const message = (cause ?? verdict ?? at.line).body;
      const kind = step.failures.since(0).at(-1)?.kind ?? "build";
      const essential = [at.line, block.find(({ number }) => number === cause?.number), position, verdict];
      return { kind, tool: "docker", file, line, message, block, essential };
    },
  },
];
