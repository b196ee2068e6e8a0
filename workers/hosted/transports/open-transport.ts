import type { LoginRef } from "../../../src/protocol/logins.js";
import type { Launch } from "../../../src/protocol/server-spec.js";
import { StdioTransport } from "./stdio-transport.js";
import type { Transport, TransportEvents } from "./transport.js";

export type OpenTransport = (events: TransportEvents) => Transport;

/** The SDK and its HTTP client are loaded only by a worker that hosts a remote server. */
export async function remoteTransport(
  launch: Exclude<Launch, { type: "stdio" }>,
  login?: LoginRef,
): Promise<OpenTransport> {
  const url = new URL(launch.url);
  const Remote =
    launch.type === "sse"
      ? (await import("./sse-transport.js")).SseTransport
      : (await import("./http-transport.js")).HttpTransport;
  const fetch = (await import("./remote-fetch.js")).createRemoteFetch(url, login);
  return (events) => new Remote(url, launch.headers, fetch, events);
}

export function localTransport(
  launch: Extract<Launch, { type: "stdio" }>,
  label: string,
  stallSeconds: number,
): OpenTransport {
  return (events) => new StdioTransport(launch, label, stallSeconds, events);
}
