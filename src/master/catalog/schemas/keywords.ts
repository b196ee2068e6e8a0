// The keywords of JSON Schema 2020-12, and the values that its meta-schema allows them.
// A validator could check a schema, but a repair must also know what each keyword takes.

import { type Fields, isFields, isText } from "../../../protocol/messages.js";
import { SUBSCHEMA_KEYWORDS } from "../../../protocol/schema-keywords.js";
import { isExactNumber, rounded, stringifyExact } from "../../../util/exact-json.js";

export const DRAFT_2020_12 = "https://json-schema.org/draft/2020-12/schema";

const RULE_NOTE = "Must also fit: ";
const JSON_TYPES: unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];

const isNumber = (value: unknown) => typeof value === "number";
const isNames = (value: unknown) => Array.isArray(value) && value.every(isText);

/** By what an error calls each form. Subschemas are checked where they are visited. */
const FORMS = {
  "a schema": { keywords: SUBSCHEMA_KEYWORDS.single, fits: isSchema },
  "a schema or a boolean": {
    keywords: SUBSCHEMA_KEYWORDS.orBoolean,
    fits: isSchema,
  },
  "a list of schemas": {
    keywords: SUBSCHEMA_KEYWORDS.list,
    fits: (value: unknown) => Array.isArray(value) && value.length > 0,
  },
  "a map of schemas": {
    keywords: SUBSCHEMA_KEYWORDS.map,
    fits: isFields,
  },
  "a JSON type": {
    keywords: "type",
    fits: (value: unknown) => [value].flat().length > 0 && [value].flat().every((name) => JSON_TYPES.includes(name)),
  },
  "a list": { keywords: "enum examples", fits: Array.isArray },
  "a list of names": { keywords: "required", fits: isNames },
  "a map of lists of names": {
    keywords: "dependentRequired",
    fits: (value: unknown) => isFields(value) && Object.values(value).every(isNames),
  },
  "a number": { keywords: "minimum maximum exclusiveMinimum exclusiveMaximum", fits: isNumber },
  "a positive number": { keywords: "multipleOf", fits: (value: unknown) => isNumber(value) && value > 0 },
  "a count": {
    keywords: "minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties",
    fits: (value: unknown) => isNumber(value) && Number.isInteger(value) && value >= 0,
  },
  "a boolean": {
    keywords: "uniqueItems deprecated readOnly writeOnly",
    fits: (value: unknown) => typeof value === "boolean",
  },
  "a text": {
    keywords: "title description $comment format pattern contentEncoding contentMediaType $schema $ref $dynamicRef",
    fits: isText,
  },
  "a URI without a fragment": { keywords: "$id", fits: (value: unknown) => isText(value) && /^[^#]*#?$/.test(value) },
  "an anchor's name": {
    keywords: "$anchor $dynamicAnchor",
    fits: (value: unknown) => isText(value) && /^[A-Za-z_][\w.-]*$/.test(value),
  },
};

type Form = keyof typeof FORMS;

const FORM_BY_KEYWORD = new Map(
  Object.entries(FORMS).flatMap(([form, { keywords }]) => keywords.split(" ").map((name) => [name, form as Form])),
);

export function isSchema(value: unknown): value is Fields | boolean {
  return isFields(value) || typeof value === "boolean";
}

/** Undefined for a keyword that takes any value. */
export function formOf(keyword: string): Form | undefined {
  return FORM_BY_KEYWORD.get(keyword);
}

export function fits(keyword: string, value: unknown): boolean {
  const form = formOf(keyword);
  // Before 2020-12, a list under `items` was a tuple.
  return (
    !form ||
    FORMS[form].fits(isExactNumber(value) ? rounded(value) : value) ||
    (keyword === "items" && Array.isArray(value))
  );
}

/** A copy in which each direct subschema is replaced. `key` is its name or index, if its keyword holds several. */
export function mapSubschemas(
  schema: Fields,
  replace: (subschema: unknown, keyword: string, key?: string | number) => unknown,
): Fields {
  return mapValues(schema, (value, keyword) => {
    const form = formOf(keyword);
    if (!form?.includes("schema") || !fits(keyword, value)) return value;
    if (Array.isArray(value)) return value.map((member, index) => replace(member, keyword, index));
    if (form !== "a map of schemas") return replace(value, keyword);
    return mapValues(value as Fields, (member, name) =>
      keyword === "dependencies" && isNames(member) ? member : replace(member, keyword, name),
    );
  });
}

export function mapValues(fields: Fields, replace: (value: unknown, key: string) => unknown): Fields {
  const copy = { ...fields };
  for (const key in fields) copy[key] = replace(fields[key], key);
  return copy;
}

export function pick(schema: Fields, keywords: string[]): Fields {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => keywords.includes(keyword)));
}

export function omit(schema: Fields, keywords: string[]): Fields {
  const copy = { ...schema };
  for (const keyword of keywords) delete copy[keyword];
  return copy;
}

export function listOf<Member = unknown>(value: unknown): Member[] {
  return Array.isArray(value) ? value : [];
}

export function distinct(values: unknown[]): unknown[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}

export function withNote(schema: Fields, note: string): Fields {
  return { ...schema, description: [schema.description, note].filter(Boolean).join("\n") };
}

/** For a rule that has no form that every API takes. The model still reads it, and the server still enforces it. */
export function withRule(schema: Fields, rule: Fields): Fields {
  return Object.keys(rule).length > 0 ? withNote(schema, RULE_NOTE + stringifyExact(rule)) : schema;
}

export function hasRuleInWords(schema: Fields): boolean {
  return JSON.stringify(schema).includes(RULE_NOTE);
}

export function moveToDescription(schema: Fields, keywords: string[]): Fields {
  return withRule(omit(schema, keywords), pick(schema, keywords));
}
