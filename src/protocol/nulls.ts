// Serializers in Go, Java, C# and Python write null for a member that is not set.
// https://github.com/Azure/data-api-builder/issues/3599
// The shapes say where the protocol's own objects are. A test holds them to the SDK's schemas, which would double a
// worker's start-up time.
import { type Fields, isFields, META } from "./messages.js";
import { SUBSCHEMA_KEYWORDS } from "./schema-keywords.js";

/** An object of the protocol's, or a list of them. A member that is not named, by itself or by "*", is not looked into. */
type Shape = Map<string, Member | ((holder: Fields) => Member | undefined)>;
type Member = Shape | typeof NULLABLE;

/** Data in which null is a value, even at its top. */
const NULLABLE = Symbol();
/** Keeps the stack from overflowing. A tool whose schema goes deeper is left out anyway. */
const MAX_DEPTH = 200;

const shape = (members: Record<string, NonNullable<ReturnType<Shape["get"]>>>): Shape =>
  new Map(Object.entries(members));
const each = (member: Member) => shape({ "*": member });
const FLAT = shape({});

const SCHEMA = shape({ default: NULLABLE, const: NULLABLE, example: NULLABLE });
for (const [form, keywords] of Object.entries(SUBSCHEMA_KEYWORDS))
  for (const keyword of keywords.split(" ")) SCHEMA.set(keyword, form === "map" ? each(SCHEMA) : SCHEMA);

const IMPLEMENTATION = shape({ icons: FLAT });
const TOOL = shape({ icons: FLAT, annotations: FLAT, execution: FLAT, inputSchema: SCHEMA, outputSchema: SCHEMA });
const PROMPT = shape({ icons: FLAT, arguments: FLAT });
const RESOURCE = shape({ icons: FLAT, annotations: FLAT });
const CONTENT = shape({ icons: FLAT, annotations: FLAT, resource: FLAT });
CONTENT.set("content", CONTENT);

/** Every member is a flag or a set of features, down to an extension's own settings. */
const CAPABILITY = shape({ experimental: FLAT, extensions: FLAT });
CAPABILITY.set("*", CAPABILITY);

const META_OBJECT = shape({
  "*": NULLABLE,
  progressToken: FLAT,
  "io.modelcontextprotocol/related-task": FLAT,
  ...Object.fromEntries(Object.values(META).map((key) => [key, FLAT])),
  [META.clientInfo]: IMPLEMENTATION,
  [META.serverInfo]: IMPLEMENTATION,
  [META.clientCapabilities]: CAPABILITY,
});

/** A client's result. One with an action holds what a person has entered. */
const ANSWER = shape({
  _meta: META_OBJECT,
  roots: FLAT,
  content: (answer) => ("action" in answer ? undefined : CONTENT),
});
const FORM_FIELD = shape({ oneOf: FLAT, items: shape({ anyOf: FLAT }) });

export const PARAMS = shape({
  _meta: META_OBJECT,
  data: NULLABLE,
  task: FLAT,
  capabilities: CAPABILITY,
  clientInfo: IMPLEMENTATION,
  notifications: FLAT,
  ref: FLAT,
  argument: FLAT,
  context: FLAT,
  inputResponses: each(ANSWER),
  requestedSchema: shape({ properties: each(FORM_FIELD) }),
  messages: shape({ content: CONTENT }),
  modelPreferences: shape({ hints: FLAT }),
  tools: TOOL,
  toolChoice: FLAT,
});

export const CLIENT_MESSAGE = shape({ result: ANSWER });

export const SERVER_RESULT = shape({
  _meta: META_OBJECT,
  capabilities: CAPABILITY,
  serverInfo: IMPLEMENTATION,
  tools: TOOL,
  prompts: PROMPT,
  resources: RESOURCE,
  resourceTemplates: RESOURCE,
  content: CONTENT,
  // Before 2026-07-28, whose results have a type, it had to be an object.
  structuredContent: ({ resultType }) => (resultType ? NULLABLE : undefined),
  contents: FLAT,
  messages: shape({ content: CONTENT }),
  completion: FLAT,
  task: FLAT,
  inputRequests: each(shape({ params: PARAMS })),
});

/** Deletes the null members of the protocol's own objects, in place. */
export function dropNulls<Value>(value: Value, members: Shape, depth = 0): Value {
  if (depth > MAX_DEPTH) return value;
  if (Array.isArray(value)) for (const item of value) dropNulls(item, members, depth + 1);
  if (!isFields(value)) return value;
  for (const key in value) {
    const child = value[key];
    if (typeof child !== "object") continue;
    const named = members.get(key) ?? members.get("*");
    const member = typeof named === "function" ? named(value) : named;
    if (member === NULLABLE) continue;
    if (child === null) delete value[key];
    else if (member) dropNulls(child, member, depth + 1);
  }
  return value;
}
