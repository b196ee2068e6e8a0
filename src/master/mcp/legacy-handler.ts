import { failureReply, invalidParams, outcomeUnknown, RpcFailure, refusal } from "../../protocol/errors.js";
import {
  asText,
  fieldsOf,
  isRequest,
  LEGACY_VERSIONS,
  LOG_LEVELS,
  type Message,
  NEWEST_LEGACY_VERSION,
  type Notification,
  type Reply,
  type RpcRequest,
} from "../../protocol/messages.js";
import { merge } from "../../util/merge.js";
import { agentKeyOf, UNKNOWN_DIRECTORY } from "../context/request-context.js";
import { CancelledByClient } from "../routing/call-tracker.js";
import { canFailOver, leaveToAnotherReplica } from "../routing/failover.js";
import {
  CAPABILITIES,
  type ClientClaims,
  clientNameOf,
  type Inbound,
  type McpServices,
  SERVER_INFO,
  watchLists,
} from "./handler.js";
import { answeredEventId, findResumableCall, LegacyCall, requestIdIn, wasAnswered } from "./legacy-call.js";
import { legacyReply, statelessParams } from "./legacy-dialect.js";
import { LIST_KINDS, type ListKind, listChanged } from "./list-changes.js";
import { type Body, responseBody } from "./responder.js";
import type { Session } from "./session.js";
import { SessionTable } from "./session-table.js";

const VERSION_WITH_BATCHES = "2025-03-26";
const MAX_BATCH_SIZE = 256;
/** SDK clients reopen a stream only twice, so the two tries must span a restart. */
const RETRY_MS = 15_000;

/** Protocol 2025-03-26 to 2025-11-25. JSON-RPC errors go out as 200, since to these clients a 404 ends the session. */
export class LegacyHandler {
  readonly sessions: SessionTable;

  constructor(
    private readonly services: McpServices,
    signingKey: string,
  ) {
    this.sessions = new SessionTable(signingKey, services);
  }

  async initialize({ id, params = {} }: RpcRequest, { responder, context }: Inbound): Promise<void> {
    const { catalog, listChanges, viewers } = this.services;
    const instructions = await catalog.instructions(await viewers.locate(context));
    const protocolVersion =
      LEGACY_VERSIONS.find((version) => version === params.protocolVersion) ?? NEWEST_LEGACY_VERSION;
    const { access, agent, capabilities } = context;
    const created = this.sessions.create(access.profile, protocolVersion, agent.clientName, capabilities);
    created.session.listsAtStart = listChanges.digests(viewers.known(context));
    const result = { protocolVersion, capabilities: CAPABILITIES, serverInfo: SERVER_INFO, instructions };
    responder.setHeader("mcp-session-id", created.id);
    responder.finish(responseBody(id, { result }));
  }

  async post(body: Message | Message[], session: Session, inbound: Inbound): Promise<void> {
    const { responder } = inbound;
    responder.logLevel = () => session.logLevel;
    if (Array.isArray(body)) return this.batch(body, session, inbound);
    if (!isRequest(body)) {
      if (canFailOver(inbound.headers) && this.isAboutUnknownCall(body, session)) throw leaveToAnotherReplica();
      this.receive(body, session);
      return responder.end(202);
    }
    const call = new LegacyCall(body.id, session.claims.nonce, responder);
    if (session.claims.version >= NEWEST_LEGACY_VERSION) call.primeStream();
    responder.streamIfSlow();
    const answer = await this.answer(body, call, session, inbound);
    call.finish(answer?.body, answer?.status);
  }

  get(session: Session, inbound: Inbound): void {
    const { responder, headers } = inbound;
    if (!responder.canStream) throw refusal(406, "Accept must allow text/event-stream.");
    const lastEventId = String(headers["last-event-id"] ?? "");
    const call = findResumableCall(lastEventId, session.claims.nonce);
    const id = requestIdIn(lastEventId);
    if (call) {
      call.resume(responder);
    } else if (wasAnswered(lastEventId)) {
      responder.end(204);
    } else if (id !== undefined) {
      const { message, tag } = outcomeUnknown(
        "connection_lost",
        "The connection was cut, or the gateway restarted, before the answer was delivered.",
      );
      responder.send(responseBody(id, failureReply("", message, tag)), answeredEventId());
      responder.end();
    } else {
      this.openStream(session, inbound);
    }
  }

  delete(session: Session, { responder, context }: Inbound): void {
    session.end();
    this.services.presence.sessionEnded(agentKeyOf(context), session.claims.nonce);
    responder.end(200);
  }

  /** In this era a call outlives its connection, so cutting that off does not end it. */
  cancelCallsOf(profile: string): void {
    for (const session of this.sessions.all) if (session.profile === profile) session.cancelAllCalls();
  }

