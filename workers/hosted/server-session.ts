import type { LogLevel } from "../../src/logging/log-format.js";
import { type Era, type Fields, type Notification, type Reply, wantsLog } from "../../src/protocol/messages.js";
import type { Cancellation } from "../../src/util/cancellation.js";
import { messageOf } from "../../src/util/failure.js";
import { settlesWithin } from "../../src/util/waiting.js";
import { type Handshake, INTERNAL_REQUEST_META, RestartInEra, shakeHands } from "./handshake.js";
import { HangDetector } from "./hang-detector.js";
import { type ListKind, listAll, type WholeList } from "./list-all.js";
import { Peer } from "./peer.js";
import { OPTIONAL_WAIT_MS, SessionLists } from "./session-lists.js";
import { ServerSubscriptions } from "./subscriptions.js";
import { type TransportOptions, transportFor } from "./transports/open-transport.js";
import { HttpRefusal, ServerGone } from "./transports/transport.js";

export interface SessionOptions extends TransportOptions {
  /** The revision to speak. Without one, it is found out. */
  protocol?: string;
  rememberedEra?: Era;
  /** Set when starting over: whether the attempt before got any answer. */
  hasAnswered?: boolean;
  /** The answer to `roots/list`. A shared server has none. */
  roots?: Fields;
  /** A notification that belongs to no running call. */
  onNotification(notification: Notification): void;
  onStale(cause: string): void;
  log(level: LogLevel, message: string): void;
}

/** What a session needs of the connection that it is part of. */
export interface SessionOwner {
  /** Set once the connection has been told to stop. */
  stopCause(): string | undefined;
  onPeer(peer: Peer): void;
  onEnding(): void;
  onHung(cause: string): void;
  onListed(): void;
}

/**
 * The newest revision that has no member inside a capability, which some servers cannot parse.
 * https://github.com/modelcontextprotocol/java-sdk/issues/724
 */
const PLAINER_VERSION = "2025-06-18";
/** https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#backward-compatibility */
const SSE_STATUSES = [400, 404, 405];
const RELIST_ON = ["notifications/tools/list_changed", "notifications/prompts/list_changed"];
const PASS_ON = [
  "notifications/resources/list_changed",
  "notifications/resources/updated",
  "notifications/elicitation/complete",
];

/** The conversation with a server in one era, once its handshake is done. */
export class ServerSession {
  readonly lists: SessionLists;
  readonly subscriptions: ServerSubscriptions;
  readonly hangDetector: HangDetector;
  /** The most verbose level that an older server has been set to. */
  private logLevel?: string;
  private isClosed = false;

  /** Starts or reaches the server. It starts over if the handshake shows that another era, revision or transport is needed. */
  static async open(options: SessionOptions, owner: SessionOwner, mayRestart = true): Promise<ServerSession> {
    const { launch, roots, protocol, log } = options;
    const open = await transportFor(options);
    if (owner.stopCause()) throw new Error(owner.stopCause());
    let session: ServerSession | undefined;
    const peer: Peer = new Peer(open, {
      log,
      onEnding: () => session && owner.onEnding(),
      onStale: (cause) => session && !session.isClosed && options.onStale(cause),
      onChange: (notification) => session?.receive(notification) ?? true,
      localAnswer: (method) => (method === "roots/list" ? roots : undefined),
      onCall: () => session?.hangDetector.pingWhileSilent(peer),
      onAbandoned: () => session?.hangDetector.suspect(peer),
    });
    owner.onPeer(peer);
    try {
      const rememberedEra = launch.type === "sse" ? "legacy" : options.rememberedEra;
      const handshake = await shakeHands(peer, { protocol, rememberedEra, hasRoots: roots !== undefined });
      session = new ServerSession(peer, handshake, options, owner);
      return session;
    } catch (error) {
      const changes = owner.stopCause() ? undefined : changesAfter(error, options, peer, mayRestart);
      if (!changes) throw error;
      peer.transport.close(messageOf(error));
      await peer.transport.closed;
      if ("rememberedEra" in changes) log("info", `Starting over, since it ${messageOf(error)}`);
      if (changes.protocol)
        log("warn", `Starting over with protocol ${changes.protocol}, since on initialize it ${messageOf(error)}`);
      return ServerSession.open({ ...options, ...changes }, owner, false);
    }
  }

