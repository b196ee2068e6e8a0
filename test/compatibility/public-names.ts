// Lists what users and their scripts rely on, one fact a line, by asking the built command and a running gateway.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { signIn } from "../dashboard/support.js";
import { until } from "../support/processes.js";
import { modernRequest, openSession } from "../support/raw.js";
import { PACKAGE } from "./installation.js";

/** Stops the gateway, since that is one of its routes. */
export async function publicNames(box, gateway) {
  const client = await gateway.connect("modern");
  await fillStatus(gateway, client);
  const schema = JSON.parse(readFileSync(join(PACKAGE, "config/config.schema.json"), "utf8"));
  const tools = (await client.sdk.listTools()).tools.filter(({ name }) => !name.includes("__"));
  const lists = {
    commands: await commandsUnder(box, []),
    configKeys: schemaFacts(schema, "config"),
    statusFields: fieldsOf(JSON.parse(await box.output("status", "--json")), "status"),
    metrics: metricsIn(await (await gateway.fetch("/metrics")).text()),
    tools: tools.flatMap(({ name, inputSchema }) => schemaFacts(inputSchema, name)),
    routes: await routeStatuses(gateway),
  };
  return Object.fromEntries(Object.entries(lists).map(([kind, facts]) => [kind, [...new Set(facts)].sort()]));
}

/** Some fields and metrics appear only once a server has run, or has failed. */
async function fillStatus(gateway, client) {
  await client.text("notes__echo", { text: "hello" });
  await client.error("probe__exit", { repo: "api", code: 3, stderr: "gone" });
  // Today this call is refused with `state_lost`. The recorded releases ran it.
  await client.call("probe__echo", { repo: "api", text: "hello" });
  await client.text("probe__echo", { repo: "api", text: "hello" });
  await until(async () => (await gateway.server("api", "probe")).lastError);
}

async function commandsUnder(box, words) {
  const help = await box.output(...words, "--help");
  const section = (title) => help.split(`\n${title}:\n`)[1]?.split("\n\n")[0] ?? "";
  const name = ["repomux", ...words].join(" ");
  const flags = [...section("Options").matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)( <)?/gm)].flatMap(
    ([, short, long, value]) => [short, long].filter(Boolean).map((flag) => `${name} ${flag}${value ? " VALUE" : ""}`),
  );
  const operands = help.split("\n")[0].match(/[<[](?!options|command)[^>\]]+/g) ?? [];
  const facts = [name, ...flags, ...operands.map((_, index) => `${name} takes argument ${index + 1}`)];
  for (const [, command] of section("Commands").matchAll(/^ {2}(?!help\b)([\w-]+)/gm))
    facts.push(...(await commandsUnder(box, [...words, command])));
  return facts;
}

/** Each fact says that something is accepted, so a schema that accepts more still has them all. */
function schemaFacts(schema, path) {
  const { properties = {}, required = [], additionalProperties, items, anyOf = [], type = [] } = schema;
  return [
    ...[type].flat().map((name) => `${path}: ${name}`),
    ...(schema.enum ?? []).map((value) => `${path} = ${value}`),
    ...anyOf.flatMap((choice) => schemaFacts(choice, path)),
    ...(items ? schemaFacts(items, `${path}[]`) : []),
    ...(typeof additionalProperties === "object" ? schemaFacts(additionalProperties, `${path}.*`) : []),
    ...Object.entries(properties).flatMap(([key, property]) => [
      ...schemaFacts(property, `${path}.${key}`),
      ...(required.includes(key) ? [] : [`${path}.${key} is optional`]),
    ]),
  ];
}

function fieldsOf(value, path) {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, `${path}[]`));
  if (value === null || typeof value !== "object") return [];
  return Object.entries(value).flatMap(([key, field]) => [`${path}.${key}`, ...fieldsOf(field, `${path}.${key}`)]);
}

function metricsIn(text) {
  const types = [...text.matchAll(/^# TYPE (\S+) (\S+)/gm)].map(([, name, type]) => `${name}: ${type}`);
  const labels = [...text.matchAll(/^(\w+)\{(.*)\}/gm)].flatMap(([, name, pairs]) =>
    [...pairs.matchAll(/(\w+)="/g)].map(([, label]) => `${name}{${label}}`),
  );
  return [...types, ...labels];
}

/** A gateway does not list its routes, so add a new one here before recording a release. */
async function routeStatuses(gateway) {
  const facts = [];
  const visit = async (method, path, init = {}) => {
    const response = await gateway.fetch(path, { method, ...init });
    await response.body?.cancel();
    facts.push(`${method} ${path} answers ${response.status}`);
  };
  for (const path of ["/", "/dashboard/main.js", "/healthz"]) await visit("GET", path, { headers: bearer("none") });
  for (const path of ["/api/status", "/metrics"]) await visit("GET", path);
  for (const path of ["/mcp", "/mcp/api"]) {
    await visit("POST", path, modernRequest("tools/list"));
    const headers = { "mcp-session-id": (await openSession(gateway)).id };
    for (const method of ["GET", "DELETE"]) await visit(method, path, { headers });
  }
  const { code } = await (await gateway.fetch("/api/dashboard/link", { body: {} })).json();
  await visit("POST", "/api/dashboard/sign-in", { body: { code }, headers: bearer("none") });
  const headers = bearer(await signIn(gateway));
  for (const action of ["snapshot", "reload", "restart", "sign-out"])
    await visit("POST", `/api/dashboard/${action}`, { body: { repo: "web" }, headers });
  for (const action of ["dashboard/link", "reload", "restart", "stop"])
    await visit("POST", `/api/${action}`, { body: { repo: "web" } });
  return facts;
}

function bearer(token) {
  return { authorization: `Bearer ${token}` };
}
