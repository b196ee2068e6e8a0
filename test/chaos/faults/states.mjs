// Faults that take an agent's state, and nothing else.
import { once } from "node:events";
import { eventually } from "../judge/assertions.mjs";
import { OWN_SERVER } from "../layout.mjs";

/** Kills the instance of one steady client. */
export async function killOwnServer({ crowds, gateway, journal, tree }, fault) {
  const client = `${crowds.steady.name}-${fault.index}`;
  const readyPid = async () => {
    const rows = (await gateway.workers()).flatMap(({ servers }) => servers);
    return rows.find(({ name, agent, state }) => name === OWN_SERVER && agent?.client === client && state === "ready")
      ?.pid;
  };
  const pid = await eventually("continuity", `the instance of ${client} to be ready`, readyPid);
  await journal.during({ ...fault, client, pid }, () => {
    tree.kill(pid);
    return eventually("continuity", `the end of pid ${pid} to be noticed`, async () => (await readyPid()) !== pid);
  });
}

/** As when they expire: running calls finish, and later requests get a 404. */
export function forgetSessions({ journal, site }, fault) {
  return journal.during(fault, () => {
    site.remote.send("forget");
    return once(site.remote, "message");
  });
}
