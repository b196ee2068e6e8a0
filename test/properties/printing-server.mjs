// An older stdio server whose one tool prints its answer among other lines, in pieces that end where it is told.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const RESULTS = {
  initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "p", version: "1" } },
  "tools/list": { tools: [{ name: "print", inputSchema: { type: "object" } }] },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || !method) continue;
  const response = (result) => JSON.stringify({ jsonrpc: "2.0", id, result });
  if (method !== "tools/call") {
    console.log(response(RESULTS[method] ?? {}));
    continue;
  }
  const { before, after, text, newline, points } = params.arguments;
  const bytes = Buffer.from([...before, response({ content: [{ type: "text", text }] }), ...after, ""].join(newline));
  let start = 0;
  for (const end of [...points.map((point) => point % bytes.length).sort((a, b) => a - b), bytes.length]) {
    process.stdout.write(bytes.subarray(start, end));
    start = end;
    await sleep(0);
  }
}
