import { beforeAll, describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { sharedSandbox } from "../support/sandbox.js";
import { scriptedRemote } from "../support/scripted.js";
import { probe } from "../support/servers.js";

const TEXT = { type: "string" };
const DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema";
const tool = (name, properties, more = {}) => ({ name, inputSchema: { type: "object", properties, ...more } });
const TOOLS = [
  tool("list", { "page[size]": { type: "integer" }, $filter: TEXT, filter: TEXT, ids: { type: "array" }, any: true }),
  tool("either", {}, { $schema: DRAFT_2020, oneOf: [{ properties: { repo: TEXT } }, { properties: { id: TEXT } }] }),
  tool("upload", { body: { type: "file" } }),
];

const box = sharedSandbox();
let config;
let gateway;

/** A 2026 server that asks once, and then tells what it got. */
function regional({ method, params, args, request, answer }) {
  const tools = [tool("locate", { "cloud[region]": { ...TEXT, "x-mcp-header": "Region" } })];
  if (method === "server/discover") return answer({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } });
  if (method === "tools/list") return answer({ tools, ttlMs: 3_600_000 });
  if (method !== "tools/call") return false;
  const requestedSchema = { type: "object", properties: {} };
  const inputRequests = { sure: { method: "elicitation/create", params: { message: "Sure?", requestedSchema } } };
  if (!params.inputResponses) return answer({ resultType: "input_required", inputRequests, requestState: "asked" });
  return answer({ content: [{ type: "text", text: JSON.stringify([args, request.headers["mcp-param-region"]]) }] });
}

beforeAll(async () => {
  config = {
    repositories: { api: box.repo("api") },
    mcpServers: {
      odd: probe({ tools: JSON.stringify(TOOLS) }, { scope: "checkout" }),
      remote: { url: await scriptedRemote(box, regional) },
    },
    profiles: { searching: { token: "token-of-searching", toolSearch: true } },
  };
  gateway = await box.serve(config);
  // A call waits for a new server however long it takes, and a list does not.
  await (await gateway.connect("modern")).text("odd__echo", { text: "awake" });
});

const argumentsGot = async (client, ...call) => JSON.parse(await client.text(...call)).args;

describe.each(ERAS)("a %s client", (era) => {
  test("is shown a repaired schema, and its arguments arrive under the server's names", async () => {
    const client = await gateway.connect(era);
    const { properties } = (await client.sdk.listTools()).tools.find(({ name }) => name === "odd__list").inputSchema;
    const [size, filter] = Object.keys(properties);
    expect([size, filter]).toEqual(["page_size", expect.stringMatching(/^filter_\w{6}$/)]);
    expect([properties.ids, properties.any]).toEqual([{ type: "array", items: {} }, {}]);
    const given = { page_size: 5, [filter]: "a", filter: "b", any: { page_size: 1 }, repo: "api" };
    const own = { "page[size]": 5, $filter: "a", filter: "b", any: { page_size: 1 } };
    expect(await argumentsGot(client, "odd__list", given)).toEqual(own);
    expect(await argumentsGot(client, "odd__list", own)).toEqual(own);
    expect(await client.error("odd__list", { ...own, page_size: 6 })).toContain("are the same argument");
  });

  test("keeps a repo argument that only a branch declares", async () => {
    const client = await gateway.connect(era);
    const { inputSchema } = (await client.sdk.listTools()).tools.find(({ name }) => name === "odd__either");
    expect(Object.keys(inputSchema.properties)).toEqual(["repo", "id", "gateway_repo"]);
    expect(inputSchema).not.toHaveProperty("oneOf");
    expect(await argumentsGot(client, "odd__either", { repo: "theirs" })).toEqual({ repo: "theirs" });
  });

  test("has its arguments translated behind tool search", async () => {
    const client = await Object.create(gateway, { token: { value: "token-of-searching" } }).connect(era);
    expect(await client.text("find_tools", { query: "odd__list", limit: 1 })).toContain('"page_size":');
    const call = { name: "odd__list", arguments: { page_size: 5 } };
    expect(await argumentsGot(client, "use_tool", call)).toEqual({ "page[size]": 5 });
  });

  test("has them translated in a header, and in the round after a question", async () => {
    const client = await gateway.connect(era, { answers: { elicitation: () => ({ action: "accept", content: {} }) } });
    await expect.poll(client.toolNames).toContain("remote__locate");
    const got = await client.text("remote__locate", { cloud_region: "north" });
    expect(JSON.parse(got)).toEqual([{ "cloud[region]": "north" }, "north"]);
  });
});

test("a tool past repair is left out, and status, doctor and the log tell of it and of a loosened one", async () => {
  const warning = 'its tool "upload" is left out: inputSchema.properties.body.type: "file" is not a JSON type';
  expect(await (await gateway.connect("modern")).toolNames()).not.toContain("odd__upload");
  const warnings = [`Server "odd": ${warning}`, expect.stringMatching(/only the server checks it: either$/)];
  expect((await gateway.status()).warnings).toEqual(warnings);
  const { findings } = JSON.parse((await box.cli(["doctor", "--json"])).stdout);
  expect(findings.filter(({ check }) => check === "gateway").map(({ message }) => message)).toEqual(warnings);
  expect((await box.cli(["logs"])).stdout).toContain(warning);
});

test("the first call after a restart is translated from the stored catalog", async () => {
  await gateway.stop();
  const client = await (await box.serve(config)).connect("modern");
  expect(await argumentsGot(client, "odd__list", { page_size: 5 })).toEqual({ "page[size]": 5 });
});
