import { beforeAll, describe, expect, test } from "vitest";
import { ERAS, textOf } from "../support/clients.js";
import { isAlive, until } from "../support/processes.js";
import { CLI, sharedSandbox } from "../support/sandbox.js";
import { gate, probe } from "../support/servers.js";
import { asLines, handshake, MODERN_META, rawRelay, sdkOnRelay, toolCall } from "./relay.js";

const box = sharedSandbox();
const region = { type: "string", "x-mcp-header": "Region" };
const mirrored = { name: "mirrored", inputSchema: { type: "object", properties: { region } } };
const FORM = { mode: "form", message: "Name?", requestedSchema: { type: "object", properties: {} } };
let api;

beforeAll(async () => {
  api = box.repo("api é");
  const gateway = await box.serve({
    repositories: { api, web: box.repo("web"), off: { path: box.repo("off"), env: { A: "${UNSET}" } } },
    mcpServers: { p: probe({ era: "modern", tools: JSON.stringify([mirrored]) }, { scope: "checkout" }) },
  });
  // A call waits for a new server however long it takes, and a list does not.
  await (await gateway.connect("modern")).text("p__echo", { repo: "api", text: "awake" });
});

describe.each(ERAS)("a %s client", (era) => {
  test("is routed by its working directory, or by --repo", async () => {
    const here = await sdkOnRelay(box, era, { cwd: api });
    const pinned = await sdkOnRelay(box, era, { cwd: api, flags: ["--repo", "web"] });
    expect(JSON.parse(await here.text("p__whoami")).cwd).toBe(api);
    expect(JSON.parse(await pinned.text("p__whoami")).cwd).toBe(box.path("web"));
    const { contents } = await here.sdk.readResource({ uri: "probe://item/é" });
    expect(contents[0].text).toBe(`probe in ${api}`);
  });

  test("gets progress, cancels a call and answers a question", async () => {
    const elicit = () => ({ action: "accept", content: {} });
    const client = await sdkOnRelay(box, era, { cwd: api, elicit });
    const [held, abort] = [gate(box), new AbortController()];
    const options = { signal: abort.signal, onprogress: () => abort.abort() };
    await expect(client.text("p__wait", { gate: held.file }, options)).rejects.toThrow(/abort/i);
    await held.cancelled();

    const questions = { name: { method: "elicitation/create", params: FORM } };
    expect(JSON.parse(await client.text("p__ask", { questions })).name.action).toBe("accept");
    expect(client.errors).toEqual([]);
  });
});

test("adds the headers that mirror a tool's arguments, for a client that never listed", async () => {
  const relay = rawRelay(box, { cwd: api });
  relay.send(toolCall(1, "p__mirrored", { region: "São Paulo" }, MODERN_META));
  expect(JSON.parse(textOf((await relay.answer(1)).result)).args).toEqual({ region: "São Paulo" });
});

test("passes on a refusal that is not a drain's, without holding the call", async () => {
  const relay = rawRelay(box);
  relay.send(toolCall(1, "git_status", { repo: "off" }, MODERN_META));
  expect(textOf((await relay.answer(1)).result)).toMatch(/^Repository "off" is disabled.*Nothing was run\.$/);
});

test("passes unknown fields and large messages as they are", async () => {
  const relay = rawRelay(box, { cwd: api });
  const result = { content: [{ type: "text", text: "é😀\n".repeat(300_000), future: 1 }], future: [null] };
  relay.send(...handshake(), toolCall(1, "p__result", { result }));
  expect((await relay.answer(1)).result).toEqual(result);
});

test("answers what is piped in, batches included, and exits", async () => {
  const batch = [1, 2].map((id) => ({ jsonrpc: "2.0", id, method: "ping" }));
  const input = `${asLines(...handshake("2025-03-26"))}\r\n${JSON.stringify(batch)}`;
  const { code, stdout } = await box.cli(["stdio"], { input });
  expect(code).toBe(0);
  expect(stdout.split("\n")).toContain(JSON.stringify([1, 2].map((id) => ({ jsonrpc: "2.0", id, result: {} }))));
});

test("refuses a bad line alone, under its id where it has one", async () => {
  const relay = rawRelay(box, { cwd: api });
  relay.child.stdin.write("not json\n");
  relay.send({ id: 1 }, toolCall(2, "p__echo", { text: "x".repeat(17 * 1024 * 1024) }, MODERN_META));
  relay.send(toolCall(3, "p__echo", { text: "still here" }, MODERN_META));
  expect((await relay.answer(null)).error.code).toBe(-32700);
  expect((await relay.answer(1)).error.code).toBe(-32600);
  expect((await relay.answer(2)).error.message).toContain("16 MiB");
  expect(textOf((await relay.answer(3)).result)).toBe("still here");
});

test.each([
  [{ flags: ["--repo", "nope"] }, 'No repository is named "nope"'],
  [{ env: { REPOMUX_TOKEN: "wrong" } }, "refused the access token"],
])("with %j the handshake's error says why", async (options, cause) => {
  const relay = rawRelay(box, options);
  relay.send(...handshake());
  expect((await relay.answer("init")).error.message).toContain(cause);
});

test.each([
  ["closes stdin", (child) => child.stdin.end(), undefined],
  ["sends SIGTERM", (child) => child.kill(), undefined],
  ["of 2026 closes stdin", (child) => child.stdin.end(), MODERN_META],
])("when the client %s, it exits and the running call is cancelled", async (_how, leave, meta) => {
  const [relay, held] = [rawRelay(box, { cwd: api }), gate(box)];
  relay.send(...(meta ? [] : handshake()), toolCall(1, "p__wait", { gate: held.file }, meta));
  await held.reached();
  leave(relay.child);
  expect((await relay.exited).code).toBe(0);
  await held.cancelled();
});

test("exits when its parent dies, though stdin stays open", async () => {
  // The shell's own stdin, which the test holds, is handed on through descriptor 3.
  const script = '"$0" "$1" stdio <&3 & echo $! >&2; wait';
  const { child, output } = box.spawn("sh", ["-c", script, process.execPath, CLI], { stdio: Array(4).fill("pipe") });
  child.stdio[3].on("error", () => {}).write(asLines(...handshake()));
  const pid = await until(() => output.stdout.includes("serverInfo") && /^\d+$/m.exec(output.stderr)?.[0]);
  expect(isAlive(pid)).toBe(true);
  child.kill("SIGKILL");
  await expect.poll(() => isAlive(pid)).toBe(false);
  child.stdio[3].destroy();
});
