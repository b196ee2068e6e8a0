import type { LineCursor } from "../lines/cursor.js";
import type { Line } from "../lines/line.js";
import { anyOf, SOURCE_LINE } from "../lines/severity.js";
import { RECOGNISERS } from "../recognisers/index.js";
import { FailureList, type Finding } from "../rules/failure-list.js";
import type { BlockRule, DiagnosticRule, Rule, StepState } from "../rules/rule.js";

/** A rule stops after this many findings in a step. That leaves time and room for the other tools. */
const MAX_FINDINGS_PER_RULE = 500;
const MAX_TASKS = 100;

const BLOCK_RULES = RECOGNISERS.map((rules) => rules.filter((rule) => "firstLine" in rule));
const DIAGNOSTIC_RULES = RECOGNISERS.flat().filter((rule) => "message" in rule);

// Most lines begin no failure. Joined patterns dismiss them in a few tests, first for all tools and then for each.
const ANY_FIRST_LINE = anyFirstLine(BLOCK_RULES.flat().filter((rule) => !rule.prefilter));
const ANY_PREFILTER = anyOf(/[a-zA-Z][:(]\d/, ...BLOCK_RULES.flat().flatMap((rule) => rule.prefilter ?? []));
const ANY_MESSAGE = anyOf(...DIAGNOSTIC_RULES.map((rule) => rule.message));
const TOOLS = BLOCK_RULES.filter((rules) => rules.length > 0).map((rules) => ({
  rules,
  firstLine: anyFirstLine(rules),
}));
const TOOLS_WITH_PREFILTER = BLOCK_RULES.flat().flatMap((rule) =>
  rule.prefilter ? { rules: [rule], firstLine: rule.prefilter } : [],
);

const DIAGNOSTIC =
  /^(?:\[(?:ERROR|error)\] )?((?:(?:[A-Za-z]:|\/)[^:]*|[^\s:]+)\.\w+)(?::(\d+)(?::\d+)?|\((\d+)(?:,\d+)*\)) ?:? +(.+)/;

/** Runs the recognisers over one step's lines. */
export class RuleMatcher implements StepState {
  readonly failures = new FailureList();
  /** The pattern of the latest rule to reach its limit. Most lines to come will match it, so it is tried first. */
  private overLimitPattern: RegExp | undefined;
  private readonly findingCounts = new Map<Rule, number>();
  private readonly latest = new Map<BlockRule, Map<string, Line>>();

  /** Records the failure that begins at this line, if one does, and claims its lines. */
  read(at: LineCursor): void {
    const { body } = at.line;
    if (this.overLimitPattern?.test(body)) {
      at.line.claimed = true;
      return;
    }
    const isFirstLine = ANY_FIRST_LINE.test(body);
    if (!isFirstLine && !ANY_PREFILTER.test(body)) return;
    const block = this.readBlock(at, isFirstLine ? TOOLS : TOOLS_WITH_PREFILTER);
    const finding = block ?? (at.line.claimed ? undefined : this.readDiagnostic(at));
    if (!finding) return;
    for (const line of finding.block ?? [at.line]) line.claimed = true;
    if (finding.heading) finding.heading.claimed = true;
    this.failures.add(finding, at.line);
  }

  last(rule: BlockRule, at: LineCursor): Line | undefined {
    return this.latest.get(rule)?.get(at.line.task);
  }

  private readBlock(at: LineCursor, tools: typeof TOOLS): Finding | undefined {
    const { body } = at.line;
    for (const { firstLine, rules } of tools) {
      if (!firstLine.test(body)) continue;
      for (const rule of rules) {
        const match = rule.firstLine.exec(body);
        if (!match) continue;
        if (this.hasReachedLimit(rule, at.line)) return undefined;
        const finding = rule.read(at, match, this);
        this.remember(rule, at.line);
        if (finding) return this.counted(rule, finding);
      }
    }
    return undefined;
  }

  private readDiagnostic(at: LineCursor): Finding | undefined {
    const match = DIAGNOSTIC.exec(at.line.body);
    if (!match) return undefined;
    const [, file = "", line, lineInBrackets, text = ""] = match;
    if (!ANY_MESSAGE.test(text)) return undefined;
    for (const rule of DIAGNOSTIC_RULES) {
      const message = rule.files.test(file) ? rule.message.exec(text)?.[1] : undefined;
      if (message === undefined) continue;
      if (this.hasReachedLimit(rule, at.line)) return undefined;
      const { kind, tool, isWarning } = rule;
      const block = [at.line, ...detailOf(at, rule)];
      return this.counted(rule, { kind, tool, isWarning, file, line: line ?? lineInBrackets, message, block });
    }
    return undefined;
  }

  private remember(rule: BlockRule, line: Line): void {
    const byTask = this.latest.get(rule) ?? new Map<string, Line>();
    if (byTask.size === MAX_TASKS) byTask.clear();
    this.latest.set(rule, byTask.set(line.task, line));
  }

  /** A rule at its limit still claims its lines, or they would drown the step's other output. */
  private hasReachedLimit(rule: Rule, line: Line): boolean {
    if (this.findingCounts.get(rule) !== MAX_FINDINGS_PER_RULE) return false;
    this.failures.truncated = true;
    line.claimed = true;
    if ("firstLine" in rule) this.overLimitPattern = rule.firstLine;
    return true;
  }

  private counted(rule: Rule, finding: Finding): Finding {
    this.findingCounts.set(rule, (this.findingCounts.get(rule) ?? 0) + 1);
    return finding;
  }
}

function detailOf(at: LineCursor, { continuation }: DiagnosticRule): Line[] {
  const belongs = ({ body, indent }: Line) =>
    body === "" ||
    SOURCE_LINE.test(body) ||
    continuation?.test(body) ||
    (indent > at.line.indent && !DIAGNOSTIC.test(body));
  return at.after((line) => !belongs(line), 30);
}

function anyFirstLine(rules: BlockRule[]): RegExp {
  return new RegExp(`^(?:${anyOf(...rules.map((rule) => rule.firstLine)).source})`);
}
