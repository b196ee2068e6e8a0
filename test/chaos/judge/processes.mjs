import { OWN_SERVER, serversOf } from "../layout.mjs";
import { canBind } from "../rig/ports.mjs";
import { poll } from "../time.mjs";
import { eventually, Violation } from "./assertions.mjs";

/** A process that is being stopped has at most 3.5 s. */
const EXIT_MS = 15_000;

/** Waits until every worker and server is ready and nothing else runs. Returns their pids, without the agents' own. */
export async function settle({ gateway, tree }) {
  const pids = await eventually("continuity", "every worker and server to be ready", async () => {
    const parts = (await gateway.workers()).flatMap((worker) => [
      worker,
      ...serversOf(worker.name).map((server) => worker.servers.find(({ name }) => name === server)),
    ]);
    return parts.every((part) => part?.state === "ready") && parts.map(({ pid }) => pid);
  });
  const isExpected = ({ pid, group }) => pid === gateway.keeperPid || pid === gateway.pid || pids.includes(group);
  await expectNone(async () => {
    const others = tree.list().filter((entry) => !isExpected(entry));
    // Agents' own instances come and go, so they are looked up each time.
    const own = (await gateway.workers()).flatMap(({ servers }) => servers.filter(({ name }) => name === OWN_SERVER));
    return others.filter(({ group }) => !own.some(({ pid }) => pid === group));
  });
  return pids;
}

/** With the gateway down. */
export async function expectNothingLeft({ site, tree }) {
  await expectNone(() => tree.list());
  for (const port of site.ports) if (!(await canBind(port))) throw new Violation("leftovers", `Port ${port} is taken`);
}

async function expectNone(findStrays) {
  if (await poll(EXIT_MS, async () => (await findStrays()).length === 0)) return;
  const strays = (await findStrays()).map(({ pid, argv }) => `${pid} ${argv.join(" ").slice(0, 60)}`);
  throw new Violation("leftovers", `${strays.length} processes are left over: ${strays.slice(0, 3).join("; ")}`);
}
