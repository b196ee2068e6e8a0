import { firstProjectLocation } from "../lines/locations.js";
import type { Rule } from "../rules/rule.js";

export const cmake: Rule[] = [
  {
    firstLine: /^CMake Error at (.+):(\d+)(?: \(\w+\))?:$/,
    read(at, [, file, line]) {
      const detail = at.after(({ body, indent }) => indent <= at.line.indent && !/^(?:$|Call Stack)/.test(body), 60);
      const block = [at.line, ...detail];
      const [, error = at.line] = block;
      // An error in one of CMake's own modules is the project's at the outermost call.
      const stack = block.findIndex(({ body }) => body.startsWith("Call Stack"));
      const caller = stack !== -1 && /\/Modules\//.test(file ?? "") ? firstProjectLocation(block.slice(-1)) : undefined;
      return { kind: "build", tool: "cmake", file, line, ...caller, error, block };
    },
  },
];
