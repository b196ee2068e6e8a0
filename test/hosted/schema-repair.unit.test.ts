import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withOwnNames } from "../../src/master/catalog/schemas/argument-names.js";
import { forLegacyClient, repairTool } from "../../src/master/catalog/schemas/repair.js";
import { parseExact } from "../../src/util/exact-json.js";

const DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema";
const DRAFT_7 = "http://json-schema.org/draft-07/schema#";
const TEXT = { type: "string" };
const NUMBER = { type: "number" };
const ajv = new Ajv2020({ strict: false, addUsedSchema: false });

const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const repair = (inputSchema) => repairTool({ name: "t", inputSchema });
const accepts = (schema, value) => ajv.validate(schema, value);

/** Also holds the result to the meta-schema, and to needing no second repair. */
function listed(inputSchema) {
  const { definition, problem } = repair(inputSchema);
  expect(problem).toBeUndefined();
  const { $schema: _dialect, ...schema } = definition.inputSchema;
  expect(ajv.validateSchema(schema), ajv.errorsText()).toBe(true);
  expect(repairTool(definition).definition).toEqual(definition);
  return definition.inputSchema;
}

test.each([
  ["no arguments", object({}, { additionalProperties: false })],
  ["any allowed name", object({ "a.b-c_D": TEXT, ["x".repeat(64)]: TEXT, 1: TEXT })],
  ["odd names below the top", object({ filter: object({ "page[size]": NUMBER, $and: { type: "array", items: {} } }) })],
  ["properties named as keywords", object({ type: TEXT, items: TEXT, required: TEXT, pattern: TEXT, oneOf: TEXT })],
  ["data that looks like a schema", object({ a: { default: { type: "array" }, const: null, enum: [{ $ref: "x" }] } })],
  ["unknown keywords", object({ a: { ...TEXT, nullable: true, id: "a", "x-more": { type: "array" } } })],
  ["composition below the top", object({ a: { oneOf: [TEXT, { not: TEXT }] } }, { $schema: DRAFT_7 })],
  ["references", object({ a: TEXT, b: { $ref: "#/properties/a" }, c: { $ref: "#" } })],
  ["an anchor", object({ a: { $ref: "#name" } }, { $defs: { b: { $anchor: "name" } } })],
  ["an embedded schema", object({ a: object({ b: { $ref: "#/$defs/c" } }, { $id: "urn:a", $defs: { c: TEXT } }) })],
  ["huge bounds", object({ a: parseExact('{"maximum":9223372036854775807,"maxLength":18446744073709551615}') })],
  ["plain patterns", object({ a: { pattern: String.raw`^(?:a|\(?=)\\p{2}\-$` } })],
  ["classes", object({ a: { pattern: String.raw`^[a\[\]][b]\[[c]$` } })],
  ["a property named __proto__", object(JSON.parse('{"__proto__":{"type":"string"}}'))],
  ["a repeated enum value", object({ a: { enum: [1, 1] } })],
  ["a condition at the top", object({ a: TEXT, b: TEXT }, { if: { required: ["a"] }, else: { required: ["b"] } })],
  ["draft 7's dependencies", object({ a: TEXT }, { $schema: DRAFT_7, dependencies: { a: ["b"] } })],
  ["composition at the top of 2020-12", object({ a: TEXT }, { $schema: DRAFT_2020, anyOf: [{ required: ["a"] }] })],
])("a schema with %s is left as it is", (_, inputSchema) => {
  const tool = { name: "t", inputSchema };
  expect(repairTool(tool).definition).toBe(tool);
});

