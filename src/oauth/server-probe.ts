import { extractWWWAuthenticateParams, type FetchLike } from "@modelcontextprotocol/client";
import { NEWEST_LEGACY_VERSION } from "../protocol/messages.js";
import { VERSION } from "../util/installation.js";
import { fetchWithinOrigin } from "./provider-fetch.js";

export interface ProbeResult extends ReturnType<typeof extractWWWAuthenticateParams> {
  status: number;
}

/**
 * Finds out whether a server turns away a request with this token, or with none. Only the HTTP status matters, and
 * servers check a token before they read the request, so one era's requests do for all of them.
 */
export async function probeServer(url: string, token: string | undefined, fetch: FetchLike): Promise<ProbeResult> {
  const headers = new Headers({ accept: "application/json, text/event-stream", "content-type": "application/json" });
  if (token) headers.set("authorization", `Bearer ${token}`);
  const send = (method: string, message?: object) =>
    fetchWithinOrigin(fetch, url, { method, headers, body: message && JSON.stringify({ jsonrpc: "2.0", ...message }) });

  const clientInfo = { name: "repomux", version: VERSION };
  const params = { protocolVersion: NEWEST_LEGACY_VERSION, capabilities: {}, clientInfo };
  let response = await send("POST", { id: 1, method: "initialize", params });
  const sessionId = response.headers.get("mcp-session-id");
  if (sessionId) headers.set("mcp-session-id", sessionId);

  // A server on the older HTTP+SSE transport takes only a GET at its URL.
  // https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#backward-compatibility
  if (response.status === 404 || response.status === 405) response = await send("GET");
  // Some servers let anyone initialize, and ask for a token after that.
  // https://github.com/modelcontextprotocol/csharp-sdk/issues/1866
  else if (response.ok || response.status === 400) response = await send("POST", { id: 2, method: "tools/list" });
  if (sessionId) await send("DELETE").catch(() => {});
  return { status: response.status, ...extractWWWAuthenticateParams(response) };
}
