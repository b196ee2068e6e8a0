import { z } from "zod";
import { fieldsOf, isFields } from "../../protocol/messages.js";
import { isLoopback } from "../../supervision/ports.js";
import { UsageFailure } from "../../util/failure.js";
import { nearestWord } from "../../util/spelling.js";
import { oauthSchema } from "../entry/oauth.js";
import { withOwnKeys } from "../entry/plain-entry.js";
import { writtenEntries } from "../entry/written-entries.js";
import type { JsonSource, KeyPath } from "../source.js";
import { expand, type Variables } from "../variables/variables.js";
import { findLostLimits, type UnknownKey } from "./lost-limits.js";
import { type Config, configSchema } from "./schema.js";

const MAX_ERRORS = 10;

export interface Validated {
  config: Config;
  warnings: string[];
  /** What disables a repository or server, such as an unset variable, by the entry's key, such as `mcpServers.files`. */
  entryProblems: Map<string, string>;
}

/** The keys whose variables are expanded before validation. Other strings are expanded for each entry that uses them. */
const EXPANDED_BEFORE_VALIDATION = {
  top: ["listen", "auth", "timeouts", "tools", "envFile", "repositoryFolders"],
  repositories: ["port", "tools"],
  mcpServers: ["concurrency", "maxInstances", "timeouts", "scope", "type", "tools"],
};

/** Validates the config. Throws with the file, line and key of everything that is wrong. */
export function validateConfig(source: JsonSource, variables: Variables): Validated {
  const entryProblems = new Map<string, string>();
  const value = expandSettings(source.value, "top", [], (template, entry, path) => {
    const { text, problem } = expand(template, variables);
    if (problem && entry.length === 0) throw new UsageFailure(source.describe(path, problem));
    if (problem) entryProblems.set(entry.join("."), `${path.join(".")}: ${problem}.`);
    return problem ? undefined : text;
  });
  const unknown = [...unknownKeys(configSchema, value, [])];
  const lostLimits = findLostLimits(source.value, unknown);
  const ignored = unknown.filter(({ path }) => !lostLimits.some((lost) => String(lost.path) === String(path)));
  const warnings = [
    ...lostLimits.map(({ path, message }) => source.describe(path, message)),
    ...ignored.map(({ path, nearest }) => source.describe(path, `unknown key, ignored. The nearest is "${nearest}".`)),
  ];
  // Clients give the keys under "oauth" meanings of their own, so a value that is wrong here stops only its entry.
  for (const { path, written } of writtenEntries(fieldsOf(value))) {
    const issues = oauthSchema.optional().safeParse(written.oauth).error?.issues ?? [];
    const [issue] = issues.flatMap((one) => specificIssues(one, [...path, "oauth"]));
    if (!issue) continue;
    entryProblems.set(path.join("."), `${issue.path.join(".")}: ${issue.message}.`);
    written.oauth = undefined;
  }
  const parsed = configSchema.safeParse(value, {
    error: (issue) => (issue.code === "invalid_type" && issue.input === undefined ? "is required" : undefined),
  });
  if (!parsed.success) {
    const errors = parsed.error.issues.flatMap((issue) => specificIssues(issue, []));
    const lines = errors.slice(0, MAX_ERRORS).map(({ path, message }) => source.describe(path, message));
    // A missing key is often a misspelt one.
    throw new UsageFailure([...lines, ...warnings.slice(0, MAX_ERRORS)].join("\n"));
  }
  const config = parsed.data;
  if (config.auth === "none" && !isLoopback(config.listen.host)) {
    const message = `"none" is refused off loopback (listen.host is ${config.listen.host}). Use "token".`;
    throw new UsageFailure(source.describe(["auth"], message));
  }
  for (const { owner, path, message } of lostLimits) {
    if (owner.length > 0) entryProblems.set(owner.join("."), `${path.join(".")}: ${message}`);
    else config.tools = { allow: [], deny: ["*"] };
  }
  return { config, warnings, entryProblems };
}

interface ConfigIssue {
  path: KeyPath;
  message: string;
}

type ExpandString = (template: string, entry: KeyPath, path: KeyPath) => string | undefined;

function expandSettings(
  settings: unknown,
  kind: keyof typeof EXPANDED_BEFORE_VALIDATION,
  entry: KeyPath,
  expandString: ExpandString,
): unknown {
  const expandAll = (value: unknown, path: KeyPath): unknown => {
    if (typeof value === "string") return expandString(value, entry, path);
    if (Array.isArray(value))
      return value.map((item, index) => expandAll(item, [...path, index])).filter((item) => item !== undefined);
    return mapFields(value, (child, key) => expandAll(child, [...path, key]));
  };
  const written = kind === "mcpServers" && isFields(settings) ? withOwnKeys(settings) : settings;
  return mapFields(written, (value, key) => {
    if (EXPANDED_BEFORE_VALIDATION[kind].includes(key)) return expandAll(value, [...entry, key]);
    if (key !== "repositories" && key !== "mcpServers") return value;
    return mapFields(value, (child, name) => expandSettings(child, key, [...entry, key, name], expandString));
  });
}

function mapFields(value: unknown, change: (child: unknown, key: string) => unknown): unknown {
  return isFields(value)
    ? Object.fromEntries(Object.entries(value).map(([key, child]) => [key, change(child, key)]))
    : value;
}

/** Turns a zod issue into messages. For a union, these come from the branch whose type the value has. */
function specificIssues(issue: z.core.$ZodIssue, parent: KeyPath): ConfigIssue[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "invalid_key") return issue.issues.map(({ message }) => ({ path, message }));
  if (issue.code === "invalid_union") {
    const meant = issue.errors.find((issues) =>
      issues.some((one) => one.path.length > 0 || one.code !== "invalid_type"),
    );
    if (meant) return meant.flatMap((inner) => specificIssues(inner, path));
  }
  return [{ path, message: issue.message.replace(/^Invalid (input|option): /, "") }];
}

function* unknownKeys(schema: unknown, value: unknown, path: KeyPath): Generator<UnknownKey> {
  if (!isFields(value)) return;
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    yield* unknownKeys(schema.unwrap(), value, path);
  } else if (schema instanceof z.ZodUnion) {
    for (const option of schema.options) yield* unknownKeys(option, value, path);
  } else if (schema instanceof z.ZodRecord) {
    for (const [key, child] of Object.entries(value)) yield* unknownKeys(schema.valueType, child, [...path, key]);
  } else if (schema instanceof z.ZodObject) {
    const known = Object.keys(schema.shape);
    for (const [key, child] of Object.entries(value)) {
      if (known.includes(key)) yield* unknownKeys(schema.shape[key], child, [...path, key]);
      else yield { path: [...path, key], value: child, nearest: nearestWord(key, known) };
    }
  }
}