test.each([
  [true, {}],
  [false, { not: {} }],
  [[], {}],
  [{ type: "array" }, { type: "array", items: {} }],
  [
    { type: ["array", "null"], items: true },
    { type: ["array", "null"], items: {} },
  ],
  [
    { type: "array", items: [] },
    { type: "array", items: {} },
  ],
  [
    { type: "array", items: null },
    { type: "array", items: {} },
  ],
  [{ items: { anyOf: [{ type: "array" }, true] } }, { items: { anyOf: [{ type: "array", items: {} }, {}] } }],
  [{ additionalProperties: { type: "array" } }, { additionalProperties: { type: "array", items: {} } }],
  [
    { type: "array", prefixItems: [TEXT] },
    { type: "array", prefixItems: [TEXT], items: {} },
  ],
  [
    { prefixItems: [TEXT], items: false },
    { prefixItems: [TEXT], items: {}, maxItems: 1 },
  ],
  [{ items: [TEXT, NUMBER] }, { prefixItems: [TEXT, NUMBER], items: {} }],
  [
    { items: [TEXT], additionalItems: NUMBER },
    { prefixItems: [TEXT], items: NUMBER },
  ],
  [
    { items: [TEXT], additionalItems: false, maxItems: 5 },
    { prefixItems: [TEXT], items: {}, maxItems: 1 },
  ],
  [
    { minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false },
    { exclusiveMinimum: 0, maximum: 9 },
  ],
  [{ $id: "#name" }, { $anchor: "name" }],
  [{ $id: "#/properties/a" }, {}],
  [{ type: "int" }, { type: "integer" }],
  [{ type: ["STRING", "str", null] }, { type: ["string", "null"] }],
  [{ type: "any" }, {}],
  [
    { minLength: "1", uniqueItems: "true" },
    { minLength: 1, uniqueItems: true },
  ],
  [{ description: null, enum: null, required: null, default: null }, { default: null }],
  [{ properties: [], required: {}, allOf: [] }, { properties: {} }],
  [{ enum: [] }, { not: {} }],
  [{ required: ["b", "b"] }, { required: ["b"] }],
  [{ required: "b" }, { required: ["b"] }],
  [{ ...TEXT, required: false }, TEXT],
  [object({ b: { required: true }, c: { required: "true" } }), object({ b: {}, c: {} }, { required: ["b", "c"] })],
  [{ type: "object", required: ["b"] }, object({ b: {} }, { required: ["b"] })],
  [{ description: "Size", examples: "5" }, { description: 'Size\nexamples: "5"' }],
  [{ pattern: "^(?!x)" }, { description: 'Must also fit: {"pattern":"^(?!x)"}' }],
  [{ pattern: "\\p{L}" }, { description: String.raw`Must also fit: {"pattern":"\\p{L}"}` }],
  [{ pattern: "[a[]" }, { description: 'Must also fit: {"pattern":"[a[]"}' }],
  [{ pattern: "(" }, { description: 'Must also fit: {"pattern":"("}' }],
  [{ not: { pattern: "(?=x)" } }, { description: 'Must also fit: {"not":{"pattern":"(?=x)"}}' }],
  [{ oneOf: [{ pattern: "(" }, TEXT] }, { anyOf: [{ description: 'Must also fit: {"pattern":"("}' }, TEXT] }],
])("the property %j is listed as %j", (written, expected) => {
  expect(listed(object({ a: written })).properties).toEqual({ a: expected });
});

test.each([
  [{}, object({})],
  [{ type: "object" }, object({})],
  [{ type: ["object", "null"], properties: null, required: null }, object({})],
  [{ properties: { a: { ...TEXT, required: true } } }, object({ a: TEXT }, { required: ["a"] })],
  [object({ a: { items: [TEXT] } }, { $schema: DRAFT_7 }), expect.objectContaining({ $schema: DRAFT_2020 })],
  [object({ a: { items: [TEXT] } }), object({ a: { prefixItems: [TEXT], items: {} } })],
  [{ if: { required: ["a"] }, else: object({ b: TEXT }) }, object({ b: TEXT }, { description: expect.any(String) })],
  [{ $ref: "#/$defs/a", $defs: { a: object({ b: TEXT }) } }, object({ b: TEXT }, { $defs: expect.anything() })],
  [
    { allOf: [object({ a: TEXT }, { required: ["a"] }), object({ a: { minLength: 1 }, b: NUMBER })] },
    object({ a: { allOf: [TEXT, { minLength: 1 }] }, b: NUMBER }, { required: ["a"] }),
  ],
  [
    object({ a: TEXT, b: TEXT }, { description: "Finds", oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
    object(
      { a: TEXT, b: TEXT },
      { description: 'Finds\nMust also fit: {"oneOf":[{"required":["a"]},{"required":["b"]}]}' },
    ),
  ],
  [
    object({ a: TEXT }, { not: { required: ["a"] } }),
    object({ a: TEXT }, { description: 'Must also fit: {"not":{"required":["a"]}}' }),
  ],
])("the schema %j is listed as %j", (written, expected) => {
  expect(listed(written)).toEqual(expected);
});

describe("a union at the top", () => {
  const variant = (kind, properties) =>
    object(
      { kind: { const: kind }, ...properties },
      { required: ["kind", ...Object.keys(properties)], additionalProperties: false },
    );
  const union = { anyOf: [variant("say", { text: TEXT }), { $ref: "#/$defs/add" }] };
  const $defs = { add: variant("add", { sum: NUMBER }) };

  test("becomes one object that has every branch's properties and tells which go together", () => {
    const schema = listed({ ...union, $defs });
    const properties = { kind: { anyOf: [{ const: "say" }, { const: "add" }] }, text: TEXT, sum: NUMBER };
    expect(schema).toEqual(object(properties, { required: ["kind"], $defs, description: expect.any(String) }));
    expect(schema.description).toContain('{"kind":{"const":"add"},"sum":{}},"required":["kind","sum"]');
  });

  test("does so though it names 2020-12, and then allows the routing argument", () => {
    const schema = listed({ ...union, $defs, $schema: DRAFT_2020 });
    expect(accepts(schema, { kind: "add", sum: 1, repo: "api" })).toBe(true);
  });

  test("that names 2020-12 and adds no argument does so only for an older client", () => {
    const written = object({ a: TEXT }, { anyOf: [{ required: ["a"] }] });
    const { definition, isLoosened } = repair({ ...written, $schema: DRAFT_2020 });
    expect([definition.inputSchema.anyOf, isLoosened]).toEqual([written.anyOf, true]);
    expect(forLegacyClient(definition).inputSchema).toEqual({ ...listed(written), $schema: DRAFT_2020 });
  });

  test("ends though its references loop or fan out", () => {
    const twice = (index) => ({ allOf: Array(2).fill({ $ref: `#/$defs/${(index + 1) % 40}` }) });
    const looping = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [index, twice(index)]));
    expect(listed(object({ a: TEXT }, { ...twice(0), $defs: looping })).properties).toEqual({ a: TEXT });
  });
});

