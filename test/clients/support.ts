import { holdPort } from "../support/processes.js";
import { probe } from "../support/servers.js";

/** Its server is shared, so that a restart costs no agent a refusal. */
export const configOf = (box, more = {}) => ({
  repositories: { api: box.path("api") },
  mcpServers: { p: probe({}, { scope: "checkout" }) },
  ...more,
});

export async function serve(box, more = {}) {
  box.repo("api");
  const gateway = await box.serve(configOf(box, more));
  // A call waits for a new server however long it takes, and a list or a subscription does not.
  await (await gateway.connect("modern")).text("p__echo", { text: "awake" });
  return gateway;
}

/** The old port is taken, so the next gateway must have another. */
export async function serveElsewhere(box, { port }) {
  const held = await holdPort(port).catch(() => undefined);
  box.defer(() => held?.release());
  return box.serve();
}
