/** The keywords of JSON Schema that hold a schema for each name. */
export const SCHEMA_MAPS = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas"];

/** Those that hold a schema, or a list of them. */
export const SCHEMA_LISTS = [
  "allOf",
  "anyOf",
  "oneOf",
  "prefixItems",
  "items",
  "additionalItems",
  "unevaluatedItems",
  "additionalProperties",
  "unevaluatedProperties",
  "propertyNames",
  "not",
  "if",
  "then",
  "else",
  "contains",
];