test.each([
  ["into a tuple", object({ a: { items: [NUMBER] }, b: { $ref: "#/properties/a/items/0" } }), 1, "1"],
  ["to a renamed property", object({ "a[]": NUMBER, b: { $ref: "#/properties/a%5B%5D" } }), 1, "1"],
  ["to a top with renamed properties", object({ $a: NUMBER, b: { $ref: "#" } }), { $a: 1 }, { $a: "1" }],
  ["into a branch", { anyOf: [object({ a: NUMBER }), object({ b: { $ref: "#/anyOf/0/properties/a" } })] }, 1, "1"],
  [
    "beside a pattern",
    object({ a: { oneOf: [NUMBER, { pattern: "(" }] }, b: { $ref: "#/properties/a/oneOf/0" } }),
    1,
    "",
  ],
  ["to nested definitions", object({ b: { items: { $ref: "#/$defs/c" }, $defs: { c: NUMBER } } }), [1], ["1"]],
])("a reference %s keeps its meaning", (_, written, right, wrong) => {
  const schema = listed(written);
  expect([accepts(schema, { b: right }), accepts(schema, { b: wrong })]).toEqual([true, false]);
});

describe("names", () => {
  const withNames = (names) => object(Object.fromEntries(names.map((name) => [name, TEXT])), { required: names });
  const digested = (start) => expect.stringMatching(new RegExp(`^${start}_[0-9a-f]{6}$`));

  test.each([
    [
      ["page[size]", "$filter", "ids[]", "first name"],
      ["page_size", "filter", "ids", "first_name"],
    ],
    [
      ["$filter", "filter"],
      [digested("filter"), "filter"],
    ],
    [
      ["Time<", "Time>"],
      [digested("Time"), digested("Time")],
    ],
    [
      ["", "名前", "x".repeat(65), "$repo", "$__proto__"],
      [digested(""), digested(""), digested("x{57}"), digested("repo"), digested("__proto__")],
    ],
  ])("%j are listed as %j", (names, expected) => {
    const { properties, required } = listed(withNames(names));
    expect([Object.keys(properties), required]).toEqual([expected, expected]);
  });

  test("whatever they are, are allowed, do not depend on their order and lead back to their own", () => {
    const name = fc.oneof(
      fc.string({ unit: fc.constantFrom(..."a_[$é"), maxLength: 3 }),
      fc.string({ size: "medium" }),
    );
    fc.assert(
      fc.property(fc.uniqueArray(name), (names) => {
        const { definition, ownNames } = repair(withNames(names));
        const { required } = definition.inputSchema;
        for (const shown of Object.keys(definition.inputSchema.properties)) expect(shown).toMatch(/^[\w.-]{1,64}$/);
        expect(repair(withNames(names.toReversed())).ownNames).toEqual(ownNames);
        const numbered = (keys) => Object.fromEntries(keys.map((key, index) => [key, index]));
        expect(withOwnNames(numbered(required), ownNames)).toEqual(numbered(names));
        expect(withOwnNames(numbered(names), ownNames)).toEqual(numbered(names));
      }),
    );
  });

  test("are changed in branches and dependencies too, and each says what it stands for", () => {
    const written = { $schema: DRAFT_2020, allOf: [object({ $top: NUMBER })], dependentRequired: { $top: ["$top"] } };
    expect(listed(written)).toEqual(
      object(
        { top: { ...NUMBER, description: 'Stands for "$top".' } },
        { $schema: DRAFT_2020, dependentRequired: { top: ["top"] } },
      ),
    );
  });
});

