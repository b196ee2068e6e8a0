import { specTypeSchemas } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { readServerMessages, tidyClientBody } from "../../src/protocol/leniency.js";

const fromClient = (message) => tidyClientBody(structuredClone(message));
const fromServer = (message) => readServerMessages(structuredClone({ jsonrpc: "2.0", ...message }))[0];
const READERS = {
  ClientRequest: fromClient,
  ClientNotification: fromClient,
  ClientResult: (result) => fromClient({ result }).result,
  ServerRequest: (message) => fromServer({ ...message, method: "any" }),
  ServerNotification: (message) => fromServer({ ...message, method: "any" }),
  ServerResult: (result) => fromServer({ result }).result,
};

/** The path of every member that the SDK's schema names, with 0 for an item of a list. */
function* pathsIn({ _zod: { def } }, path = []) {
  for (const [key, member] of Object.entries(def.shape ?? {})) {
    yield [...path, key];
    yield* pathsIn(member, [...path, key]);
  }
  if (def.element) yield* pathsIn(def.element, [...path, 0]);
  if (def.valueType) yield* pathsIn(def.valueType, [...path, "name"]);
  for (const inner of [def.innerType, def.out, def.left, def.right, ...(def.options ?? [])])
    if (inner) yield* pathsIn(inner, path);
}

test.each(Object.entries(READERS))("null is unset for every member of the SDK's %s", (type, read) => {
  // A log message's data may be null, and we never list tasks.
  const paths = [...pathsIn(specTypeSchemas[type])].filter(
    (path) => !["method", "params.data"].includes(path.join(".")) && path[0] !== "tasks",
  );
  const isKept = (path) => {
    const message = path.reduceRight((inner, key) => (key === 0 ? [inner] : { [key]: inner }), null);
    return path.reduce((outer, key) => outer[key], read(message)) === null;
  };
  expect(paths.length).toBeGreaterThan(10);
  expect([...new Set(paths.filter(isKept).map((path) => path.join(".")))]).toEqual([]);
});

const DATA = { title: null, _meta: null, annotations: { title: null }, content: [{ annotations: null }] };
const property = { default: null, const: null, enum: [null, DATA], examples: [DATA] };

test.each([
  { result: { structuredContent: DATA, _meta: { own: null, more: DATA }, novel: DATA } },
  { result: { resultType: "complete", structuredContent: null } },
  { result: { content: [{ _meta: { own: null } }] } },
  {
    result: { tools: [{ inputSchema: { default: DATA, properties: { a: property, default: { items: property } } } }] },
  },
  { result: { capabilities: { extensions: { own: DATA } } } },
  { error: { code: 1, message: "No", data: null } },
  { error: { code: 1, message: "No", data: DATA } },
  { method: "notifications/message", params: { data: null } },
  { method: "sampling/createMessage", params: { metadata: DATA, messages: [{ content: [{ input: DATA }] }] } },
])("a server's data keeps its nulls: %j", (message) => {
  expect(fromServer(message)).toEqual({ jsonrpc: "2.0", ...message });
});

test.each([
  { params: { arguments: DATA, _meta: { own: null, more: DATA } } },
  { params: { inputResponses: { form: { action: "accept", content: DATA } } } },
  { result: { action: "accept", content: DATA } },
  { error: { code: 1, message: "No", data: DATA } },
])("a client's data keeps its nulls: %j", (message) => {
  expect(fromClient(message)).toEqual(message);
});

test("null is unset in a schema's keywords, and in the rounds and metadata of 2026-07-28", () => {
  const schema = (unset) => ({ properties: { default: { anyOf: [{ description: unset }] } }, required: unset });
  const result = (unset) => ({
    tools: [{ inputSchema: schema(unset) }],
    requestState: unset,
    inputRequests: { form: { params: { requestedSchema: { properties: { a: { default: unset } } } } } },
  });
  expect(fromServer({ result: result(null) }).result).toEqual(result(undefined));
  const params = (unset) => ({
    inputResponses: { roots: { roots: [{ name: unset }] } },
    _meta: {
      "io.modelcontextprotocol/logLevel": unset,
      "io.modelcontextprotocol/clientInfo": { title: unset },
      "io.modelcontextprotocol/clientCapabilities": { elicitation: { url: unset } },
    },
  });
  expect(fromClient({ params: params(null) })).toEqual({ params: params(undefined) });
});

test("a schema of any depth is read", () => {
  const schema = JSON.parse(`${'{"items":'.repeat(50_000)}{}${"}".repeat(50_000)}`);
  expect(readServerMessages({ jsonrpc: "2.0", id: 1, result: { tools: [{ inputSchema: schema }] } })).toHaveLength(1);
});
