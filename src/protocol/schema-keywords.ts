/** The keywords of JSON Schema that hold other schemas. */
export const SUBSCHEMA_KEYWORDS = {
  single: "items contains propertyNames not if then else contentSchema",
  orBoolean: "additionalProperties additionalItems unevaluatedProperties unevaluatedItems",
  list: "allOf anyOf oneOf prefixItems",
  map: "properties patternProperties dependentSchemas dependencies $defs definitions",
};
