import { asText, type Fields, isFields } from "../../../protocol/messages.js";
import { stringifyExact } from "../../../util/exact-json.js";
import { clip } from "../../../util/wording.js";
import { fits, formOf, isSchema, mapSubschemas } from "./keywords.js";
import { compiles } from "./portable-form.js";
import { follow, hasOwnBase, isPointer } from "./references.js";

interface Placed {
  schema: unknown;
  place: string;
  /** Where its pointers start. */
  base: Fields;
}

const MAX_QUOTED_LENGTH = 100;

/** The first fault in one of a tool's schemas, with its place. */
export function schemaProblem(key: "inputSchema" | "outputSchema", root: Fields): string | undefined {
  const all = allSchemasIn({ schema: root, place: key, base: root });
  const named = all.map(({ schema }) => schema).filter(isFields);
  const quote = (value: unknown) => clip(stringifyExact(value), MAX_QUOTED_LENGTH);
  for (const { schema, place, base } of all) {
    if (!isSchema(schema)) return `${place}: ${quote(schema)} is not a schema`;
    if (!isFields(schema)) continue;
    for (const [keyword, value] of Object.entries(schema))
      if (!fits(keyword, value)) return `${place}.${keyword}: ${quote(value)} is not ${formOf(keyword)}`;
    const { $ref, pattern, patternProperties } = schema;
    if (typeof $ref === "string" && !resolves($ref, base, named))
      return `${place}.$ref: ${quote($ref)} points at nothing in the schema`;
    // SDK 1.x compiles every output schema when it lists tools.
    const patterns = key === "outputSchema" ? [pattern ?? "", ...Object.keys(patternProperties ?? {})] : [];
    const broken = patterns.find((expression) => !compiles(asText(expression), "u"));
    if (broken) return `${place}: ${quote(broken)} is not a regular expression`;
  }
  return undefined;
}

function allSchemasIn(root: Placed): Placed[] {
  const all = [root];
  for (const { schema, place, base } of all) {
    if (!isFields(schema)) continue;
    mapSubschemas(schema, (subschema, keyword, key) =>
      all.push({
        schema: subschema,
        place: `${place}.${keyword}${key === undefined ? "" : `.${clip(String(key), MAX_QUOTED_LENGTH)}`}`,
        base: isFields(subschema) && hasOwnBase(subschema) ? subschema : base,
      }),
    );
  }
  return all;
}

function resolves(reference: string, base: Fields, schemas: Fields[]): boolean {
  const [address] = reference.split("#");
  if (isPointer(reference)) return isSchema(follow(base, reference));
  return schemas.some(({ $id, $anchor }) => reference === `#${$anchor}` || $id === reference || $id === address);
}
