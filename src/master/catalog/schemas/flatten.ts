// Claude and OpenAI take only a plain object at the top of an input schema.
// https://github.com/anomalyco/opencode/issues/38616, https://github.com/langchain-ai/langchainjs/issues/9804
import { isDeepStrictEqual } from "node:util";
import { type Fields, fieldsOf, isFields } from "../../../protocol/messages.js";
import { distinct, listOf, mapSubschemas, mapValues, omit, pick, withRule } from "./keywords.js";
import { withRequiredDeclared } from "./portable-form.js";
import { copyOf, follow, isPointer, withStableReferences } from "./references.js";

const BRANCHES = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const REFUSED = ["allOf", "anyOf", "oneOf", "not", "enum", "const", "$ref"];
const RULES = [...REFUSED, ...BRANCHES];
/** References that fan out would otherwise take exponential time. */
const MAX_INLINED = 500;

interface Arguments {
  properties: Fields;
  required: string[];
}

/** One object with the properties of all branches. What that cannot say goes into its description. */
export function flattened(schema: Fields): Fields {
  if (!REFUSED.some((keyword) => keyword in schema) && !hasArgumentsInBranches(schema)) return schema;
  const root = withReferencesInlined(withTopLevelUnreferenced(schema));
  const parts = partsOf(root);
  const { properties, required } = argumentsOf(root);
  const merged: Fields = { ...Object.assign({}, ...parts.toReversed()), properties };
  if (required.length > 0) merged.required = required;
  const rules = parts.map((part) => outline(omit(pick(part, RULES), ["allOf"]), properties));
  return rules.reduce(withRule, withRequiredDeclared(omit(merged, RULES)));
}

export function hasArgumentsInBranches(schema: Fields): boolean {
  if (!RULES.some((keyword) => keyword in schema)) return false;
  const { properties } = argumentsOf(withReferencesInlined(schema));
  return Object.keys(properties).some((name) => !Object.hasOwn(fieldsOf(schema.properties), name));
}

/** Lets the top level change without changing what any reference means. */
export function withTopLevelUnreferenced(schema: Fields): Fields {
  return withStableReferences(schema, (pointer) => !/^#\/(\$defs|definitions)\//.test(pointer));
}

function withReferencesInlined(root: Fields): Fields {
  let count = 0;
  const visit = (schema: Fields, outer: unknown[]): Fields => {
    const own = mapBranches(schema, (branch) => visit(branch, outer));
    const target = isPointer(own.$ref) && follow(root, own.$ref);
    if (!isFields(target) || outer.includes(target) || ++count > MAX_INLINED) return own;
    return { ...omit(own, ["$ref"]), allOf: [...listOf(own.allOf), visit(copyOf(target), [...outer, target])] };
  };
  return visit(root, []);
}

/** The schema itself, and all that must hold with it. */
function partsOf(schema: Fields): Fields[] {
  return [schema, ...listOf<Fields>(schema.allOf).flatMap(partsOf)];
}

function argumentsOf(schema: Fields): Arguments {
  const parts = partsOf(schema);
  const choices = parts
    .flatMap((part) => [part.anyOf, part.oneOf, part.if && [part.then, part.else]])
    .filter(Array.isArray)
    .map((branches) => branches.map(fieldsOf).map(argumentsOf));
  const always = joinProperties("allOf", parts);
  const described = Object.keys(always).filter((name) => !isDeepStrictEqual(always[name], {}));
  const inBranches = omit(joinProperties("anyOf", choices.flat()), described);
  const inEveryBranch = choices.flatMap((branches) =>
    branches.map(({ required }) => required).reduce((common, names) => common.filter((name) => names.includes(name))),
  );
  const required = [...parts.flatMap((part) => listOf<string>(part.required)), ...inEveryBranch];
  return { properties: { ...always, ...inBranches }, required: [...new Set(required)] };
}

function joinProperties(keyword: "allOf" | "anyOf", holders: { properties?: unknown }[]): Fields {
  const variants = new Map<string, unknown[]>();
  for (const [name, property] of holders.flatMap(({ properties }) => Object.entries(fieldsOf(properties))))
    variants.set(name, [...(variants.get(name) ?? []), property]);
  return mapValues(Object.fromEntries(variants), (found) => {
    const all = distinct(listOf(found));
    const telling = keyword === "allOf" ? all.filter((property) => !isDeepStrictEqual(property, {})) : all;
    return telling.length > 1 ? { [keyword]: telling } : (telling[0] ?? {});
  });
}

/** A branch, without repeating what the top level says of its properties. */
function outline(branch: Fields, listed: Fields): Fields {
  const own = mapBranches(branch, (inner) => outline(inner, listed));
  if (!isFields(own.properties)) return own;
  const properties = mapValues(own.properties, (schema, name) =>
    isDeepStrictEqual(schema, listed[name]) ? {} : schema,
  );
  return { ...own, properties };
}

function mapBranches(schema: Fields, replace: (branch: Fields) => Fields): Fields {
  return mapSubschemas(schema, (subschema, keyword) =>
    BRANCHES.includes(keyword) ? replace(fieldsOf(subschema)) : subschema,
  );
}