  endStreams(): void {
    for (const session of this.sessions.all) session.endStreams();
  }

  private isAboutUnknownCall({ id, method, params }: Message, session: Session): boolean {
    if (method === undefined) return !this.services.questions.awaits(id);
    return method === "notifications/cancelled" && ![...session.calls].some((call) => call.id === params?.requestId);
  }

  private receive(message: Message, session: Session): void {
    if (message.method === undefined) this.services.questions.receive(session.claims.nonce, message);
    else if (message.method === "notifications/cancelled") session.cancelCall(message.params?.requestId);
    else if (message.method === "notifications/roots/list_changed") session.directory.forget();
  }

  private openStream(session: Session, inbound: Inbound): void {
    const { responder, context } = inbound;
    const { listChanges, viewers } = this.services;
    responder.prelude = () => `retry: ${RETRY_MS}\n\n`;
    responder.logLevel = () => (session.streams.at(-1) === responder ? session.logLevel : undefined);
    const onListChange = (kind: ListKind) =>
      session.streams.at(-1) === responder && responder.notify(listChanged(kind));
    watchLists(this.services, inbound, onListChange);
    responder.openStream();
    session.addStream(responder);
    // A client that comes back may have missed anything.
    const now = listChanges.digests(viewers.known(context));
    for (const kind of LIST_KINDS) if (session.listsAtStart?.[kind] !== now[kind]) onListChange(kind);
    session.listsAtStart = undefined;
    void session.renewSubscriptions(context);
  }

  private async batch(messages: Message[], session: Session, inbound: Inbound): Promise<void> {
    const { responder } = inbound;
    const { version } = session.claims;
    if (version !== VERSION_WITH_BATCHES)
      throw refusal(400, `Protocol ${version} has no batches. Send one message per request.`);
    if (messages.length > MAX_BATCH_SIZE) throw refusal(413, `A batch holds at most ${MAX_BATCH_SIZE} messages.`);
    const pending = messages.flatMap((message) => {
      if (isRequest(message))
        return this.answer(message, new LegacyCall(message.id, session.claims.nonce, responder), session, inbound);
      this.receive(message, session);
      return [];
    });
    if (pending.length === 0) return responder.end(202);
    responder.streamIfSlow();
    const bodies = (await Promise.all(pending)).flatMap((answer) => (answer ? [answer.body] : []));
    if (responder.isStreaming || responder.mustStream || bodies.length === 0) {
      for (const body of bodies) responder.send(body);
      return responder.end();
    }
    responder.finish([...bodies.flatMap((body, index) => [index === 0 ? "[" : ",", body].flat()), "]"]);
  }

  /** Undefined for a request that the client cancelled. */
  private async answer(
    request: RpcRequest,
    call: LegacyCall,
    session: Session,
    inbound: Inbound,
  ): Promise<{ body: Body; status?: number } | undefined> {
    const { id, method } = request;
    session.calls.add(call);
    try {
      return { body: responseBody(id, legacyReply(method, await this.run(request, call, session, inbound))) };
    } catch (error) {
      if (error instanceof CancelledByClient) return undefined;
      const body = responseBody(id, legacyReply(method, this.services.errors.replyTo(method, error)));
      return { body, status: error instanceof RpcFailure ? error.details.status : undefined };
    } finally {
      session.calls.delete(call);
    }
  }

  /** Answers the methods that only this era has, and dispatches the others. */
  private async run(
    { method, params = {} }: RpcRequest,
    call: LegacyCall,
    session: Session,
    { context, headers }: Inbound,
  ): Promise<Reply> {
    switch (method) {
      case "ping":
        break;
      case "logging/setLevel":
        if (!LOG_LEVELS.includes(asText(params.level)))
          throw invalidParams(`"level" must be one of ${LOG_LEVELS.join(", ")}.`);
        session.setLogLevel(asText(params.level));
        break;
      case "resources/subscribe":
        await session.subscribe(params.uri, context);
        break;
      case "resources/unsubscribe":
        await session.unsubscribe(asText(params.uri));
        break;
      default:
        return this.services.dispatcher.dispatch({
          method,
          params: statelessParams(params, session),
          context,
          headers,
          channel: {
            cancellation: call.cancellation,
            notify: (notification) => call.notify(notification),
            isCut: () => call.isCut,
            session: merge(session.channelOn(call), {
              notify: (notification: Notification) => (session.calls.has(call) ? call : session).notify(notification),
            }),
          },
        });
    }
    return { result: {} };
  }
}

export function claimsOfInitialize({ params = {} }: RpcRequest): ClientClaims {
  return {
    era: "legacy",
    clientName: clientNameOf(params.clientInfo),
    capabilities: fieldsOf(params.capabilities),
    directory: UNKNOWN_DIRECTORY,
  };
}
