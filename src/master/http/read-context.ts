// Builds a request's context. Nothing else reads who sent a request from its URL or headers.

import type { IncomingHttpHeaders } from "node:http";
import { isAbsolute } from "node:path";
import { LRUCache } from "lru-cache";
import { type RpcFailure, refusal } from "../../protocol/errors.js";
import { awakeClock } from "../../util/clock.js";
import { digest } from "../../util/crypto.js";
import { type Access, type AccessPolicy, withinProfile } from "../context/access.js";
import type { AgentDirectory, RequestContext } from "../context/request-context.js";
import type { ClientClaims } from "../mcp/handler.js";

const MAX_SESSION_HEADER_BYTES = 200;
/** As `windowIdentityHelper` prints it. */
const CLAUDE_WINDOW = /^claude-(\d+)-\w+$/;

const agentIds = new LRUCache<string, string>({ max: 1024, memoMethod: (value) => digest(value) });

/** `repo` is the last part of a pinned URL. */
export function readAccess(
  profile: string,
  repo: string | undefined,
  headers: IncomingHttpHeaders,
  policy: AccessPolicy,
): Access {
  if (!repo) return { profile, endpoint: { kind: "all" } };
  const access: Access = { profile, endpoint: { kind: "pinned", repo } };
  if (policy.reachesRepo(access, repo)) return access;
  // A 404 would end an older client's session, and the repository may be back with the next save.
  const status = headers["mcp-session-id"] === undefined ? 404 : 400;
  throw noSuchRepo(repo.slice(0, 100), status);
}

export function noSuchRepo(name: unknown, status = 400): RpcFailure {
  return refusal(
    status,
    `No repository is named ${JSON.stringify(name)}. "repomux status" lists them.`,
    "unknown_repo",
  );
}

export function readContext(
  access: Access,
  agentId: string | undefined,
  headers: IncomingHttpHeaders,
  client: ClientClaims,
  bytes: number,
): RequestContext {
  const { era, clientName, capabilities, sessionNonce } = client;
  const pid = Number(CLAUDE_WINDOW.exec(String(headers["repomux-session"]))?.[1]) || undefined;
  const agent = { id: agentId ?? sessionNonce, clientName, pid };
  const directory = readDirectory(headers) ?? client.directory;
  return { access, agent, directory, era, capabilities, arrivedAt: awakeClock.now(), bytes };
}

/** Knowing the header's value is enough to act as that agent, so only a digest is passed on and shown. */
export function readAgentId(
  { profile }: Access,
  { "repomux-session": value }: IncomingHttpHeaders,
): string | undefined {
  if (typeof value !== "string" || value === "") return undefined;
  // Node gives a header one character for each byte.
  if (value.length > MAX_SESSION_HEADER_BYTES)
    throw refusal(400, `The Repomux-Session header is over the limit of ${MAX_SESSION_HEADER_BYTES} bytes.`);
  return agentIds.memo(withinProfile(profile, value));
}

function readDirectory({ "repomux-cwd": encoded }: IncomingHttpHeaders): AgentDirectory | undefined {
  if (typeof encoded !== "string") return undefined;
  try {
    const path = decodeURIComponent(encoded);
    // A client may send a variable that it did not expand, which names no directory.
    return isAbsolute(path) ? { source: "header", paths: [path] } : undefined;
  } catch {
    throw refusal(400, "The Repomux-Cwd header must be a percent-encoded path.");
  }
}
