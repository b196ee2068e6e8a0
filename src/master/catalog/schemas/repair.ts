// One schema that a model's API refuses fails every request of a session, whichever tool the model wants.
import { isDeepStrictEqual } from "node:util";
import { type Fields, fieldsOf, isFields } from "../../../protocol/messages.js";
import { type OwnNames, withAllowedNames } from "./argument-names.js";
import { flattened, hasArgumentsInBranches } from "./flatten.js";
import { DRAFT_2020_12, hasRuleInWords, mapSubschemas, omit } from "./keywords.js";
import { inPortableForm } from "./portable-form.js";
import { schemaProblem } from "./problems.js";
import { withStableReferences } from "./references.js";
import { inValidForm } from "./valid-form.js";

export interface RepairedTool {
  definition: Fields;
  ownNames?: OwnNames;
  /** Some clients are told one of its rules only in a description. */
  isLoosened?: boolean;
  /** Why it cannot be listed. */
  problem?: string;
}

/** A tool that needs no repair is returned as it is. */
export function repairTool(tool: Fields): RepairedTool {
  const { inputSchema, outputSchema } = tool;
  if (!isFields(inputSchema)) return { definition: tool, problem: "it has no inputSchema object" };
  try {
    const input = inValidForm(withStableReferences(asObject(inputSchema)));
    const output = isFields(outputSchema) && compilable(inValidForm(withStableReferences(outputSchema)));
    const problem = schemaProblem("inputSchema", input) ?? (output ? schemaProblem("outputSchema", output) : undefined);
    if (problem) return { definition: tool, problem };
    const portable = inPortableForm(input);
    const flat = flattened(portable);
    const renamed = withAllowedNames(flat);
    // 2026-07-28 requires that this draft's rules stay. Arguments cannot, since a branch may forbid the routing one.
    const keepsRules = inputSchema.$schema === DRAFT_2020_12 && !hasArgumentsInBranches(portable);
    const listed = renamed?.schema ?? (keepsRules ? portable : flat);
    const dialect = "$schema" in input && hasOlderForm(inputSchema) && { $schema: DRAFT_2020_12 };
    const definition = { ...tool, inputSchema: { ...listed, ...dialect }, ...(output && { outputSchema: output }) };
    return {
      definition: isDeepStrictEqual(definition, tool) ? tool : definition,
      ownNames: renamed?.ownNames,
      isLoosened: hasRuleInWords(renamed?.schema ?? flat),
    };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return { definition: tool, problem: "its schema is nested too deeply" };
  }
}

/**
 * Only 2026-07-28 allows composition at the top of an input schema, and an output that is no object.
 * https://github.com/modelcontextprotocol/modelcontextprotocol/pull/2106
 */
export function forLegacyClient(tool: Fields): Fields {
  const { inputSchema, outputSchema } = tool;
  return {
    ...tool,
    inputSchema: flattened(fieldsOf(inputSchema)),
    outputSchema: fieldsOf(outputSchema).type === "object" ? outputSchema : undefined,
  };
}

/** Arguments are always an object. OpenAI wants its `properties`: https://github.com/openai/openai-agents-python/pull/454 */
function asObject(schema: Fields): Fields {
  const allowsObject = [schema.type ?? "object"].flat().includes("object");
  return { ...schema, type: allowsObject ? "object" : schema.type, properties: schema.properties ?? {} };
}

/** Whether it has a form that is repaired into one that its own draft would misread. */
function hasOlderForm(schema: unknown): boolean {
  if (!isFields(schema)) return false;
  let isFound = Array.isArray(schema.items) || schema.exclusiveMinimum === true || schema.exclusiveMaximum === true;
  mapSubschemas(schema, (subschema) => (isFound ||= hasOlderForm(subschema)));
  return isFound;
}

/** SDK 1.x compiles every output schema, and drops the list over draft 4's `id` or a `nullable` without a type. */
function compilable(schema: Fields): Fields {
  const { type, nullable } = schema;
  if (type === undefined && nullable) return { anyOf: [compilable(omit(schema, ["nullable"])), { type: "null" }] };
  const own = omit(schema, type === undefined ? ["id", "nullable"] : ["id"]);
  return mapSubschemas(own, (subschema) => (isFields(subschema) ? compilable(subschema) : subschema));
}
