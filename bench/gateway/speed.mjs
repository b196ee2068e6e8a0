import { BenchClient } from "./client.mjs";
import { quantile } from "./report.mjs";
import { launch, MCP_PROXY, repomux, withLaunched } from "./subjects.mjs";

const ROUNDS = 5;
const CONNECTIONS = 32;
const WARM_UP_MS = 4000;
const ROUND_MS = 3000;
const ERA_LABELS = { legacy: "2025-11-25", modern: "2026-07-28" };

/** Each round starts with the next one, so that none always follows the same other. */
const inTurn = (subjects, round) => subjects.map((_, index) => subjects[(index + round) % subjects.length]);

/** Every subject is measured in each round, so that a slow spell of the machine hits them all. */
export async function measureCalls(subjects, home, report) {
  const benches = [];
  for (const subject of subjects) {
    const launched = await launch(subject, home);
    const clients = {};
    for (const era of subject.eras) {
      clients[era] = await Promise.all(Array.from({ length: CONNECTIONS }, () => BenchClient.open(launched, era)));
      await callsPerSecond(clients[era], WARM_UP_MS);
    }
    benches.push({ launched, clients });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { launched, clients } of inTurn(benches, round)) {
      const add = (measure, sample) => report.add(measure, launched.name, sample);
      for (const era of launched.eras)
        add(`Calls/s, 32 connections, ${ERA_LABELS[era]}`, await callsPerSecond(clients[era], ROUND_MS));
      const [one] = clients.legacy;
      const small = await timings(1000, (index) => one.echo(`call ${index}`));
      add("p50, one connection, ms", quantile(small, 0.5));
      add("p99, one connection, ms", quantile(small, 0.99));
      add("1 MB result, ms", quantile(await timings(15, (index) => one.echo(`${index}`.padEnd(10), 100_000)), 0.5));
    }
  }
  for (const { launched, clients } of benches) {
    await Promise.all(
      Object.values(clients)
        .flat()
        .map((client) => client.close()),
    );
    await launched.stop();
  }
}

export async function measureStarts(peers, home, report) {
  const [one, hundred, builtinsOnly] = [repomux(home), repomux(home, 100), repomux(home, 1, { hostsEcho: false })];
  const untilListed = (subject) =>
    withLaunched(subject, home, async (launched) => {
      const client = await BenchClient.open(launched, "legacy");
      const { tools } = await client.request("tools/list");
      const ms = performance.now() - launched.launchedAt;
      await client.close();
      if (!tools.some(({ name }) => name === "echo")) throw new Error(`${subject.name} did not list the tool`);
      return ms;
    });
  // An installed gateway has seen its servers before.
  for (const subject of [one, hundred]) await untilListed(subject);

  for (let round = 0; round < ROUNDS; round++) {
    for (const subject of inTurn([one, ...peers], round)) {
      const ms = await untilListed(subject);
      report.add("Launch to tools/list, ms", subject.name, ms);
      if (subject === MCP_PROXY) for (const measure of [HUNDRED, FIRST_EVER]) report.add(measure, subject.name, ms);
    }
    report.add(HUNDRED, "repomux", await untilListed(hundred));
    report.add(
      FIRST_EVER,
      "repomux",
      await untilListed({ ...one, env: { ...one.env, REPOMUX_STATE_DIR: `${home}/fresh-${round}` } }),
    );
    await withLaunched(builtinsOnly, home, async (launched) => {
      const client = await BenchClient.open(launched, "legacy");
      const [ms] = await timings(1, () => gitStatus(client));
      report.add("First call to a sleeping worker, ms", "repomux", ms);
      await client.close();
    });
  }
}

const HUNDRED = "The same with 100 repositories, ms";
const FIRST_EVER = "The same with a server never seen before, ms";

export async function gitStatus(client) {
  const { content } = await client.request("tools/call", { name: "git_status", arguments: {} });
  if (!content[0].text.includes("on branch")) throw new Error(`Wrong answer: ${content[0].text}`);
}

async function callsPerSecond(clients, ms) {
  const start = performance.now();
  let calls = 0;
  const loops = clients.map(async (client) => {
    while (performance.now() - start < ms) await client.echo(`call ${calls++}`);
  });
  await Promise.all(loops);
  return (calls * 1000) / (performance.now() - start);
}

async function timings(count, call) {
  const samples = [];
  for (let index = 0; index < count; index++) {
    const start = performance.now();
    await call(index);
    samples.push(performance.now() - start);
  }
  return samples;
}
