import { APPS_CAPABILITY } from "../../src/protocol/apps.js";
import { ErrorCode } from "../../src/protocol/errors.js";
import { type Fields, fieldsOf, isText, NEWEST_LEGACY_VERSION, type RpcError } from "../../src/protocol/messages.js";
import { Failure } from "../../src/util/failure.js";
import { CLIENT_INFO } from "../../src/util/installation.js";
import type { Peer } from "./peer.js";
import { HttpRefusal } from "./transports/transport.js";

/** One instance serves clients of every ability, so it is offered all; a caller that lacks one declines. */
const ALL_QUESTIONS = { roots: {}, sampling: {}, elicitation: { form: {}, url: {} } };
const PLAIN_QUESTIONS = { roots: {}, sampling: {}, elicitation: {} };

/**
 * Strict servers refuse a member or a revision that is newer than they are, so each attempt is plainer than the last.
 * https://github.com/modelcontextprotocol/java-sdk/issues/724
 */
const ATTEMPTS: [version: string, capabilities: Fields][] = [
  [NEWEST_LEGACY_VERSION, { ...ALL_QUESTIONS, extensions: APPS_CAPABILITY }],
  [NEWEST_LEGACY_VERSION, ALL_QUESTIONS],
  [NEWEST_LEGACY_VERSION, PLAIN_QUESTIONS],
  ["2025-06-18", PLAIN_QUESTIONS],
  ["2025-03-26", { roots: {}, sampling: {} }],
  ["2024-11-05", { roots: {}, sampling: {} }],
  [NEWEST_LEGACY_VERSION, {}],
  ["2024-11-05", {}],
];

/** These say nothing about the request's content. */
const UNRELATED_STATUSES = [404, 405, 429, 502, 503, 504];
const MAX_QUOTED_LENGTH = 200;

export class InitializeRefused extends Failure {
  constructor(readonly error: RpcError) {
    super(`refused to initialise: ${error.message}`);
  }
}

/** The older era's handshake. If every attempt is refused, the first refusal is thrown. */
export async function initialize(peer: Peer, hasRoots: boolean, pinnedVersion?: string) {
  let firstRefusal: Failure | undefined;
  // A pinned revision is offered only the capabilities that it has.
  const first = ATTEMPTS.findIndex(([version]) => version === pinnedVersion);
  for (const [version, { roots, ...others }] of ATTEMPTS.slice(Math.max(first, 0))) {
    const protocolVersion = pinnedVersion ?? version;
    const capabilities = hasRoots ? { roots, ...others } : others;
    try {
      const { result, error } = await peer.request("initialize", {
        protocolVersion,
        capabilities,
        clientInfo: CLIENT_INFO,
      });
      if (error) throw new InitializeRefused(error);
      peer.transport.useLegacyVersion?.(isText(result.protocolVersion) ? result.protocolVersion : protocolVersion);
      peer.notify("notifications/initialized");
      const offered = `protocol ${protocolVersion} with the capabilities ${JSON.stringify(capabilities)}`;
      const warning =
        firstRefusal && `was offered only ${offered}, since it ${firstRefusal.message.slice(0, MAX_QUOTED_LENGTH)}`;
      return { result, warning };
    } catch (error) {
      if (!mayTakePlainer(error)) throw firstRefusal ?? error;
      firstRefusal ??= error;
    }
  }
  throw firstRefusal;
}

export function namesOlderRevision(versions: unknown): boolean {
  return Array.isArray(versions) && versions.some((version) => version <= NEWEST_LEGACY_VERSION);
}

function mayTakePlainer(error: unknown): error is Failure {
  if (error instanceof HttpRefusal) return error.status >= 400 && !UNRELATED_STATUSES.includes(error.status);
  if (!(error instanceof InitializeRefused)) return false;
  const { code, data } = error.error;
  if (code === ErrorCode.unsupportedVersion) return namesOlderRevision(fieldsOf(data).supported);
  return code !== ErrorCode.methodNotFound;
}
