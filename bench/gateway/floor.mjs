// The least that two HTTP hops to a stdio server can cost: no guards, sessions, routing or logs.
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { Pool } from "undici";

const [port, ...server] = process.argv.slice(2);

function serve(onPort, relay) {
  return createServer((request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () =>
      relay(Buffer.concat(chunks), (body) => response.setHeader("content-type", "application/json").end(body)),
    );
  }).listen(onPort, "127.0.0.1");
}

if (process.send) {
  const child = spawn(server[0], server.slice(1));
  const pending = new Map();
  let lastId = 0;
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    const { id, respond } = pending.get(message.id);
    pending.delete(message.id);
    respond(JSON.stringify({ ...message, id }));
  });
  const http = serve(0, (body, respond) => {
    const message = JSON.parse(body);
    if (message.id === undefined) return respond("");
    pending.set(++lastId, { id: message.id, respond });
    child.stdin.write(`${JSON.stringify({ ...message, id: lastId })}\n`);
  });
  http.on("listening", () => process.send(http.address().port));
} else {
  const [workerPort] = await once(fork(process.argv[1], process.argv.slice(2)), "message");
  const pool = new Pool(`http://127.0.0.1:${workerPort}`);
  serve(Number(port), (body, respond) => {
    const chunks = [];
    pool.dispatch(
      { method: "POST", path: "/", body },
      {
        onRequestStart() {},
        onResponseData: (_, chunk) => chunks.push(chunk),
        onResponseEnd: () => respond(Buffer.concat(chunks)),
        onResponseError() {},
      },
    );
  });
}
