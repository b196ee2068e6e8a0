import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { parseRequestBody } from "../../src/master/http/request-body.js";
import { RpcFailure } from "../../src/protocol/errors.js";
import { decodeHeaderValue, encodeHeaderValue } from "../../src/protocol/header-params.js";
import { stringifyExact } from "../../src/util/exact-json.js";
import { sharedSandbox } from "../support/sandbox.js";
import { probe } from "../support/servers.js";
import { edit, edited, seeded, textOf } from "./support.js";

const awkwardText = textOf(["[", "]", "{", "}", '"', "\\", '\\"']);

const UNLIMITED = { resize() {} };

describe("parsing", () => {
  test("a body is refused as too deep exactly when it is, whatever its strings hold", () => {
    const layers = fc.array(fc.tuple(fc.boolean(), awkwardText), { minLength: 195, maxLength: 205 });
    const property = fc.property(layers, (layers) => {
      const value = layers.reduce((inner, [isArray, text]) => (isArray ? [text, inner] : { [text]: inner }), 0);
      const parse = () => parseRequestBody(Buffer.from(JSON.stringify(value)), UNLIMITED);
      if (layers.length > 200) expect(parse).toThrow("nested more than 200 deep");
      else expect(JSON.stringify(parse())).toBe(JSON.stringify(value));
    });
    fc.assert(property, seeded(60));
  });

  test("a damaged body is read as JSON.parse reads it, or refused as a parse error", () => {
    const property = fc.property(fc.json(), edit, (json, edit) => {
      const text = edited(json, edit);
      const outcome = attempt(() => parseRequestBody(Buffer.from(text), UNLIMITED));
      const expected = attempt(() => JSON.parse(text));
      if (expected instanceof SyntaxError) expect(outcome instanceof RpcFailure && outcome.code).toBe(-32700);
      // Long numbers keep the digits that JSON.parse rounds away.
      else expect(JSON.stringify(JSON.parse(stringifyExact(outcome)))).toBe(JSON.stringify(expected));
    });
    fc.assert(property, seeded(1000));
  });

  test("any text survives a mirrored header", () => {
    const property = fc.property(textOf(["=?base64?", "?=", " ", "\t", "\r\n"], 5), (text) => {
      const header = encodeHeaderValue(text);
      expect(header).toMatch(/^[!-~]([ -~]*[!-~])?$/);
      expect(decodeHeaderValue(header)).toBe(text);
    });
    fc.assert(property, seeded(1000));
  });
});

describe("a running gateway", () => {
  const META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": { name: "test", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/logLevel": "info",
    progressToken: 1,
  };
  const PARAMS = [
    ["initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } }],
    ["server/discover", {}],
    ["tools/list", { cursor: "" }],
    ["tools/call", { name: "git_log", arguments: { repo: "api", limit: 1, cursor: "" } }],
    ["tools/call", { name: "old__whoami", arguments: { repo: "api" }, inputResponses: {} }],
    ["tools/call", { name: "new__whoami", arguments: {}, requestState: undefined }],
    ["prompts/get", { name: "old__greet", arguments: { who: "me" } }],
    ["resources/list", { cursor: "0" }],
    ["resources/read", { uri: "probe://cwd" }],
    ["resources/subscribe", { uri: "probe://cwd" }],
    ["resources/unsubscribe", { uri: "probe://cwd" }],
    ["logging/setLevel", { level: "info" }],
    ["notifications/cancelled", { requestId: 7 }],
    [
      "completion/complete",
      {
        ref: { type: "ref/prompt", name: "old__greet" },
        argument: { name: "repo", value: "a" },
        context: { arguments: {} },
      },
    ],
    [
      "completion/complete",
      { ref: { type: "ref/resource", uri: "probe://item/{id}" }, argument: { name: "id", value: "" } },
    ],
  ];
  /** Among them, objects that cannot be turned into text. */
  const wrongValue = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(undefined, null, "", "__proto__", "constructor", "\0", -1, [], { toString: 0 }, [{ toString: 0 }]),
  );
  const box = sharedSandbox();
  let gateway;
  let sessionId;

  beforeAll(async () => {
    const mcpServers = { old: probe(), new: probe({ era: "modern", scheme: "new" }, { scope: "shared" }) };
    gateway = await box.serve({ repositories: { api: box.repo("api") }, mcpServers });
    const client = await gateway.connect("legacy");
    for (const tool of ["old__whoami", "new__whoami"]) await client.text(tool);
    sessionId = client.transport.sessionId;
  });

  test.each(["legacy", "modern"])("answers a %s request with any one part wrong, and is not surprised", async (era) => {
    const property = fc.asyncProperty(fc.constantFrom(...PARAMS), fc.nat(), wrongValue, async (pair, place, value) => {
      const [method, params] = structuredClone(pair);
      const body = { jsonrpc: "2.0", id: 1, method, params };
      params._meta = era === "modern" ? structuredClone(META) : { progressToken: 1 };
      const headers =
        era === "modern"
          ? { "mcp-protocol-version": "2026-07-28", "mcp-method": method, "mcp-name": params.name ?? params.uri ?? "" }
          : { "mcp-session-id": sessionId };
      const places = placesIn(body);
      const [parent, key] = places[place % places.length];
      parent[key] = value;

      const response = await gateway.fetch("/mcp", { body, headers: { ...headers, accept: "application/json" } });
      const text = await response.text();
      const exchange = `${JSON.stringify(body)} got ${response.status} ${text}`;
      expect([200, 202, 400, 404], exchange).toContain(response.status);
      expect(text, exchange).not.toContain("failed unexpectedly");
      if (response.status === 202) return;
      const answer = JSON.parse(text);
      expect(Boolean(answer.result) !== (typeof answer.error?.message === "string"), exchange).toBe(true);
      if (response.status === 200) expect(answer.id, exchange).toEqual(JSON.parse(JSON.stringify(body)).id);
    });
    await fc.assert(property, seeded(1000));
    const { repos, sharedWorker } = await gateway.status();
    expect([...repos, sharedWorker]).toMatchObject([
      { restarts: 0, inFlight: 0 },
      { restarts: 0, inFlight: 0 },
    ]);
  });
});

function placesIn(value) {
  if (typeof value !== "object") return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

function attempt(run) {
  try {
    return run();
  } catch (error) {
    return error;
  }
}
