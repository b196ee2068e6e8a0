import { inLogOrder, toQuote } from "../lines/excerpt.js";
import { isLibrary } from "../lines/locations.js";
import { type BlockRule, marker, type Rule } from "../rules/rule.js";

/** Only pytest's own section titles: captured output has lines of this form too. */
const SECTION =
  /^=+ (?:FAILURES|ERRORS|PASSES|XFAILURES|XPASSES|(?:warnings|rerun test|short test) summary|slowest|tests coverage|test session|\d+ [a-z]+\b.* in \d)/;
const HEADING = /^_+ (?!_ )(?:ERROR (?:at \w+ of|collecting) )?(.+) _+$/;
const END = new RegExp(`${SECTION.source}|${HEADING.source}`);
const FRAME = /^(\S+\.\w+):(\d+):(?: in \S+| \w+)?$/;
const CAPTURED = /^-+ Captured /;

const section = marker(SECTION);

const traceback: BlockRule = {
  firstLine: HEADING,
  read(at, [, name = ""], step) {
    if (!/= (?:FAILURES|ERRORS) /.test(step.last(section, at)?.body ?? "")) return undefined;
    const block = at.until(END);
    const captured = block.findIndex((line) => CAPTURED.test(line.body));
    const trace = captured === -1 ? block : block.slice(0, captured);
    // In a chain of exceptions, the last one is what failed the test.
    const raised = trace.filter((line, index) => /^E\b/.test(line.body) && !/^E\b/.test(trace[index - 1]?.body ?? ""));
    const error = raised.at(-1) ?? trace.findLast((line) => /^[\w.]+(?:Error|Exception)\b/.test(line.body));
    const frame = trace.findLast((line) => FRAME.test(line.body) && !isLibrary(line.body));
    const [, file, line] = FRAME.exec(frame?.body ?? "") ?? [];
    const message = (error ?? trace[1] ?? at.line).body.replace(/^E +/, "");
    const essential = [error, frame];
    return { kind: "test", tool: "pytest", test: name, file, line, message, block, essential, alias: name };
  },
};

/** The short summary is the only place that gives a test's whole id. */
const summary: BlockRule = {
  firstLine: /^(?:FAILED|ERROR) ([^\s:]+\.\w+)(?:::([^\s[]+(?:\[.*?\])?))?(?: - (.+))?$/,
  read(at, [, file = "", name, message = "failed"], step) {
    if (!name && !file.endsWith(".py")) return undefined;
    const test = name ? `${file}::${name}` : file;
    const earlier = step.failures.takeByAlias(name?.replace(/^[^[]+/, (path) => path.replaceAll("::", ".")) ?? file);
    if (!earlier) return { kind: "test", tool: "pytest", test, file, message };
    earlier.test = test;
    earlier.file ??= file;
    earlier.excerpt = inLogOrder([...earlier.excerpt, toQuote(at.line, 84)]);
    at.line.claimed = true;
    return undefined;
  },
};

export const pytest: Rule[] = [section, traceback, summary];
