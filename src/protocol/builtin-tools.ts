// The master lists these and checks their arguments; workers run them. A worker imports only the types.
import { z } from "zod";
import { SYMBOL_KINDS } from "./code-answers.js";

export interface BuiltinTool {
  description: string;
  input: z.ZodObject;
  /** It takes `repo: "*"`, and its answers are as code-answers.ts describes. */
  searchesAll?: true;
  annotations: { readOnlyHint: boolean; destructiveHint?: boolean; idempotentHint?: boolean; openWorldHint: boolean };
}

const READS_LOCALLY = { readOnlyHint: true, openWorldHint: false };

const cursor = z.string().optional().describe("From a cut-off answer");
const path = z.string().optional().describe("Only this file or folder");

export const BUILTIN_TOOLS = {
  list_repos: {
    description: "The repositories that this gateway serves, with their paths.",
    input: z.strictObject({ cursor }),
    annotations: READS_LOCALLY,
  },
  git_status: {
    description: "Branch, HEAD, upstream, changed files, worktrees, and any merge or rebase under way.",
    input: z.strictObject({ cursor }),
    annotations: READS_LOCALLY,
  },
  git_log: {
    description: "Commits, newest first.",
    input: z.strictObject({
      ref: z.string().optional().describe("Branch, tag, commit or range such as main..HEAD; default HEAD"),
      path,
      limit: z.int().min(1).max(10_000).optional().describe("Default 20"),
      cursor,
    }),
    annotations: READS_LOCALLY,
  },
  git_diff: {
    description: "The working tree against HEAD: a summary, then the patch.",
    input: z.strictObject({
      base: z.string().optional().describe("Compare with the merge base of HEAD and this ref instead"),
      path,
      staged: z.boolean().optional().describe("Only staged changes"),
      cursor,
    }),
    annotations: READS_LOCALLY,
  },
  code_search: {
    description: 'Lines that contain the text (case-sensitive), by file. repo "*" searches all repositories.',
    input: z.strictObject({
      query: z.string().min(1).max(2000),
      regex: z.boolean().optional().describe("ripgrep syntax; (?i) ignores case"),
      glob: z.string().max(500).optional().describe("Such as *.ts, src/api or !test"),
      cursor,
    }),
    searchesAll: true,
    annotations: READS_LOCALLY,
  },
  code_symbols: {
    description: 'Finds definitions by name, or outlines a path. repo "*" searches all repositories.',
    input: z.strictObject({
      query: z.string().max(200).optional().describe("A name, part of one, or Class.method"),
      kind: z.enum(SYMBOL_KINDS).optional(),
      path,
      cursor,
    }),
    searchesAll: true,
    annotations: READS_LOCALLY,
  },
  code_read: {
    description: "A file, a range of its lines, or one symbol's source.",
    input: z.strictObject({
      path: z.string().min(1),
      symbol: z.string().max(200).optional().describe("A name or Class.method"),
      from_line: z.int().min(1).optional(),
      to_line: z.int().min(1).optional(),
      cursor,
    }),
    annotations: READS_LOCALLY,
  },
} satisfies Record<string, BuiltinTool>;

export type BuiltinName = keyof typeof BUILTIN_TOOLS;
export type BuiltinArguments<Name extends BuiltinName> = z.infer<(typeof BUILTIN_TOOLS)[Name]["input"]>;
