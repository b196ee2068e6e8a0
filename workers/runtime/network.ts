import type { Dispatcher } from "undici";
import { trustHint } from "../../src/util/authorities.js";
import { createDispatcher } from "../../src/util/network.js";

const dispatchers = new Map<string, Dispatcher>();

/** The connections that a worker's outgoing requests share. `own` has the variables that a server's entry sets. */
export function dispatcher(own: Record<string, string> = {}): Dispatcher {
  const key = JSON.stringify(own);
  const shared = dispatchers.get(key) ?? createDispatcher({ ...process.env, ...own });
  dispatchers.set(key, shared);
  return shared;
}

/** After a certificate was not trusted: has the next request read the authorities again, and returns what to do. */
export function rereadAuthorities(own: Record<string, string> = {}): string {
  dispatchers.delete(JSON.stringify(own));
  return trustHint({ ...process.env, ...own });
}
