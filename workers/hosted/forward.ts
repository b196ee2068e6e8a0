// A request in the stateless dialect, put to a server of either era.

import { ErrorCode, NotDelivered } from "../../src/protocol/errors.js";
import { paramHeaders } from "../../src/protocol/header-params.js";
import { asksForInput, type Fields, fieldsOf, isText, META, metaOf, type Reply } from "../../src/protocol/messages.js";
import type { HostedRequest } from "../../src/protocol/worker-request.js";
import { parseExact, stringifyExact } from "../../src/util/exact-json.js";
import { Failure } from "../../src/util/failure.js";
import { merge } from "../../src/util/merge.js";
import type { Connection } from "./connection.js";
import type { HostedCall } from "./hosted-call.js";
import { needsTask } from "./offer.js";
import type { ServerSession } from "./server-session.js";
import { askToVisit, replyIfDeclined, unanswered } from "./url-required.js";

/** What we put in the place of a 2026 server's request state. The master signs it. */
interface RoundState {
  state?: unknown;
  /** The keys of the server's requests for roots, which the client was not shown. */
  rootKeys: string[];
}

const MAX_ROUNDS_FOR_ROOTS = 8;
const STALL_CHECK_MS = 1000;
const ENVELOPE_KEYS = new Set<string>([META.protocolVersion, META.clientInfo, META.clientCapabilities, META.logLevel]);

/** One call, and the session that it goes to. */
interface CallInSession {
  connection: Connection;
  session: ServerSession;
  call: HostedCall;
}

export function forward(inSession: CallInSession, request: HostedRequest): Promise<Reply> {
  return inSession.session.handshake.era === "modern" ? toModern(inSession, request) : toLegacy(inSession, request);
}

async function toLegacy(inSession: CallInSession, request: HostedRequest): Promise<Reply> {
  const { method, params } = request;
  const declined = replyIfDeclined(method, params);
  if (declined) return declined;
  const { _meta, inputResponses: _responses, requestState: _state, ...rest } = params;
  const meta = fieldsOf(_meta);
  const level = meta[META.logLevel];
  if (isText(level)) await inSession.session.logAtLeast(level);
  const ownKeys = Object.keys(meta).filter((key) => !ENVELOPE_KEYS.has(key));
  if (ownKeys.length > 0) rest._meta = Object.fromEntries(ownKeys.map((key) => [key, meta[key]]));
  const isTask = method === "tools/call" && needsTask(inSession.session.definitionOf("tools", params.name));
  const { result, error } = await (isTask ? runAsTask(inSession, rest) : send(inSession, method, rest));
  if (result) return { result: merge(result, { resultType: undefined }) };
  if (error.code === ErrorCode.legacyUrlRequired && request.callerEra === "modern") return askToVisit(request, error);
  // 2026-07-28 has another code for this: https://modelcontextprotocol.io/specification/2026-07-28/basic#error-codes
  if (error.code !== ErrorCode.legacyResourceNotFound || method !== "resources/read") return { error };
  return { error: { ...error, code: ErrorCode.invalidParams, data: { uri: params.uri, ...fieldsOf(error.data) } } };
}

/**
 * To the client it is an ordinary call: `tasks/result` waits for the task's end, and carries its questions.
 * https://modelcontextprotocol.io/specification/2025-11-25/basic/utilities/tasks#retrieving-task-results
 */
async function runAsTask(inSession: CallInSession, params: Fields): Promise<Reply> {
  const created = await send(inSession, "tools/call", { ...params, task: {} });
  const { taskId } = fieldsOf(created.result?.task);
  if (taskId === undefined) return created;
  const stopListening = inSession.call.cancellation.onCancel(() => {
    inSession.session.request("tasks/cancel", { taskId }).catch(() => {});
  });
  try {
    return await send(inSession, "tasks/result", { taskId });
  } catch (error) {
    // The task has been started, so the call must not be taken for one that can be sent again.
    throw error instanceof NotDelivered ? new Failure(error.message) : error;
  } finally {
    stopListening();
  }
}

async function toModern(inSession: CallInSession, request: HostedRequest): Promise<Reply> {
  const { method, params, refusals = {} } = request;
  // 2026-07-28 has no way to tell a server of an error in place of an answer.
  const [refusal] = Object.values(refusals);
  if (refusal) return unanswered(method, `The client could not answer the server's question: ${refusal.message}`);
  const { roots } = inSession.connection.options;
  const meta = metaOf(params);
  const capabilities = roots && {
    [META.clientCapabilities]: { ...fieldsOf(meta[META.clientCapabilities]), roots: {} },
  };
  let round: RoundState = params.requestState
    ? (parseExact(String(params.requestState)) as RoundState)
    : { rootKeys: [] };
  let responses = params.inputResponses;
  // The loop's one job is to answer the server's requests for roots, which the client never sees.
  for (let count = 0; count < MAX_ROUNDS_FOR_ROOTS; count++) {
    const ownResponses = Object.fromEntries(round.rootKeys.map((key) => [key, roots]));
    const inputResponses = round.rootKeys.length > 0 ? { ...fieldsOf(responses), ...ownResponses } : responses;
    const sent = merge(params, { _meta: { ...meta, ...capabilities }, inputResponses, requestState: round.state });
    const reply = await send(inSession, method, sent);
    if (!asksForInput(reply)) return reply;

    const questions = Object.entries(fieldsOf(reply.result.inputRequests));
    const forClient = questions.filter(([, question]) => !roots || fieldsOf(question).method !== "roots/list");
    const rootKeys = questions.filter((entry) => !forClient.includes(entry)).map(([key]) => key);
    round = { state: reply.result.requestState, rootKeys };
    if (forClient.length > 0 || rootKeys.length === 0) {
      const inputRequests = forClient.length > 0 ? Object.fromEntries(forClient) : undefined;
      return { result: { ...reply.result, inputRequests, requestState: stringifyExact(round) } };
    }
    responses = undefined;
  }
  throw new Failure(`asked for roots ${MAX_ROUNDS_FOR_ROOTS} times in one call`);
}

async function send({ connection, session, call }: CallInSession, method: string, params: Fields): Promise<Reply> {
  const { peer, handshake } = session;
  const { options } = connection;
  const { limiter } = options;
  const mirrorsParams = method === "tools/call" && handshake.era === "modern" && options.launch.type !== "stdio";
  const headers = mirrorsParams
    ? paramHeaders(session.definitionOf("tools", params.name), params.arguments)
    : undefined;
  const { cancellation } = call;
  const cancelStalledCalls = () => {
    for (const each of connection.sessions) each.peer.cancelStalledCalls();
  };
  const stallCheck = limiter.isFull ? setInterval(cancelStalledCalls, STALL_CHECK_MS) : undefined;
  try {
    await limiter.enter(cancellation);
  } finally {
    clearInterval(stallCheck);
  }
  return peer.request(method, params, { caller: call, cancellation, headers, onReleased: () => limiter.leave() });
}
