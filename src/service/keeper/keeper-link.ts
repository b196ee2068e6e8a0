// The master's side of the keeper.
import type { Server } from "node:net";
import type { Settings } from "../../config/settings.js";
import { handleOf } from "../../master/http/socket-handles.js";
import { requestShutdown } from "../../master/shutdown.js";
import { ExitCode, type HoldSocket, KEEPER_VARIABLE } from "./protocol.js";

const inheritedAddress = process.env[KEEPER_VARIABLE];

export const hasKeeper = inheritedAddress !== undefined;

/** Has the keeper start another master without its sockets, if those are not on the configured address. */
export function exitIfAddressChanged(listen: Settings["listen"]): void {
  if (inheritedAddress && inheritedAddress !== addressOf(listen)) process.exit(ExitCode.rebind);
}

/** Gives the keeper its own descriptor for each socket, so that the port stays open when this process ends. */
export async function shareSockets(listen: Settings["listen"], servers: Server[]): Promise<void> {
  for (const [index, server] of servers.entries()) {
    const message: HoldSocket = { type: "hold-socket", address: addressOf(listen), index };
    await new Promise((resolve) => process.send?.(message, handleOf(server), resolve));
  }
}

/** launchd starts a new keeper when one dies, and its master needs the port and the state directory. */
export function stopWhenKeeperDies(): void {
  const stopAtOnce = () => {
    requestShutdown("the keeper's death");
    // A second request skips the drain.
    requestShutdown("the keeper's death");
  };
  if (process.connected) process.on("disconnect", stopAtOnce);
  else stopAtOnce();
}

function addressOf({ host, port }: Settings["listen"]): string {
  return `${host}:${port}`;
}
