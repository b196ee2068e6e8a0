// Turns slips and the forms of older drafts into valid ones, where there is no doubt about what was meant.
// The Claude API refuses a request if any tool's schema is invalid: https://code.claude.com/docs/en/mcp#tools-with-invalid-input-schemas
import { type Fields, fieldsOf, isFields, parseJson } from "../../../protocol/messages.js";
import { parseExact, stringifyExact } from "../../../util/exact-json.js";
import { distinct, fits, formOf, listOf, mapSubschemas, mapValues, omit, withNote } from "./keywords.js";

const TYPE_ALIASES = new Map(
  Object.entries({
    str: "string",
    int: "integer",
    long: "integer",
    float: "number",
    double: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
  }),
);

/** These constrain nothing, so a wrong value can be told in words. */
const ANNOTATIONS = ["description", "title", "$comment", "examples", "format", "deprecated", "readOnly", "writeOnly"];

export function inValidForm(schema: Fields): Fields {
  const own = [withRequiredList, withValidValues, withValidAnnotations].reduce((done, step) => step(done), schema);
  return mapSubschemas(own, (subschema, keyword) => {
    if (isFields(subschema)) return inValidForm(subschema);
    if (isEmpty(subschema)) return {};
    // SDK 1.x drops a whole list over one boolean property, and Gemini refuses booleans in most other places.
    if (typeof subschema !== "boolean" || formOf(keyword) === "a schema or a boolean") return subschema;
    return subschema ? {} : { not: {} };
  });
}

/** In draft 3, a property said for itself whether it was required. */
function withRequiredList(schema: Fields): Fields {
  const flagOf = ({ required }: Fields) => (typeof required === "string" ? parseJson(required) : required);
  const own = typeof flagOf(schema) === "boolean" ? omit(schema, ["required"]) : schema;
  const properties = fieldsOf(schema.properties);
  const marked = Object.keys(properties).filter((name) => flagOf(fieldsOf(properties[name])) === true);
  return marked.length > 0 ? { ...own, required: [own.required ?? [], marked].flat() } : own;
}

function withValidValues(schema: Fields): Fields {
  const own = mapValues(schema, validValue);
  // Draft 4 had a flag beside the bound.
  for (const [flag, bound] of Object.entries({ exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" })) {
    if (own[flag] === true) Object.assign(own, { [flag]: own[bound], [bound]: undefined });
    else if (own[flag] === false) own[flag] = undefined;
  }
  // Draft 7 wrote an anchor as an id.
  if (typeof own.$id === "string" && !fits("$id", own.$id)) {
    const [address, fragment] = own.$id.split("#");
    own.$id = address || undefined;
    if (fits("$anchor", fragment)) own.$anchor = fragment;
  }
  // Validators refuse to compile an empty enum.
  if (isEmpty(own.enum)) Object.assign(own, { enum: undefined, not: {} });
  return Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined));
}

/** Undefined for a value that says nothing. One that is past repair stays, for the check to report. */
function validValue(value: unknown, keyword: string): unknown {
  const form = formOf(keyword);
  if (!form) return value;
  if (value === null) return undefined;
  if (keyword === "type") return validType(value);
  if (keyword === "required" && typeof value === "string") return [value];
  if (keyword === "required" && Array.isArray(value)) return distinct(value);
  if (keyword === "dependentRequired" && fits(keyword, value))
    return mapValues(fieldsOf(value), (names) => distinct(listOf(names)));
  // PHP writes an empty object as a list, and Lua the reverse.
  if (isEmpty(value) && (keyword === "items" || !fits(keyword, value))) return fits(keyword, {}) ? {} : undefined;
  if (fits(keyword, value)) return value;
  const unquoted = typeof value === "string" ? parseJson(value, parseExact) : undefined;
  return typeof unquoted !== "object" && fits(keyword, unquoted) ? unquoted : value;
}

function validType(type: unknown): unknown {
  const names = [type].flat().map((name) => {
    const lowerCase = typeof name === "string" || name === null ? String(name).toLowerCase() : undefined;
    return TYPE_ALIASES.get(lowerCase ?? "") ?? lowerCase ?? name;
  });
  if (names.includes("any")) return undefined;
  return Array.isArray(type) ? distinct(names) : names[0];
}

function withValidAnnotations(schema: Fields): Fields {
  const wrong = ANNOTATIONS.filter((keyword) => keyword in schema && !fits(keyword, schema[keyword]));
  const tell = (told: Fields, keyword: string) => withNote(told, `${keyword}: ${stringifyExact(schema[keyword])}`);
  return wrong.reduce(tell, omit(schema, wrong));
}

function isEmpty(value: unknown): boolean {
  return typeof value === "object" && value !== null && Object.keys(value).length === 0;
}
