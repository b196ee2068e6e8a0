import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** Waits for a condition that has no event. The bound only ends a test that would otherwise hang. */
export async function until(holds, ms = 60_000) {
  const deadline = Date.now() + ms;
  for (;;) {
    const value = await holds();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${holds}`);
    await sleep(15);
  }
}

/** A zombie counts as gone: in a container, nobody may be there to reap it. */
export function isAlive(pid) {
  const state = spawnSync("ps", ["-p", String(pid), "-o", "state="], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

/** Holds a loopback port until `release`. */
export async function holdPort(port = 0) {
  const sockets = [];
  const server = createServer((socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(port, "127.0.0.1"), "listening");
  const release = () => {
    for (const socket of sockets) socket.destroy();
    return new Promise((resolve) => server.close(resolve));
  };
  return { port: server.address().port, release };
}

/** From below the ephemeral range, where no other test's connection can take it before it is used. */
export async function freePort() {
  for (;;) {
    const held = await holdPort(10_000 + Math.floor(Math.random() * 20_000)).catch(() => undefined);
    await held?.release();
    if (held) return held.port;
  }
}