  private constructor(
    readonly peer: Peer,
    readonly handshake: Handshake,
    private readonly options: SessionOptions,
    owner: SessionOwner,
  ) {
    this.lists = new SessionLists(handshake.capabilities, (kind) => this.list(kind), owner.onListed);
    this.subscriptions = new ServerSubscriptions(handshake, this.request, () => void this.relist());
    this.hangDetector = new HangDetector(() => this.ping(), owner.onHung);
  }

  /** A request of our own, in the session's era. */
  readonly request = (method: string, params: Fields, cancellation?: Cancellation): Promise<Reply> => {
    const envelope = this.handshake.era === "modern" && { _meta: INTERNAL_REQUEST_META };
    return this.peer.request(method, { ...params, ...envelope }, { cancellation });
  };

  /** Whether one call can leave something behind for the next. A remote server needs a session for that. */
  get keepsState(): boolean {
    const { hasSession, hasCookies } = this.peer.transport;
    return this.options.launch.type === "stdio" || Boolean(hasSession || hasCookies);
  }

  ping(): Promise<Reply> {
    return this.request(this.handshake.era === "modern" ? "server/discover" : "ping", {});
  }

  list(kind: ListKind, cancellation?: Cancellation): Promise<WholeList> {
    return listAll((method, params) => this.request(method, params, cancellation), kind);
  }

  /** A tool or prompt, as this session lists it. */
  definitionOf(kind: "tools" | "prompts", name: unknown): Fields | undefined {
    return this.lists.latest[kind]?.items.find((item) => item.name === name);
  }

  async relist(): Promise<void> {
    try {
      await this.lists.refresh();
    } catch (error) {
      if (!this.isClosed) this.options.log("warn", `Kept its earlier lists, since it ${messageOf(error)}`);
    }
  }

  /** An older server has one level for all callers, so it only ever becomes more verbose. Each call filters its own. */
  async logAtLeast(level: string): Promise<void> {
    if (wantsLog(this.logLevel, level) || !this.handshake.capabilities.logging) return;
    this.logLevel = level;
    await settlesWithin(OPTIONAL_WAIT_MS, this.request("logging/setLevel", { level }));
  }

  close(): void {
    this.isClosed = true;
    this.hangDetector.stop();
    this.subscriptions.close();
  }

  /** Returns whether the notification is about the server rather than about a call. */
  private receive(notification: Notification): boolean {
    const { method } = notification;
    if (RELIST_ON.includes(method)) void this.relist();
    else if (PASS_ON.includes(method)) this.options.onNotification(notification);
    else if (method === "notifications/subscriptions/acknowledged") this.subscriptions.acknowledge();
    // A task is our own affair, which no client has asked for.
    else return method === "notifications/tasks/status";
    return true;
  }
}

/** What to do differently after a failed handshake. Undefined if there is nothing else to try. */
function changesAfter(
  error: unknown,
  { launch, protocol, rememberedEra, hasAnswered }: SessionOptions,
  { transport, messagesReceived }: Peer,
  mayRestart: boolean,
): Partial<SessionOptions> | undefined {
  if (launch.type === "http-or-sse" && error instanceof HttpRefusal && SSE_STATUSES.includes(error.status))
    return { launch: { ...launch, type: "sse" }, httpRefusal: error.message };
  const hasRun = transport.pid !== undefined || launch.type !== "stdio";
  if (!hasRun || protocol) return undefined;
  if (error instanceof RestartInEra && mayRestart)
    return { rememberedEra: error.era, hasAnswered: messagesReceived > 0 };
  const hasCrashed = error instanceof ServerGone || (error instanceof RestartInEra && error.era === "legacy");
  if (!hasCrashed || launch.type !== "stdio") return undefined;
  // One crash may have any cause. A start with the probe gives it a second chance, and shows whether it runs at all.
  if (mayRestart) return rememberedEra === "legacy" ? { rememberedEra: undefined } : undefined;
  // A server that has answered nothing is more likely broken than put off by what it was offered.
  return hasAnswered || messagesReceived > 0 ? { protocol: PLAINER_VERSION } : undefined;
}
