import { z } from "zod";
import { isFields } from "../protocol/messages.js";
import { UsageFailure } from "../system/failure.js";
import { isLoopback } from "../system/ports.js";
import { nearestWord } from "../system/spelling.js";
import { type Config, configSchema } from "./schema.js";
import type { JsonSource, KeyPath } from "./source.js";
import { expand, type Variables } from "./variables.js";

const MOST_ERRORS = 10;
/** Strings under these keys are expanded per entry, so that an unset variable disables that entry alone. */
const EXPANDED_PER_ENTRY = new Set<PropertyKey>(["env", "mcpServers", "github", "path", "description"]);

/** Throws with the file, line and key of everything that is wrong. */
export function validateConfig(source: JsonSource, variables: Variables): { config: Config; warnings: string[] } {
  const value = expandSettings(source.value, [], source, variables);
  const warnings = [...unknownKeys(configSchema, value, [])].map(({ path, message }) => source.describe(path, message));
  const parsed = configSchema.safeParse(value, {
    error: (issue) => (issue.code === "invalid_type" && issue.input === undefined ? "is required" : undefined),
  });
  if (!parsed.success) {
    const errors = parsed.error.issues.flatMap((issue) => leaves(issue, []));
    const lines = errors.slice(0, MOST_ERRORS).map(({ path, message }) => source.describe(path, message));
    // A missing key is often a misspelt one.
    throw new UsageFailure([...lines, ...warnings.slice(0, MOST_ERRORS)].join("\n"));
  }
  const config = parsed.data;
  if (config.auth === "none" && !isLoopback(config.listen.host)) {
    const message = `"none" is refused off loopback (listen.host is ${config.listen.host}). Use "token".`;
    throw new UsageFailure(source.describe(["auth"], message));
  }
  return { config, warnings };
}

interface Finding {
  path: KeyPath;
  message: string;
}

function expandSettings(value: unknown, path: KeyPath, source: JsonSource, variables: Variables): unknown {
  const isRepoName = path.length === 2 && path[0] === "repositories";
  if (isRepoName ? typeof value === "string" : EXPANDED_PER_ENTRY.has(path.at(-1) ?? "")) return value;
  if (typeof value === "string") {
    const { text, problem } = expand(value, variables);
    if (problem) throw new UsageFailure(source.describe(path, problem));
    return text;
  }
  const expandChild = (child: unknown, key: PropertyKey) => expandSettings(child, [...path, key], source, variables);
  if (Array.isArray(value)) return value.map(expandChild);
  if (!isFields(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, expandChild(child, key)]));
}

/** For a union, the issues of the branch that the value was evidently meant to be. */
function leaves(issue: z.core.$ZodIssue, parent: KeyPath): Finding[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "invalid_key") return issue.issues.map(({ message }) => ({ path, message }));
  if (issue.code === "invalid_union") {
    const meant = issue.errors.find((issues) =>
      issues.some((one) => one.path.length > 0 || one.code !== "invalid_type"),
    );
    if (meant) return meant.flatMap((inner) => leaves(inner, path));
  }
  return [{ path, message: issue.message.replace(/^Invalid (input|option): /, "") }];
}

function* unknownKeys(schema: unknown, value: unknown, path: KeyPath): Generator<Finding> {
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
      else
        yield { path: [...path, key], message: `unknown key, ignored. The nearest is "${nearestWord(key, known)}".` };
    }
  }
}
