// A process of clients that call without pause, and tell the harness when each call begins and how it ends.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { REPOS, STATEFUL_CLIENTS, STATEFUL_SERVERS } from "../layout.mjs";
import { seeded } from "../random.mjs";
import { now } from "../time.mjs";
import { WatchedClient } from "./watched-client.mjs";
import { nextRequest, nextStatefulRequest, perform } from "./workload.mjs";

const CALLS_AT_ONCE = 2;
/** A call that is stuck behind a fault must not keep its client from calling everything else. */
const STUCK_MS = 2000;
/** More than the socket buffers hold. */
const UNREAD_BYTES = 16 * 1024 * 1024;

const { name: crowd, size, seed, url, token, folder, timeout, mayAsk } = JSON.parse(process.env.CROWD);
let isPaused = false;
let isStatePaused = false;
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
for (const member of members.slice(0, STATEFUL_CLIENTS))
  for (const server of Object.keys(STATEFUL_SERVERS)) void keepState(member, server);

const ORDERS = {
  pause(order) {
    isPaused = order.isPaused;
  },
  pauseState(order) {
    isStatePaused = order.isPaused;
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
  const usualRepo = REPOS[index % REPOS.length];
  const home = routing === "argument" ? undefined : usualRepo;
  await client.connect(routing === "url" ? `${url}/${home}` : url, {
    authorization: `Bearer ${token}`,
    ...(routing === "cwd" && { "repomux-cwd": encodeURIComponent(join(folder, home)) }),
    // Half of the 2026 clients show no identity, and are known by their name alone.
    ...(index % 4 === 1 && { "repomux-session": name }),
  });
  return { client, home, usualRepo };
}

async function keepCalling(member, lane) {
  const random = seeded(`${seed}:${member.client.name}:${lane}`);
  for (;;) {
    await sleep(random.between(50, 250));
    if (!isPaused) await Promise.race([call(member, nextRequest(random, member.home, mayAsk)), sleep(STUCK_MS)]);
  }
}

/** One call after the other, each relying on the state that the last result came from, until it is reported lost. */
async function keepState(member, server) {
  const random = seeded(`${seed}:${member.client.name}:${server}`);
  let belief = { expectsSince: now() };
  for (;;) {
    await sleep(random.between(100, 500));
    if (isPaused || isStatePaused) continue;
    const sentAt = now();
    const { state, code } = await call(member, { ...nextStatefulRequest(random, server, member.usualRepo), ...belief });
    if (state || code === "state_lost") belief = { expects: state, expectsSince: sentAt };
  }
}

async function call({ client, home }, wanted) {
  const request = { ...wanted, id: `${client.name}/${++calls}` };
  const signal = request.cancelAfterMs && AbortSignal.timeout(request.cancelAfterMs);
  client.report({ type: "began", request });
  const ending = await perform(client, home, request, { signal, timeout }).catch((error) => ({
    outcome: signal?.aborted ? "cancelled" : outcomeOf(error),
    error: describe(error),
  }));
  client.report({ type: "ended", id: request.id, ...ending });
  return ending;
}

function outcomeOf(error) {
  if (/Request timed out/.test(error.message)) return "timeout";
  return /fetch failed|terminated/.test(error.message) ? "disconnected" : "error";
}

function describe(error) {
  return error.cause ? `${error.message}: ${error.cause.code ?? error.cause.message}` : error.message;
}
