import { type Fields, fieldsOf, isFields } from "../../../protocol/messages.js";
import { mapSubschemas, omit } from "./keywords.js";

export function isPointer(reference: unknown): reference is string {
  return typeof reference === "string" && (reference === "#" || reference.startsWith("#/"));
}

/** Undefined if the pointer leads nowhere. */
export function follow(base: Fields, pointer: string): unknown {
  try {
    const keys = decodeURIComponent(pointer).split("/").slice(1);
    const step = (parent: unknown, key: string) => Object(parent)[key.replaceAll("~1", "/").replaceAll("~0", "~")];
    return keys.reduce(step, base);
  } catch {
    return undefined;
  }
}

/** Pointers inside such a schema start from it, and not from the root. */
export function hasOwnBase({ $id }: Fields): boolean {
  return typeof $id === "string" && /^[^#]/.test($id);
}

/** A schema without what must not be there twice, for use in a second place. */
export function copyOf(schema: Fields): Fields {
  return omit(schema, ["$schema", "$id", "$anchor", "$defs", "definitions"]);
}

/**
 * Copies into the root's `$defs` each target that a repair is about to move or change. So too each that is found only
 * from an enclosing schema, which a generator has nested without adjusting its pointers.
 */
export function withStableReferences(root: Fields, willChange?: (pointer: string) => boolean): Fields {
  if (!JSON.stringify(root).includes('"$ref"')) return root;
  const names = new Map<unknown, string>();
  const copies: Fields = {};
  let count = 0;
  const visit = (schema: unknown, outer: Fields[]): unknown => {
    if (!isFields(schema) || (schema !== root && hasOwnBase(schema))) return schema;
    const enclosing = [...outer, schema];
    const visited = mapSubschemas(schema, (subschema) => visit(subschema, enclosing));
    const { $ref } = schema;
    if (!isPointer($ref)) return visited;
    const base = [root, ...enclosing.toReversed()].find((candidate) => follow(candidate, $ref) !== undefined);
    if (!base || (base === root && !willChange?.($ref))) return visited;
    const target = follow(base, $ref);
    if (!names.has(target)) {
      while (`moved${++count}` in fieldsOf(root.$defs));
      const name = `moved${count}`;
      names.set(target, name);
      copies[name] = visit(isFields(target) ? copyOf(target) : target, [base]);
    }
    return { ...visited, $ref: `#/$defs/${names.get(target)}` };
  };
  const stable = visit(root, []) as Fields;
  return names.size > 0 ? { ...stable, $defs: { ...fieldsOf(stable.$defs), ...copies } } : root;
}
