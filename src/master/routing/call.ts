import type { IncomingHttpHeaders } from "node:http";
import type { Fields, Notification, Reply, RpcError } from "../../protocol/messages.js";
import type { RequestContext } from "../context/request-context.js";
import type { CallChannel } from "../fleet/worker-client.js";

/** A client's answers to a server's questions, by each question's key. */
export interface Answers {
  responses: Fields;
  refusals: Record<string, RpcError>;
}

/** The way back to the client while its call runs. */
export interface ClientChannel extends CallChannel {
  /** Puts a server's questions to an older client. A 2026 client gets them as the result instead. */
  ask?(inputRequests: Fields): Promise<Answers>;
  /** An older client's call goes on when its connection is cut, and its answer may then never arrive. */
  isCut?(): boolean;
  /** Reaches an older client even after its call has ended. */
  notifySession?(notification: Notification): void;
}

/** What the signed `requestState` that a 2026 client gets with a question holds. */
export interface QuestionState {
  id: string;
  /** A digest of the call and of where it ran, so that the answer cannot be given to another call. */
  subject: string;
  /** The worker's own request state. */
  state: string;
  /** The roots that the call was routed by. The request with the answer does not repeat them. */
  directories?: readonly string[];
}

/** One client request in the stateless dialect, whichever era it came in. */
export interface Call {
  readonly method: string;
  readonly params: Fields;
  readonly context: RequestContext;
  readonly headers: IncomingHttpHeaders;
  readonly channel: ClientChannel;
  /** Present when the call answers a question that was passed on to the client. */
  readonly question?: QuestionState;
}

/** As much as was known of a call's destination when it ended. */
export interface CallRoute {
  /** The listed name of a tool or prompt that exists. */
  readonly name?: string;
  /** Absent for a shared server. */
  readonly repo?: string;
  readonly checkout?: string;
  /** The id of the hosted server. Absent for a built-in tool. */
  readonly server?: string;
}

/** A failure is returned too, so that its route can be reported. */
export type CallResult = { route: CallRoute; reply: Reply } | { route: CallRoute; error: unknown };

export const NO_COMPLETIONS: Reply = { result: { completion: { values: [] } } };

export function resultOf(route: CallRoute, work: Promise<Reply>): Promise<CallResult> {
  return work.then(
    (reply) => ({ route, reply }),
    (error: unknown) => ({ route, error }),
  );
}

/** Throws the error of a call that failed. */
export function replyOf(result: CallResult): Reply {
  if ("error" in result) throw result.error;
  return result.reply;
}
