// One HTTP exchange with a forge. Nothing here is retried.
import { fetch, Headers, type RequestInit, type Response } from "undici";
import { NotDelivered } from "../../../../src/protocol/errors.js";
import { parseJson } from "../../../../src/protocol/messages.js";
import { Failure } from "../../../../src/util/failure.js";
import { diagnose } from "../../../../src/util/network.js";
import { dispatcher, rereadAuthorities } from "../../../runtime/network.js";

/** This leaves a call the time to try again, or to look whether a write has arrived. */
export const TIMEOUT_MS = 15_000;

export interface ApiRequest {
  method: string;
  url: string;
  token: string;
  body?: string;
  accept?: string;
  redirect?: "manual";
}

export interface ApiResponse {
  status: number;
  headers: Headers;
  /** The parsed JSON, or undefined if the body is not JSON. Calls share it, so it must not be changed. */
  body: unknown;
  /** The body's length in characters. */
  size: number;
}

/** No usable answer came back, but the forge may have carried out the request. */
export class LostAnswer extends Failure {}

export async function exchange(
  { method, url, token, body, accept = "application/json", redirect }: ApiRequest,
  etag?: string,
): Promise<ApiResponse> {
  const headers = {
    accept,
    ...(body !== undefined && { "content-type": "application/json" }),
    ...(etag && { "if-none-match": etag }),
  };
  const response = await open(url, token, { method, headers, body, redirect, signal: AbortSignal.timeout(TIMEOUT_MS) });
  try {
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: parseJson(text), size: text.length };
  } catch (error) {
    throw networkFailure(url, error);
  }
}

/** `fetch` through the proxy, with failures that name their cause. */
export async function open(url: string, token: string | undefined, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set("user-agent", "repomux");
  try {
    // fetch drops this header when a redirect leaves the origin. It would keep GitLab's own PRIVATE-TOKEN.
    if (token) headers.set("authorization", `Bearer ${token}`);
    return await fetch(url, { ...init, headers, dispatcher: dispatcher() });
  } catch (error) {
    throw networkFailure(url, error);
  }
}

/** The failure names only the origin, because the rest of a log's address is a credential. */
export function networkFailure(url: string, error: unknown): Failure {
  const { origin } = new URL(url);
  if (error instanceof Error && error.name === "TimeoutError")
    return new LostAnswer(`${origin} did not answer in time.`);
  const { kind, detail } = diagnose(error);
  if (kind === "untrusted")
    return new NotDelivered(`The certificate of ${origin} is not trusted (${detail}). ${rereadAuthorities()}.`);
  if (kind === "unreachable") {
    return new NotDelivered(
      `Cannot reach ${origin} (${detail}). Check the network, HTTPS_PROXY and NO_PROXY, and the forge's address in the config.`,
    );
  }
  return new LostAnswer(`The connection to ${origin} was lost (${detail}).`);
}
