import type { LoginRef } from "../../../src/protocol/logins.js";
import type { Launch } from "../../../src/protocol/server-spec.js";
import { StdioTransport } from "./stdio-transport.js";
import type { Transport, TransportEvents } from "./transport.js";

export interface TransportOptions {
  launch: Launch;
  login?: LoginRef;
  label: string;
  stallSeconds: number;
  /** How a remote server has refused Streamable HTTP, before HTTP+SSE is tried. */
  httpRefusal?: string;
}

export async function transportFor(options: TransportOptions): Promise<(events: TransportEvents) => Transport> {
  const { launch, login, label, stallSeconds, httpRefusal } = options;
  if (launch.type === "stdio") return (events) => new StdioTransport({ launch, label, stallSeconds }, events);
  // The SDK and its HTTP client are loaded only by a worker that hosts a remote server.
  const fetch = (await import("./remote-fetch.js")).createRemoteFetch(launch, login);
  const url = new URL(launch.url);
  if (launch.type === "sse") {
    const { SseTransport } = await import("./sse-transport.js");
    return (events) => new SseTransport(url, launch.headers, fetch, events, httpRefusal);
  }
  const { HttpTransport } = await import("./http-transport.js");
  return (events) => new HttpTransport(url, launch.headers, fetch, events);
}
