import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { scriptedRemote } from "../support/scripted.js";
import { refusalOf, STATE_LOST, sharedHost } from "./support.js";

const host = sharedHost();
const headers = { Authorization: "Bearer the-right-token" };
let servers = 0;

async function serve(script, entry = {}) {
  const url = `${await scriptedRemote(sandbox(), script)}/${++servers}`;
  const { gateway } = await host({ far: { url, headers, ...entry } });
  return gateway.connect("legacy");
}

/** A server with sessions, which answers an unknown one with `status`. `by` is the header that names a session. */
async function serveSessions(status, entry = {}, by = "mcp-session-id") {
  const remote = { sessions: new Set(), runs: 0, odd: undefined };
  const client = await serve((asked) => {
    const { method, request, response, write } = asked;
    if (remote.odd?.(asked)) return true;
    if (method === "initialize") {
      const session = `id=${randomUUID()}`;
      remote.sessions.add(session);
      response.setHeader(by === "cookie" ? "set-cookie" : by, session);
    } else if (!remote.sessions.has(request.headers[by])) return write("Who are you?", status, "text/plain");
    if (method === "tools/call") remote.runs++;
    return false;
  }, entry);
  expect(await client.text("far__run")).toBe("ran");
  return { remote, client };
}

test.each([401, 403, 404, 410])(
  "after a session is forgotten with %i, each call runs once on a new one",
  async (status) => {
    const { remote, client } = await serveSessions(status, { scope: "shared" });
    remote.sessions.clear();
    expect(await Promise.all([1, 2, 3].map(() => client.text("far__run")))).toEqual(["ran", "ran", "ran"]);
    expect(remote.runs).toBe(4);
  },
);

test.each(["mcp-session-id", "cookie"])(
  "an agent is told that its session by %s was forgotten with 401",
  async (by) => {
    const { remote, client } = await serveSessions(401, { headers: {} }, by);
    remote.sessions.clear();
    expect(await refusalOf(client.call("far__run"))).toMatchObject(STATE_LOST);
    expect([await client.text("far__run"), remote.runs]).toEqual(["ran", 2]);
  },
);

test.each([
  ["every request", () => true],
  ["all but the handshake", (method) => !method.includes("initialize")],
  ["calls", (method) => method === "tools/call"],
])("a token that is refused for %s is named, and costs the agent no session", async (_, isRefused) => {
  const { remote, client } = await serveSessions(401);
  remote.odd = ({ method, write }) => isRefused(method) && write('{"error":"token expired"}', 401);
  expect(await client.error("far__run")).toMatch(/saying "token expired". Check that token. Nothing was run/);
  remote.odd = undefined;
  expect([await client.text("far__run"), remote.runs]).toEqual(["ran", 2]);
});

test.each([400, 404, 410])("a tool's own error about a session, with %i, does not repeat its call", async (status) => {
  const { remote, client } = await serveSessions(404, { scope: "shared" });
  const error = { code: -32000, message: "The browser session is gone" };
  remote.odd = ({ method, send }) => method === "tools/call" && ++remote.runs && send({ error }, status);
  await expect(client.call("far__run")).rejects.toThrow(error.message);
  expect(remote.runs).toBe(2);
});

test("a server without sessions runs a call once, whose error with 400 is about a session", async () => {
  let runs = 0;
  const error = { code: -32000, message: "The browser session is gone" };
  const client = await serve(({ method, send }) => method === "tools/call" && ++runs && send({ error }, 400));
  await expect(client.call("far__run")).rejects.toThrow(error.message);
  expect(runs).toBe(1);
});

test.each([401, 404])("a call is not repeated when its stream's resumption gets %i", async (status) => {
  const { remote, client } = await serveSessions(status, { scope: "shared" });
  remote.odd = ({ method, resumesAfter, response, write }) => {
    if (resumesAfter) return response.writeHead(status).end();
    if (method !== "tools/call") return false;
    remote.runs++;
    remote.sessions.clear();
    return write("id: 1\nretry: 10\ndata: \n\n", 200, "text/event-stream");
  };
  expect(await client.error("far__run")).toContain("outcome of this call is unknown");
  expect(remote.runs).toBe(2);
});

const PAGE = `<!doctype html><style>${"p{color:red}".repeat(500)}</style><h1>Request blocked</h1>`;

test.each([400, 401, 403, 404, 405, 429, 503])("a page with %i is quoted, at a call and at connect", async (status) => {
  let isBlocked = false;
  const client = await serve(({ write }) => isBlocked && write(PAGE, status, "text/html"));
  await client.text("far__run");
  isBlocked = true;
  const atCall = await client.error("far__run");
  const atConnect = await (await serve(({ write }) => write(PAGE, status, "text/html"))).error("far__run");
  for (const error of [atCall, atConnect]) {
    expect(error).toMatch(new RegExp(`HTTP ${status}[^<{]*Request blocked`));
    expect(error.includes("Check that token")).toBe(status === 401);
  }
});

test("a refusal whose body never ends is still reported", async () => {
  const client = await serve(
    ({ method, response }) => method === "tools/call" && response.writeHead(403).write("Blocked"),
  );
  expect(await client.error("far__run")).toContain('HTTP 403, saying "Blocked"');
});

test.each([0, 5000])(
  "a server that gives a compressed body its plain length works, with %i more characters",
  async (size) => {
    const client = await serve(({ id, method, request, response }) => {
      if (method !== "tools/call" || !request.headers["accept-encoding"]?.includes("gzip")) return false;
      const body = JSON.stringify({ jsonrpc: "2.0", id, result: { content: [] } }) + " ".repeat(size);
      const head = { "content-type": "application/json", "content-encoding": "gzip", "content-length": body.length };
      return response.writeHead(200, { ...head, connection: "close" }).end(gzipSync(body));
    });
    expect(await client.text("far__run")).toBe("ran");
  },
);

test("an answer that breaks off says so", async () => {
  const head = { "content-type": "application/json", "content-length": 500, connection: "close" };
  const client = await serve(
    ({ method, response }) => method === "tools/call" && response.writeHead(200, head).end("{"),
  );
  expect(await client.error("far__run")).toMatch(
    /broke off its answer: .*content-length.*outcome of this call is unknown/,
  );
});
