// Reads cost as little quota as they can: identical ones in flight are sent once, and known answers are revalidated.
import { LRUCache } from "lru-cache";
import { Headers } from "undici";
import { digest } from "../../../../src/util/crypto.js";
import { type ApiRequest, type ApiResponse, exchange } from "./exchange.js";

const MAX_CACHED_CHARACTERS = 8_000_000;
const MAX_CACHED_ANSWERS = 500;

const inFlight = new Map<string, Promise<ApiResponse>>();
const withEtag = new LRUCache<string, ApiResponse>({
  max: MAX_CACHED_ANSWERS,
  maxSize: MAX_CACHED_CHARACTERS,
  sizeCalculation: ({ size }) => size + 1,
});

export function sharedRead(request: ApiRequest): Promise<ApiResponse> {
  const key = digest(JSON.stringify(request), 32);
  const running = inFlight.get(key);
  if (running) return running;
  const read = revalidate(key, request).finally(() => {
    if (inFlight.get(key) === read) inFlight.delete(key);
  });
  inFlight.set(key, read);
  return read;
}

/** A read that began before a write may not show it, so no later read can share it. */
export function stopSharingReads(): void {
  inFlight.clear();
}

async function revalidate(key: string, request: ApiRequest): Promise<ApiResponse> {
  const known = withEtag.get(key);
  const fresh = await exchange(request, known?.headers.get("etag") ?? undefined);
  // As in any HTTP cache, a 304's headers replace the stored ones: a page can be unchanged and yet have gained a next one.
  const response =
    known && fresh.status === 304
      ? { ...known, headers: new Headers(Object.fromEntries([...known.headers, ...fresh.headers])) }
      : fresh;
  if (request.method === "GET" && response.status === 200 && response.headers.has("etag")) withEtag.set(key, response);
  return response;
}
