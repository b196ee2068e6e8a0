// One invalid tool makes some clients drop the whole list, so it is dropped here instead.
import { specTypeSchemas } from "@modelcontextprotocol/server";
import { asText, type Fields, fieldsOf, isFields } from "../../protocol/messages.js";
import { rounded } from "../../util/exact-json.js";

const JSON_TYPES = new Set(["object", "array", "string", "number", "integer", "boolean", "null"]);
const SCHEMA_MAPS = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas"];
const SCHEMA_LISTS = [
  "allOf",
  "anyOf",
  "oneOf",
  "prefixItems",
  "items",
  "additionalProperties",
  "not",
  "if",
  "then",
  "else",
  "contains",
];

export function toolProblem(tool: Fields): string | undefined {
  const properties = Object.values(fieldsOf(fieldsOf(tool.inputSchema).properties));
  return (
    shapeProblem("Tool", tool) ??
    (properties.every((schema) => isFields(schema) || typeof schema === "boolean")
      ? undefined
      : "inputSchema: a property is no schema") ??
    schemaProblem("inputSchema", tool.inputSchema) ??
    schemaProblem("outputSchema", tool.outputSchema)
  );
}

export function shapeProblem(
  type: "Tool" | "Prompt" | "Resource" | "ResourceTemplate",
  definition: Fields,
): string | undefined {
  if (definition.name === "" && (type === "Tool" || type === "Prompt")) return "its name is empty";
  const [issue] = specTypeSchemas[type]["~standard"].validate(rounded(definition)).issues ?? [];
  return issue && `${issue.path?.map(String).join(".")}: ${issue.message}`;
}

function schemaProblem(key: string, root: unknown): string | undefined {
  const schemas = [...subschemas(root)];
  // SDK 1.x compiles every output schema when it lists tools. An input schema only has to be complete.
  const isCompiled = key === "outputSchema";
  for (const { $ref, type, pattern, required } of schemas) {
    if (typeof $ref === "string" && !resolves($ref, root, schemas))
      return `${key}: $ref "${$ref}" points at nothing in it`;
    if (type !== undefined && ![type].flat().every((name) => JSON_TYPES.has(asText(name))))
      return `${key}: "${asText(type)}" is no JSON type`;
    if (isCompiled && required !== undefined && !Array.isArray(required)) return `${key}: "required" is no list`;
    if (isCompiled && typeof pattern === "string" && !compiles(pattern))
      return `${key}: a pattern is no valid expression`;
  }
  return undefined;
}

function* subschemas(schema: unknown): Generator<Fields> {
  if (!isFields(schema)) return;
  yield schema;
  for (const key of SCHEMA_MAPS) for (const child of Object.values(fieldsOf(schema[key]))) yield* subschemas(child);
  for (const key of SCHEMA_LISTS) for (const child of [schema[key]].flat()) yield* subschemas(child);
}

function resolves(reference: string, root: unknown, schemas: Fields[]): boolean {
  if (reference !== "#" && !reference.startsWith("#/")) {
    const [address] = reference.split("#");
    return schemas.some(({ $id, $anchor }) => reference === `#${$anchor}` || $id === reference || $id === address);
  }
  try {
    const keys = decodeURIComponent(reference).split("/").slice(1);
    const step = (parent: unknown, key: string) => Object(parent)[key.replaceAll("~1", "/").replaceAll("~0", "~")];
    return keys.reduce(step, root) !== undefined;
  } catch {
    return false;
  }
}

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}
