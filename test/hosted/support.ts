import { join } from "node:path";
import { beforeAll } from "vitest";
import { until } from "../support/processes.js";
import { ROOT, sharedSandbox } from "../support/sandbox.js";

/**
 * One gateway and worker for a file's tests, since starting them costs more than most tests do.
 * The function that it returns replaces the gateway's shared servers with a test's own.
 */
export function sharedHost() {
  const box = sharedSandbox();
  let gateway;
  beforeAll(async () => {
    gateway = await box.serve({});
  });
  return async (mcpServers) => {
    const earlierLogLength = gateway.log().length;
    box.writeConfig({ mcpServers });
    await gateway.reload();
    return { gateway, newLog: () => gateway.log().slice(earlierLogLength) };
  };
}

/** What the server of `startRemote` accepts. */
export const headers = { Authorization: "Bearer right" };

export async function startRemote(box, kind, port) {
  const remote = box.spawn(process.execPath, [join(ROOT, "test/fixtures/servers/remote.mjs"), kind, String(port)]);
  await until(() => remote.output.stdout.includes("listening"));
  return remote;
}

const DATABASE_SERVER = join(ROOT, "test/fixtures/servers/database.mjs");

/** A config entry for database.mjs. */
export function database(entry = {}, ...flags) {
  return { command: process.execPath, args: [DATABASE_SERVER, ...flags], ...entry };
}

/** Resolves with the origin of database.mjs as a remote server. */
export async function startRemoteDatabase(box) {
  const { output } = box.spawn(process.execPath, [DATABASE_SERVER, "--http"]);
  await until(() => output.stdout.endsWith("\n"));
  return output.stdout.trim();
}

/** The tag and the text of a call that must be refused. */
export async function refusalOf(calling) {
  const { _meta, content } = await calling;
  return { ..._meta?.["repomux/error"], text: content[0].text };
}

export const STATE_LOST = { code: "state_lost", ran: "no" };
