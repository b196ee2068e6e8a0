// A proxy in front of replicas sends `Repomux-Failover` to say that after a 503 it will offer the request to the others.
import type { IncomingHttpHeaders } from "node:http";
import { type RpcFailure, refusal } from "../../protocol/errors.js";

export function canFailOver(headers: IncomingHttpHeaders): boolean {
  return headers["repomux-failover"] !== undefined;
}

/** Only for a request of which nothing has been acted on. */
export function leaveToAnotherReplica(): RpcFailure {
  return refusal(503, "This replica is stopping, or does not have the call that this belongs to. Nothing was run.");
}
