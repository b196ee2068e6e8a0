import { once } from "node:events";
import type { Server as HttpServer } from "node:http";
import { type AddressInfo, createServer, type ListenOptions, type Server } from "node:net";
import { setImmediate as afterPendingInput } from "node:timers/promises";
import type { Settings } from "../../config/settings.js";
import { isListening, isPortFree, LOOPBACK } from "../../supervision/ports.js";
import { codeOf, Failure, messageOf, UsageFailure } from "../../util/failure.js";
import { settlesWithin } from "../../util/waiting.js";
import { HandOver } from "./hand-over.js";
import { BACKLOG } from "./socket-handles.js";

export interface Address {
  host: string;
  port: number;
}

export interface Listener {
  /** What to give clients. */
  url: string;
  /** Only for sockets that systemd or the keeper holds. */
  handOver?: HandOver;
  /** Returns the addresses that should now be free: none, for sockets that systemd or the keeper holds. */
  close(): Promise<Address[]>;
}

/** Gives the listening sockets to the keeper. */
export type ShareSockets = (servers: Server[]) => Promise<void>;

const FIRST_INHERITED_FD = 3;
const LAST_ANSWERS_MS = 400;
/** Not a time, which a busy machine could use up before the queue is read. */
const MAX_ACCEPT_TURNS = 200;

/**
 * Binds the configured address, or takes over the sockets that systemd or the keeper passed in. `prepare` runs before any
 * request is taken, and not at all if the port is in use.
 */
export async function listen(
  http: HttpServer,
  { host, port }: Settings["listen"],
  prepare: () => Promise<unknown>,
  shareSockets?: ShareSockets,
): Promise<Listener> {
  const inherited = process.env.LISTEN_PID === String(process.pid) ? Number(process.env.LISTEN_FDS) || 0 : 0;
  const servers: Server[] = [http];
  const alsoOn = async (options: ListenOptions | { fd: number }) => {
    const server = createServer({ noDelay: true }, (socket) => http.emit("connection", socket));
    await once(server.listen(options, BACKLOG), "listening");
    servers.push(server);
  };
  if (inherited > 0) {
    await prepare();
    // Node marks these descriptors close-on-exec as it starts, so no child gets them.
    await once(http.listen({ fd: FIRST_INHERITED_FD }, BACKLOG), "listening");
    for (let offset = 1; offset < inherited; offset++) await alsoOn({ fd: FIRST_INHERITED_FD + offset });
  } else {
    // "localhost" may resolve to either loopback address, and clients are given 127.0.0.1.
    const primary = host === "localhost" ? LOOPBACK : host;
    const explain = (error: unknown) => Promise.reject(cannotListen(primary, port, error));
    if (port !== 0) {
      // This fails unless the host is an address of this machine.
      await isPortFree(0, primary).catch(explain);
      if (await isListening(port, primary)) throw portInUse(primary, port);
    }
    await prepare();
    await once(http.listen({ host: primary, port, backlog: BACKLOG }), "listening").catch(explain);
    // Clients that are given "localhost" may try ::1 first. Not every machine has it.
    if (primary === LOOPBACK) await alsoOn({ host: "::1", port: (http.address() as AddressInfo).port }).catch(() => {});
  }
  const addresses = servers
    .map((server) => server.address() as AddressInfo)
    .map(({ address, port }) => ({ host: address, port }));
  const isHeld = inherited > 0 || shareSockets !== undefined;
  const handOver = isHeld ? new HandOver(http, servers) : undefined;
  await shareSockets?.(servers);
  return {
    url: urlOf(addresses[0] as Address),
    handOver,
    async close() {
      // A proxy cannot send a call on to another replica if its connection is cut without an answer.
      await acceptQueued(http);
      const closed = servers.map((server) => new Promise((resolve) => server.close(resolve)));
      await settlesWithin(LAST_ANSWERS_MS, Promise.all(closed));
      http.closeAllConnections();
      return isHeld ? [] : addresses;
    },
  };
}

/** Closing a port resets the connections in its queue, of which a turn of the event loop may accept only one. */
async function acceptQueued(http: HttpServer): Promise<void> {
  let quietTurns = 0;
  http.on("connection", () => {
    quietTurns = 0;
  });
  // The first turn may be past its input already.
  for (let turn = 0; turn < MAX_ACCEPT_TURNS && quietTurns++ < 2; turn++) await afterPendingInput();
}

export function urlOf({ host, port }: Address): string {
  const reachable = ["0.0.0.0", "::", "localhost"].includes(host) ? LOOPBACK : host;
  return `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}`;
}

function cannotListen(host: string, port: number, error: unknown): Failure {
  if (codeOf(error) === "EADDRINUSE" || codeOf(error) === "EACCES") return portInUse(host, port);
  return new UsageFailure(
    `Cannot listen on ${host}: ${messageOf(error)}. Set listen.host to an address of this machine.`,
  );
}

function portInUse(host: string, port: number): Failure {
  return new Failure(
    `Port ${port} on ${host} is in use or not allowed. Stop what holds it, or choose another with --port or listen.port.`,
  );
}