test.each([
  [{ $ref: "#/$defs/gone" }, '.$ref: "#/$defs/gone" points at nothing in the schema'],
  [{ $ref: "https://example.com/a.json" }, '.$ref: "https://example.com/a.json" points at nothing in the schema'],
  [{ type: "file" }, '.type: "file" is not a JSON type'],
  [{ items: { minimum: "low" } }, '.items.minimum: "low" is not a number'],
  [{ maxLength: -1 }, ".maxLength: -1 is not a count"],
  [{ enum: "a,b" }, '.enum: "a,b" is not a list'],
  [{ anyOf: TEXT }, '.anyOf: {"type":"string"} is not a list of schemas'],
  [{ anyOf: [TEXT, 5] }, ".anyOf.1: 5 is not a schema"],
  [{ required: [1] }, ".required: [1] is not a list of names"],
  ["string", ': "string" is not a schema'],
])("the property %j is past repair", (written, problem) => {
  expect(repair(object({ a: written })).problem).toBe(`inputSchema.properties.a${problem}`);
});

test("a schema that is nested without end costs only its tool", () => {
  const deep = Array.from({ length: 20_000 }).reduce((items) => ({ items }), {});
  expect(repair(object({ deep })).problem).toBe("its schema is nested too deeply");
});

test("an output schema is repaired only so far that SDK 1.x compiles it", () => {
  const kept = { tuple: { items: [TEXT] }, "a[]": { type: "array" }, mail: { pattern: "^(?!x)" } };
  const odd = { any: true, old: { id: "old", nullable: false, minimum: 0, exclusiveMinimum: true } };
  const { outputSchema } = repairTool({ inputSchema: {}, outputSchema: object({ ...kept, ...odd }) }).definition;
  expect(outputSchema).toEqual(object({ ...kept, any: {}, old: { exclusiveMinimum: 0 } }));
  expect(new Ajv({ strict: false }).validate(outputSchema, { old: 0 })).toBe(false);
});

test("an output that is nullable without a type may still be null", () => {
  const written = object({ a: { nullable: true, allOf: [TEXT] } });
  const { outputSchema } = repairTool({ inputSchema: {}, outputSchema: written }).definition;
  expect([null, "", 1].map((a) => accepts(outputSchema, { a }))).toEqual([true, true, false]);
});

describe("of generated schemas", () => {
  const name = fc.constantFrom("a", "b");
  const some = (keywords) =>
    fc
      .subarray(Object.keys(keywords), { maxLength: 3 })
      .chain((chosen) => fc.record(Object.fromEntries(chosen.map((keyword) => [keyword, keywords[keyword]]))));
  const schemas = (spoil) =>
    fc.letrec((tie) => {
      const inner = fc.oneof({ maxDepth: 3 }, fc.boolean(), tie("schema"), tie("schema"));
      const list = fc.array(inner, { minLength: 1, maxLength: 2 });
      const keywords = {
        type: fc.constantFrom("array", "object", "string", ["array", "null"]),
        properties: fc.dictionary(name, inner, { noNullPrototype: true }),
        required: fc.uniqueArray(name),
        enum: fc.constant([1, 1, "a"]),
        maxItems: fc.nat(2),
        ...{ items: inner, additionalProperties: inner, not: inner },
        ...{ prefixItems: list, allOf: list, anyOf: list, oneOf: list },
      };
      const spoilt = Object.entries(keywords).map(([keyword, value]) => [keyword, spoil(value)]);
      return { schema: some(Object.fromEntries(spoilt)).map((schema) => ({ ...schema })) };
    }).schema;
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(1, "a", null),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(name, tie("value"), { noNullPrototype: true }),
    ),
  }));

  test("a valid one allows the same values after its repair", () => {
    const valid = schemas((keyword) => keyword);
    fc.assert(
      fc.property(valid, fc.array(value, { minLength: 10 }), (a, values) => {
        const [before, after] = [object({ a }), listed(object({ a }))];
        for (const a of values) expect(accepts(after, { a }), JSON.stringify(a)).toBe(accepts(before, { a }));
      }),
    );
  });

  test("a damaged one is left out, or is valid after its repair", () => {
    const damaged = schemas((keyword) => fc.oneof(keyword, keyword, keyword, value));
    fc.assert(
      fc.property(damaged, (schema) => {
        const written = { ...schema, type: "object" };
        if (!repair(written).problem) listed(written);
      }),
    );
  });
});
