import type { ServerSpec } from "../../src/protocol/worker-link.js";
import { Limiter } from "../../src/util/limiter.js";

const byDefinition = new Map<string, Limiter>();

/** Repositories that each have the same entry for a shared server run a copy each, and those write the same files. */
export function limiterFor({ concurrency, scope, hash }: ServerSpec): Limiter {
  if (concurrency === undefined || scope !== "shared") return new Limiter(concurrency ?? Number.POSITIVE_INFINITY);
  const key = `${hash} ${concurrency}`;
  const limiter = byDefinition.get(key) ?? new Limiter(concurrency);
  byDefinition.set(key, limiter);
  return limiter;
}
