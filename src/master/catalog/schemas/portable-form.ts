// Rewrites what is valid in an input schema, but makes a model's API or a client refuse the whole request.
import { isDeepStrictEqual } from "node:util";
import { type Fields, fieldsOf, isFields } from "../../../protocol/messages.js";
import { listOf, mapSubschemas, moveToDescription, omit, pick, withRule } from "./keywords.js";
import { follow, withStableReferences } from "./references.js";

/**
 * OpenAI refuses lookaround, named groups and Unicode classes, and DeepSeek a bare `[` in a class.
 * https://github.com/cline/cline/issues/14013, https://github.com/BerriAI/litellm/pull/40485,
 * https://github.com/NangoHQ/nango/issues/7547
 */
const REFUSED_SYNTAX = /(?<!\\)(?:\\\\)*(?:\(\?[=!<]|\\[pP]\{|\[(?:\\.|[^\][\\])*\[)/;

const CONDITIONS = ["not", "if", "then", "else"];

export function inPortableForm(root: Fields): Fields {
  const portable = rewritten(root);
  const stable = withStableReferences(root, (pointer) => follow(portable, pointer) === undefined);
  return stable === root ? portable : rewritten(stable);
}

function rewritten(root: Fields): Fields {
  let movedPatterns = 0;
  const visit = (schema: Fields): Fields => {
    const loosened = new Set<string>();
    let own = mapSubschemas(schema, (subschema, keyword) => {
      const before = movedPatterns;
      const visited = isFields(subschema) ? visit(subschema) : subschema;
      if (movedPatterns > before) loosened.add(keyword);
      return visited;
    });
    // Under these keywords, a subschema that allows more would make the whole allow less.
    if (loosened.has("not") || loosened.has("if")) own = withRule(omit(own, CONDITIONS), pick(schema, CONDITIONS));
    if (loosened.has("oneOf"))
      own = own.anyOf ? moveToDescription(own, ["oneOf"]) : { ...omit(own, ["oneOf"]), anyOf: own.oneOf };
    if (typeof own.pattern === "string" && (REFUSED_SYNTAX.test(own.pattern) || !compiles(own.pattern))) {
      movedPatterns++;
      own = moveToDescription(own, ["pattern"]);
    }
    return withRequiredDeclared(withItems(own));
  };
  return visit(root);
}

export function compiles(pattern: string, flags = ""): boolean {
  try {
    return Boolean(new RegExp(pattern, flags));
  } catch {
    return false;
  }
}

/**
 * OpenAI refuses an array without `items`, and Claude the tuples of older drafts.
 * https://github.com/digitalocean-labs/mcp-digitalocean/issues/265
 */
function withItems(schema: Fields): Fields {
  const { type, items, additionalItems, unevaluatedItems } = schema;
  const isTuple = Array.isArray(items);
  if (items === undefined && ![type].flat().includes("array")) return schema;
  const own = isTuple ? { ...omit(schema, ["additionalItems"]), prefixItems: items } : schema;
  const rest = (isTuple ? additionalItems : items) ?? unevaluatedItems ?? true;
  if (rest !== false && !isDeepStrictEqual(rest, { not: {} })) return { ...own, items: rest === true ? {} : rest };
  // A client that validates by draft 7 knows no `prefixItems`, and would take a ban on the rest for one on all.
  const { length } = listOf(own.prefixItems);
  return { ...own, items: {}, maxItems: Number(schema.maxItems) < length ? schema.maxItems : length };
}

/** Gemini refuses a required name that is no property: https://github.com/MarkusPfundstein/mcp-obsidian/issues/105 */
export function withRequiredDeclared(schema: Fields): Fields {
  const { type, required, patternProperties, additionalProperties = true } = schema;
  const properties = fieldsOf(schema.properties);
  const undeclared = listOf<string>(required).filter((name) => !Object.hasOwn(properties, name));
  if (type !== "object" || undeclared.length === 0) return schema;
  const anyOther = isFields(additionalProperties) && !patternProperties ? additionalProperties : {};
  return {
    ...schema,
    properties: { ...properties, ...Object.fromEntries(undeclared.map((name) => [name, anyOther])) },
  };
}
