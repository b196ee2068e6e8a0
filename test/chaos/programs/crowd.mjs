// A process of clients that call without pause, and tell the harness when each call begins and how it ends.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { REPOS } from "../layout.mjs";
import { seeded } from "../random.mjs";
import { now } from "../time.mjs";
import { WatchedClient } from "./watched-client.mjs";
import { nextRequest, perform } from "./workload.mjs";

const CALLS_AT_ONCE = 2;
/** A call that is stuck behind a fault must not keep its client from calling everything else. */
const STUCK_MS = 2000;
/** More than the socket buffers hold. */
const UNREAD_BYTES = 16 * 1024 * 1024;

const { name: crowd, size, seed, url, token, folder, timeout, mayAsk } = JSON.parse(process.env.CROWD);
let isPaused = false;
let calls = 0;
let resumeReading;

process.on("disconnect", () => process.exit());
const members = await Promise.all(Array.from({ length: size }, (_, index) => enrol(index)));
process.on("message", (order) => {
  ORDERS[order.type](order);
  process.send({ type: "done" });
});
process.send({ type: "done" });
for (const member of members) for (let lane = 0; lane < CALLS_AT_ONCE; lane++) void keepCalling(member, lane);

const ORDERS = {
  pause(order) {
    isPaused = order.isPaused;
  },
  stopReading({ index, repo, server }) {
    const { client, home } = members[index];
    client.stall = new Promise((resolve) => {
      resumeReading = resolve;
    });
    void call({ client, home }, { tool: `${server}__record`, server, repo, padding: UNREAD_BYTES });
  },
  resumeReading: () => resumeReading(),
};

/** The eras alternate. A client names its repository in each call, in its URL or by its working directory. */
async function enrol(index) {
  const name = `${crowd}-${index}`;
  const report = (event) => process.send({ ...event, client: name, at: now() });
  const complain = (assertion, text) => report({ type: "complaint", assertion, text });
  const client = new WatchedClient(name, index % 2 ? "modern" : "legacy", complain, report);
  const routing = ["argument", "argument", "url", "cwd"][Math.floor(index / 2) % 4];
  const home = routing === "argument" ? undefined : REPOS[index % REPOS.length];
  await client.connect(routing === "url" ? `${url}/${home}` : url, {
    authorization: `Bearer ${token}`,
    ...(routing === "cwd" && { "repomux-cwd": encodeURIComponent(join(folder, home)) }),
  });
  return { client, home };
}

async function keepCalling(member, lane) {
  const random = seeded(`${seed}:${member.client.name}:${lane}`);
  for (;;) {
    await sleep(random.between(50, 250));
    if (!isPaused) await Promise.race([call(member, nextRequest(random, member.home, mayAsk)), sleep(STUCK_MS)]);
  }
}

async function call({ client, home }, wanted) {
  const request = { ...wanted, id: `${client.name}/${++calls}` };
  const signal = request.cancelAfterMs && AbortSignal.timeout(request.cancelAfterMs);
  client.report({ type: "began", request });
  const ending = await perform(client, home, request, { signal, timeout }).then(
    (error) => (error === undefined ? { outcome: "result" } : { outcome: "error", error }),
    (error) => ({ outcome: signal?.aborted ? "cancelled" : outcomeOf(error), error: describe(error) }),
  );
  client.report({ type: "ended", id: request.id, ...ending });
}

function outcomeOf(error) {
  if (/Request timed out/.test(error.message)) return "timeout";
  return /fetch failed|terminated/.test(error.message) ? "disconnected" : "error";
}

function describe(error) {
  return error.cause ? `${error.message}: ${error.cause.code ?? error.cause.message}` : error.message;
}
