import { randomUUID } from "node:crypto";
import type { FetchLike } from "@modelcontextprotocol/client";
import { ErrorCode, NotDelivered } from "../../../src/protocol/errors.js";
import { type Fields, fieldsOf, NEWEST_LEGACY_VERSION, parseJson } from "../../../src/protocol/messages.js";
import { CLIENT_INFO } from "../../../src/util/installation.js";
import { settlesWithin } from "../../../src/util/waiting.js";
import { Cookies } from "./cookies.js";
import { RefusedResponse } from "./refused-response.js";

const SESSION_HEADER = "mcp-session-id";
const HANDSHAKE: unknown[] = ["initialize", "server/discover"];
const PROBE_TIMEOUT_MS = 10_000;
const PROBE_BODY_MS = 1000;

export class SessionForgotten extends NotDelivered {
  constructor() {
    super("forgot its session, as after a restart");
  }
}

/**
 * Throws `SessionForgotten` for a request that a server turned away for its session. The specification says 404, but
 * servers also answer 400, as does one that now speaks another era, and even 401.
 * https://github.com/modelcontextprotocol/python-sdk/issues/1004
 * https://github.com/modelcontextprotocol/rust-sdk/issues/689
 */
export function withSessionCheck(send: FetchLike, entryHeaders: Record<string, string>): FetchLike {
  const entryCookie = new Headers(entryHeaders).get("cookie");
  /** Requests that are refused together share one check. */
  const checks = new Map<string, Promise<boolean>>();

  async function isForgotten(url: string | URL, init: RequestInit, refused: RefusedResponse): Promise<boolean> {
    const { status, content, isDenial } = refused;
    const request = fieldsOf(parseJson(String(init.body)));
    const isRequest = request.id !== undefined && request.method !== undefined;
    if (init.method !== "GET" && (!isRequest || HANDSHAKE.includes(request.method))) return false;
    const sent = new Headers(init.headers);
    const answer = fieldsOf(parseJson(content));
    const namesSession =
      status === 400 &&
      fieldsOf(answer.error).code !== ErrorCode.invalidParams &&
      /session|not initialized|unsupported protocol version/i.test(content);
    // A server's cookie may stand for a session too.
    const hasSession = sent.has(SESSION_HEADER) || (isDenial && sent.get("cookie") !== entryCookie);
    if (!hasSession && !namesSession) return false;
    // An error that names the request may be a tool's, which has run, and may have sessions of its own.
    if (status === 404 && !(isRequest && answer.id === request.id)) return true;
    if (!namesSession && !isDenial && status !== 404 && status !== 410) return false;

    const headers = new Headers([...sent].filter(([name]) => !/^(mcp-(method|name|param-)|last-event-id)/.test(name)));
    const key = JSON.stringify([status, ...headers]);
    const check = checks.get(key) ?? confirm(url, headers, refused).catch(() => false);
    checks.set(key, check);
    return check.finally(() => checks.delete(key));
  }

  /** A denial may be of the credentials instead. The session is then kept, since its state outlasts that. */
  async function confirm(url: string | URL, headers: Headers, { status, isDenial }: RefusedResponse): Promise<boolean> {
    const refusesPing = async () => (await probe(send, url, headers, "ping")).status === status;
    if (!(await refusesPing())) return false;
    // The second ping is for credentials that have been mended meanwhile.
    return !isDenial || ((await admitsNewSession(send, url, headers, entryCookie)) && refusesPing());
  }

  return async (url, init = {}) => {
    const response = await send(url, init);
    if (response instanceof RefusedResponse && (await isForgotten(url, init, response))) throw new SessionForgotten();
    return response;
  };
}

/** Opens a session on trial, and pings in it, since some servers let anyone initialize. */
async function admitsNewSession(send: FetchLike, url: string | URL, old: Headers, entryCookie: string | null) {
  const headers = new Headers([...old].filter(([name]) => name !== SESSION_HEADER && name !== "cookie"));
  if (entryCookie) headers.set("cookie", entryCookie);
  const cookies = new Cookies();
  const fetch: FetchLike = (address, init) => cookies.fetch(send, address, init);
  const isAdmitted = ({ status }: Response) => status < 500 && ![401, 403, 429].includes(status);
  const protocolVersion = headers.get("mcp-protocol-version") ?? NEWEST_LEGACY_VERSION;
  const params = { protocolVersion, capabilities: {}, clientInfo: CLIENT_INFO };
  const opened = await probe(fetch, url, headers, "initialize", params);
  if (!isAdmitted(opened)) return false;
  const sessionId = opened.headers.get(SESSION_HEADER);
  if (sessionId) headers.set(SESSION_HEADER, sessionId);
  try {
    await probe(fetch, url, headers, "notifications/initialized");
    return isAdmitted(await probe(fetch, url, headers, "ping"));
  } finally {
    if (sessionId) await probe(fetch, url, headers).catch(() => {});
  }
}

/** Only the response's head is of use. Without a method, it ends the session. */
async function probe(send: FetchLike, url: string | URL, headers: Headers, method?: string, params?: Fields) {
  const id = method?.startsWith("notifications/") ? undefined : randomUUID();
  headers.set("content-type", "application/json");
  headers.set("accept", "application/json, text/event-stream");
  const response = await send(url, {
    method: method ? "POST" : "DELETE",
    headers,
    body: method && JSON.stringify({ jsonrpc: "2.0", id, method, params }),
    redirect: "manual",
    signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
  });
  await settlesWithin(PROBE_BODY_MS, response.arrayBuffer());
  return response;
}
