// A remote server that restarts, perhaps in another era, turns its old clients away in many manners besides the
// specified 404. What they share is that a ping fares exactly as the call did.
import { ErrorCode } from "../../src/protocol/errors.js";
import type { Reply, RpcError } from "../../src/protocol/messages.js";
import { settlesWithin } from "../../src/system/waiting.js";
import { HttpRefusal } from "./transport.js";

export type Refusal = HttpRefusal | RpcError;

const PING_MS = 3000;
const TOO_MANY_REQUESTS = 429;

export async function isShutOut(refusal: Refusal, ping: () => Promise<Reply>): Promise<boolean> {
  // A new connection would not help with the first, and a server need not know the ping.
  if (refusal instanceof HttpRefusal ? refusal.status === TOO_MANY_REQUESTS : refusal.code === ErrorCode.methodNotFound)
    return false;
  const isSame = ping().then(
    ({ error }) =>
      !(refusal instanceof HttpRefusal) && error?.code === refusal.code && error.message === refusal.message,
    (error) => refusal instanceof HttpRefusal && error instanceof HttpRefusal && error.status === refusal.status,
  );
  return (await settlesWithin(PING_MS, isSame)) && isSame;
}

/** An error on the server's side may also have come in the middle of the call. */
export function cameBeforeTheCall(refusal: Refusal): boolean {
  if (refusal instanceof HttpRefusal) return refusal.status >= 400 && refusal.status < 500;
  return refusal.code !== ErrorCode.internalError;
}
