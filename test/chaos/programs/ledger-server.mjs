// A stdio server of either era whose one tool has a side effect: a line in the ledger, written before it answers.
// It uses no SDK, so that its many restarts cost little.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const [mark, settings] = process.argv.slice(2);
const { name, era, isStubborn, ledger } = JSON.parse(settings);
const worker = process.ppid;
/** Stands for all that this process remembers. */
const state = randomUUID();
const isModern = era === "modern";
const capabilities = { tools: {} };

// Only SIGKILL to the whole group ends both this process and its child.
if (isStubborn) {
  process.on("SIGTERM", () => {});
  spawn("sh", ["-c", "trap '' TERM; while :; do sleep 600; done", mark], { stdio: "ignore" });
} else {
  process.stdin.on("end", () => process.exit());
}

const METHODS = {
  ...(isModern
    ? { "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities }) }
    : {
        initialize: () => ({ protocolVersion: "2025-11-25", capabilities, serverInfo: { name, version: "1" } }),
        ping: () => ({}),
        "logging/setLevel": () => ({}),
      }),
  "tools/list": () => ({ tools: [{ name: "record", inputSchema: { type: "object" } }] }),
  "tools/call": record,
};

async function record({ arguments: { id, ms = 0, padding = 0, asks }, inputResponses, _meta }) {
  if (asks && !inputResponses) {
    const requestedSchema = { type: "object", properties: { client: { type: "string" } } };
    const who = { method: "elicitation/create", params: { message: id, requestedSchema } };
    return { resultType: "input_required", inputRequests: { who } };
  }
  appendFileSync(ledger, `${JSON.stringify({ id, pid: process.pid, worker, state })}\n`);
  const progressToken = _meta?.progressToken;
  if (progressToken !== undefined)
    send({ method: "notifications/progress", params: { progressToken, progress: 1, message: id } });
  await sleep(ms);
  const receipt = {
    id,
    server: name,
    state,
    folder: basename(process.cwd()),
    answer: inputResponses?.who.content.client,
  };
  return { content: [{ type: "text", text: JSON.stringify(receipt) + " ".repeat(padding) }] };
}

function send(message) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
}

process.stdout.on("error", () => {});
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  if (!METHODS[method]) return send({ id, error: { code: -32601, message: "Method not found" } });
  send({ id, result: { ...(isModern && { resultType: "complete" }), ...(await METHODS[method](params)) } });
});
