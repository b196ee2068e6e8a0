import { APPS_CAPABILITY } from "../../src/protocol/apps.js";
import { ErrorCode, NotDelivered } from "../../src/protocol/errors.js";
import { type Era, type Fields, fieldsOf, isText, META, MODERN_VERSION } from "../../src/protocol/messages.js";
import { Failure } from "../../src/util/failure.js";
import { CLIENT_INFO } from "../../src/util/installation.js";
import { settlesWithin } from "../../src/util/waiting.js";
import { InitializeRefused, initialize, namesOlderRevision } from "./initialize.js";
import { LoginFailure } from "./login/login-failure.js";
import type { Peer } from "./peer.js";
import { HttpRefusal, ServerGone, Unreachable } from "./transports/transport.js";

export interface Handshake {
  era: Era;
  capabilities: Fields;
  instructions?: string;
  /** A 2026 server says that it also speaks an older revision. */
  isDualEra?: boolean;
  /** What had to be left out. Reads as "it <warning>". */
  warning?: string;
}

export interface HandshakeOptions {
  /** The revision to speak, whatever the server would choose. */
  protocol?: string;
  /** The era to try first. */
  rememberedEra?: Era;
  hasRoots: boolean;
}

/** The probe has spoilt this process or connection, but has shown which era to use with the next. */
export class RestartInEra extends Failure {
  constructor(
    readonly era: Era,
    cause: string,
  ) {
    super(cause);
  }
}

/** Says that the server is an older one, and why if the probe was not simply unknown to it. */
type NotModern = { era?: undefined; failure?: unknown };

const PROBE_SILENCE_MS = 3000;
/** A server that spoke 2026-07-28 last time is more likely slow to start than changed. */
const KNOWN_MODERN_SILENCE_MS = 15_000;

/** The `_meta` of a request that we make for ourselves to a 2026 server. It may list its apps only to such a client. */
export const INTERNAL_REQUEST_META = {
  [META.protocolVersion]: MODERN_VERSION,
  [META.clientInfo]: CLIENT_INFO,
  [META.clientCapabilities]: { extensions: APPS_CAPABILITY },
};

/** Finds out a server's era, trying the remembered one first, and does its handshake. */
export async function shakeHands(peer: Peer, options: HandshakeOptions): Promise<Handshake> {
  const { protocol, rememberedEra } = options;
  if (protocol === MODERN_VERSION) return shakeModernOnly(peer);
  if (protocol) return shakeLegacy(peer, options);
  if (rememberedEra === "legacy") return shakeLegacyFirst(peer, options);

  const probe = discover(peer);
  if (await settlesWithin(rememberedEra ? KNOWN_MODERN_SILENCE_MS : PROBE_SILENCE_MS, probe)) {
    const probed = await probe;
    if (probed.era) return probed;
    return shakeLegacy(peer, options).catch((error) => restartIfGone(moreTelling(probed.failure, error)));
  }
  // The server ignores the probe, or is only slow to start. A slow one answers the probe after it has seen `initialize`.
  const fallback = shakeLegacy(peer, options);
  const fallbackSettled = fallback.then(
    () => undefined,
    // A 2026 server refuses `initialize`, perhaps before it has answered the probe.
    () => settlesWithin(PROBE_SILENCE_MS, probe).then(() => undefined),
  );
  if ((await Promise.race([probe, fallbackSettled]))?.era) throw new RestartInEra("modern", "answered the probe late");
  return fallback;
}

async function shakeModernOnly(peer: Peer): Promise<Handshake> {
  const probed = await discover(peer);
  if (probed.era) return probed;
  throw probed.failure ?? new Failure(`does not speak protocol ${MODERN_VERSION}. Remove "protocol" from its entry`);
}

async function shakeLegacy(peer: Peer, { hasRoots, protocol }: HandshakeOptions): Promise<Handshake> {
  const { result, warning } = await initialize(peer, hasRoots, protocol);
  return { ...handshakeFrom("legacy", result), warning };
}

async function shakeLegacyFirst(peer: Peer, options: HandshakeOptions): Promise<Handshake> {
  try {
    return await shakeLegacy(peer, options);
  } catch (error) {
    const isRefusal = error instanceof InitializeRefused || error instanceof HttpRefusal;
    const upgraded = isRefusal ? await discover(peer).catch(() => undefined) : undefined;
    if (!upgraded?.era) throw error;
    return upgraded;
  }
}

/**
 * Older servers, and the proxies before them, turn an unknown method away in every possible way.
 * https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/stdio#backward-compatibility
 */
async function discover(peer: Peer): Promise<Handshake | NotModern> {
  const reply = await peer.request("server/discover", { _meta: INTERNAL_REQUEST_META }).catch((failure: unknown) => {
    if (failure instanceof ServerGone || failure instanceof Unreachable) restartIfGone(failure);
    return { failure };
  });
  if ("failure" in reply) return reply;
  const isVersionError = reply.error?.code === ErrorCode.unsupportedVersion;
  const versions = isVersionError ? fieldsOf(reply.error?.data).supported : reply.result?.supportedVersions;
  if (!Array.isArray(versions)) return {};
  const isDualEra = namesOlderRevision(versions);
  if (reply.result && versions.includes(MODERN_VERSION)) return { ...handshakeFrom("modern", reply.result), isDualEra };
  if (isDualEra) return {};
  throw new Failure(`speaks only protocol ${versions.join(", ")}, which this repomux does not. Upgrade repomux`);
}

/** A 2026 server that wants credentials for the probe may refuse `initialize` only for being of the wrong era. */
function moreTelling(probeFailure: unknown, initializeFailure: unknown): unknown {
  const wasDenied = probeFailure instanceof NotDelivered || probeFailure instanceof LoginFailure;
  const isWrongEra = initializeFailure instanceof InitializeRefused;
  return wasDenied && isWrongEra ? probeFailure : initializeFailure;
}

function handshakeFrom(era: Era, { capabilities, instructions }: Fields): Handshake {
  return {
    era,
    capabilities: fieldsOf(capabilities),
    instructions: isText(instructions) ? instructions : undefined,
  };
}

/**
 * Servers on older versions of the Rust SDK exit on any request before `initialize`.
 * https://github.com/VoidNullable/lific/issues/57
 */
function restartIfGone(error: unknown): never {
  throw error instanceof ServerGone ? new RestartInEra("legacy", error.message) : error;
}
