import { once } from "node:events";
import { connect } from "node:net";
import getPort, { clearLockedPorts } from "get-port";

export const LOOPBACK = "127.0.0.1";

const CONNECT_TIMEOUT_MS = 300;

let previousCheck: Promise<unknown> = Promise.resolve();

/** It binds as the real listener would, so a socket in TIME_WAIT counts as free. */
export function isPortFree(port: number, host: string = LOOPBACK): Promise<boolean> {
  // Checks run one at a time, or two checks of one port would each find the other.
  const check = previousCheck.then(async () => {
    // get-port refuses a port that it has handed out lately, and answers with another one when ours is taken.
    clearLockedPorts();
    return (await getPort({ port, host })) === port;
  });
  previousCheck = check.catch(() => {});
  return check;
}

/** For a port that clients are calling. `isPortFree` listens for a moment, and would reset a call that arrives then. */
export async function isListening(port: number, host: string, timeoutMs = CONNECT_TIMEOUT_MS): Promise<boolean> {
  const socket = connect({ port, host });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(timeoutMs) });
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || /^127(\.\d{1,3}){3}$/.test(host);
}
