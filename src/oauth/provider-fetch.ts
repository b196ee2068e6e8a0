import type { FetchLike } from "@modelcontextprotocol/client";
import type { Dispatcher } from "undici";
import { trustHint } from "../util/authorities.js";
import { Failure } from "../util/failure.js";
import { createDispatcher, diagnose, fetchThrough } from "../util/network.js";
import type { LoginTarget } from "./login-target.js";

/** Generous, since a refresh that is abandoned may already have used up its token. */
const REQUEST_TIMEOUT_MS = 60_000;
const MAX_REDIRECTS = 5;
const MAX_BODY_BYTES = 1024 * 1024;

/** No answer came, or one that says nothing about the login. It is never a reason to discard a token. */
export class Unreachable extends Failure {}

/** What a request needs of its server's entry. */
export type NetworkSettings = Pick<LoginTarget, "url" | "headers" | "env">;

/**
 * Runs `work` with a `fetch` for a server and its provider. Its connections are new, so that a refresh cannot be
 * lost on one that the provider has just closed.
 */
export async function withFetch<T>(server: NetworkSettings, work: (fetch: FetchLike) => Promise<T>): Promise<T> {
  let dispatcher: Dispatcher | undefined;
  const serverOrigin = new URL(server.url).origin;
  const fetch: FetchLike = async (url, init = {}) => {
    const { origin } = new URL(url);
    // The entry's headers may be needed to pass a firewall in front of the server. They are no one else's business.
    const headers = new Headers(origin === serverOrigin ? server.headers : {});
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    try {
      dispatcher ??= createDispatcher(server.env);
      const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
      return await buffered(await fetchThrough(dispatcher, url, { ...init, headers, signal, redirect: "manual" }));
    } catch (error) {
      const { kind, detail } = diagnose(error);
      throw new Unreachable(
        `no answer from ${origin}: ${detail}${kind === "untrusted" ? `. ${trustHint(server.env)}` : ""}`,
      );
    }
  };
  try {
    return await work(fetch);
  } finally {
    await dispatcher?.destroy();
  }
}

/** Follows the same redirects as the SDK's transports, such as from /mcp to /mcp/. */
export async function fetchWithinOrigin(fetch: FetchLike, url: string, init: RequestInit): Promise<Response> {
  let address = new URL(url);
  for (let redirects = 0; ; redirects++) {
    const response = await fetch(address, init);
    const location = [307, 308].includes(response.status) && response.headers.get("location");
    if (!location || !URL.canParse(location, address.href) || redirects === MAX_REDIRECTS) return response;
    const next = new URL(location, address);
    if (next.origin !== address.origin) return response;
    address = next;
  }
}

/** Reads the body now, so that a connection that breaks in it fails like any other. An event stream is left unread. */
async function buffered(response: Response): Promise<Response> {
  if (!response.body || response.headers.get("content-type")?.startsWith("text/event-stream")) return response;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) break;
    chunks.push(chunk);
  }
  // A body that is cut off here is no JSON, and is refused as such by whoever needs it.
  return new Response(Buffer.concat(chunks), response);
}
