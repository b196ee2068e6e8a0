import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { BenchClient } from "./client.mjs";
import { gitStatus } from "./starts.mjs";
import { MCP_PROXY, repomux, withLaunched } from "./subjects.mjs";

/** V8 gives start-up garbage back some seconds after a process falls quiet. */
export const SETTLE_MS = 12_000;
const STREAMS = 1000;
const UNREAD_RESULTS = 40;
/** The default of 120 s would only make the run longer. */
const STALLED_WRITE_SECONDS = 15;
/** Long enough for the cut-off, and for the memory to return. */
const UNREAD_SECONDS = 45;

/** Without the echo server, which is the same behind every subject and the last in its tree. */
const total = (launched) =>
  launched
    .processes()
    .slice(0, -1)
    .reduce((sum, { megabytes }) => sum + megabytes, 0);

/** Memory does not depend on what else runs, so these go side by side. supergateway is left out: it starts a server per client. */
export async function measureIdleMemory(builds, home, report) {
  const settled = (subject, measure, place, prepare = async () => {}) =>
    withLaunched(subject, home, async (launched) => {
      const client = await BenchClient.open(launched);
      await prepare(client);
      await client.close();
      await sleep(SETTLE_MS);
      report.add(measure, subject.name, launched.processes()[place].megabytes);
    });
  const hundreds = builds.map((build) => repomux(home, { build, repoCount: 100 }));
  // The first run learns the server; an idle one has no need to start it.
  for (const hundred of hundreds) {
    await withLaunched(hundred, home, async (launched) => {
      const client = await BenchClient.open(launched);
      await client.request("tools/list");
      await client.close();
    });
  }
  const withoutEcho = builds.map((build) => repomux(home, { build, hostsEcho: false }));
  const one = repomux(home);
  await Promise.all([
    ...[...hundreds, MCP_PROXY].map((subject) => settled(subject, "Idle gateway (repomux: 100 repositories), MB", 0)),
    ...withoutEcho.map((subject) => settled(subject, "Idle worker after a git call, MB", 1, gitStatus)),
    settled({ ...one, env: { ...one.env, REPOMUX_SERVICE: "launchd" } }, "The keeper, under launchd only, MB", 0),
  ]);
}

export async function measureMemory(builds, home, report) {
  const timeouts = { stalledWrite: STALLED_WRITE_SECONDS };
  // Shared, so that there is one echo server here too.
  const gateways = builds.map((build) => repomux(home, { build, scope: "shared", timeouts }));
  for (const measure of [openStreams, unreadResults]) {
    await Promise.all(
      [...gateways, MCP_PROXY].map((subject) => withLaunched(subject, home, (launched) => measure(launched, report))),
    );
  }
}

async function warmedUp(launched) {
  const client = await BenchClient.open(launched);
  await client.echo("warm");
  await sleep(SETTLE_MS);
  return { client, megabytes: total(launched), processes: launched.processes().length };
}

async function openStreams(launched, report) {
  const before = await warmedUp(launched);
  report.add("All processes after a call to the server, MB", launched.name, before.megabytes);
  const clients = [before.client];
  for (let count = 0; count < STREAMS; count++) {
    clients.push(await BenchClient.open(launched));
    await clients.at(-1).openStream();
  }
  await sleep(SETTLE_MS);
  report.add("1,000 open streams: more MB", launched.name, total(launched) - before.megabytes);
  report.add("1,000 open streams: more processes", launched.name, launched.processes().length - before.processes);
  await Promise.all(clients.map((client) => client.close()));
}

async function unreadResults(launched, report) {
  const before = await warmedUp(launched);
  const stalled = await BenchClient.open(launched);
  const sockets = Array.from({ length: UNREAD_RESULTS }, () => {
    const { headers, body } = stalled.prepare("tools/call", {
      name: "echo",
      arguments: { text: "0123456789", times: 500_000 },
    });
    const lines = Object.entries({ ...headers, host: "127.0.0.1", "content-length": body.length }).map(
      ([name, value]) => `${name}: ${value}\r\n`,
    );
    const socket = connect(launched.port, "127.0.0.1")
      .pause()
      .on("error", () => {});
    socket.write(`POST /mcp HTTP/1.1\r\n${lines.join("")}\r\n${body}`);
    return socket;
  });
  let peak = 0;
  for (const end = performance.now() + UNREAD_SECONDS * 1000; performance.now() < end; await sleep(5000)) {
    // Throws if another client is not served meanwhile.
    await before.client.echo("meanwhile");
    peak = Math.max(peak, total(launched));
  }
  const add = (measure, sample) => report.add(`40 unread results of 5 MB: ${measure}`, launched.name, sample);
  add("more MB at the peak", peak - before.megabytes);
  add(`more MB after ${UNREAD_SECONDS} s`, total(launched) - before.megabytes);
  for (const socket of sockets) socket.resume();
  await sleep(3000);
  add("connections cut off", sockets.filter((socket) => socket.destroyed && socket.bytesRead < 5e6).length);
  for (const socket of sockets) socket.destroy();
  await Promise.all([before.client.close(), stalled.close()]);
}
