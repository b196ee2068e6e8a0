// The Claude API limits the names of top-level properties, and of no others.
// https://code.claude.com/docs/en/mcp#tools-with-invalid-input-schemas
import { rejectedCall } from "../../../protocol/errors.js";
import { type Fields, fieldsOf } from "../../../protocol/messages.js";
import { digest } from "../../../util/crypto.js";
import { withTopLevelUnreferenced } from "./flatten.js";
import { listOf, mapValues, moveToDescription, withNote } from "./keywords.js";

const MAX_LENGTH = 64;
const ALLOWED = new RegExp(`^[\\w.-]{1,${MAX_LENGTH}}$`);
const DIGEST_LENGTH = 6;
/** The routing arguments, and the name that clients drop from an object. */
const RESERVED = ["repo", "gateway_repo", "__proto__"];
const RULES_ABOUT_NAMES = ["propertyNames", "dependencies", "dependentSchemas", "if", "then", "else"];

/** The server's name for each argument that is listed under another. */
export type OwnNames = Map<string, string>;

/** Takes a flattened schema. Undefined if every name is allowed. */
export function withAllowedNames(flat: Fields): { schema: Fields; ownNames: OwnNames } | undefined {
  const listedNames = newNames(Object.keys(fieldsOf(flat.properties)));
  if (listedNames.size === 0) return undefined;
  const rename = (name: string) => listedNames.get(name) ?? name;
  const renameAll = (names: unknown) => listOf<string>(names).map(rename);
  const own = moveToDescription(withTopLevelUnreferenced(flat), RULES_ABOUT_NAMES);
  // Descriptions and errors go on using the server's name.
  const withOwnName = (property: unknown, name: string) =>
    listedNames.has(name) ? withNote(fieldsOf(property), `Stands for ${JSON.stringify(name)}.`) : property;
  own.properties = mapKeys(mapValues(fieldsOf(own.properties), withOwnName), rename);
  if (own.required) own.required = renameAll(own.required);
  if (own.dependentRequired)
    own.dependentRequired = mapKeys(mapValues(fieldsOf(own.dependentRequired), renameAll), rename);
  return { schema: own, ownNames: new Map([...listedNames].map(([name, listed]) => [listed, name])) };
}

/** The server's own names pass as they are. */
export function withOwnNames(args: Fields, ownNames: OwnNames | undefined): Fields {
  if (!ownNames) return args;
  return mapKeys(args, (given) => {
    const name = ownNames.get(given);
    if (name !== undefined && Object.hasOwn(args, name))
      throw rejectedCall("invalid_arguments", `"${given}" and "${name}" are the same argument. Give only "${given}".`);
    return name ?? given;
  });
}

/** A contested name goes to none of those that want it, so that their order cannot change what it means. */
function newNames(names: string[]): Map<string, string> {
  const wanted = names.map((name) => (ALLOWED.test(name) ? name : (name.match(/[\w.-]+/g)?.join("_") ?? "")));
  const taken = new Set([...RESERVED, ...wanted.filter((name, index) => wanted.indexOf(name) !== index)]);
  const listedNames = new Map<string, string>();
  for (const [index, name] of names.entries()) {
    if (ALLOWED.test(name)) continue;
    const plain = wanted[index] ?? "";
    let listed = plain;
    while (!ALLOWED.test(listed) || taken.has(listed) || (listed !== plain && wanted.includes(listed)))
      listed = `${plain.slice(0, MAX_LENGTH - DIGEST_LENGTH - 1)}_${digest(name + listed, DIGEST_LENGTH)}`;
    taken.add(listed);
    listedNames.set(name, listed);
  }
  return listedNames;
}

function mapKeys(fields: Fields, replace: (key: string) => string): Fields {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [replace(key), value]));
}
