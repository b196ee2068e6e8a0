// How repomux reaches other machines: through the proxy that an environment names, loopback aside.
import { createSecureContext } from "node:tls";
import { Agent, type Dispatcher, fetch as undiciFetch } from "undici";
import { extraAuthorities } from "./authorities.js";
import { codeOf, messageOf } from "./failure.js";
import { connectionsTo, UnusableProxy } from "./proxies.js";

const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;
/** undici reports a proxy's 407 as an invalid argument. */
const REFUSED_BY_PROXY = /^UND_ERR_(PRX_CONN|SOCKS5.*|INVALID_ARG)$/;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

/** A worker passes its own environment. The master and `repomux login` pass that of the server's worker. */
export function createDispatcher(env: NodeJS.ProcessEnv): Dispatcher {
  // A call's length is for `timeouts.call` to limit, not for undici's defaults.
  const options = { headersTimeout: 0, bodyTimeout: 0, connect: tlsOptions(env) };
  return new Agent({ factory: (origin) => connectionsTo(new URL(origin), env, options) });
}

export async function fetchThrough(dispatcher: Dispatcher, url: string | URL, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  // Some servers compress a body and still give its plain length, and a proxy that compresses may hold events back.
  // https://github.com/UsefulSoftwareCo/executor/pull/1399
  if (!headers.has("accept-encoding")) headers.set("accept-encoding", "identity");
  const options = { ...init, headers: [...headers], dispatcher };
  // undici's types and the copy of them in Node's differ only in name.
  return (await undiciFetch(url, options as Parameters<typeof undiciFetch>[1])) as unknown as Response;
}

/** Why a `fetch` failed. Only a request whose connection was "lost" may have arrived. */
export function diagnose(error: unknown): { kind: "untrusted" | "unreachable" | "lost"; code: string; detail: string } {
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  const code = codeOf(cause) ?? "";
  const detail = (messageOf(cause) || code).trim();
  const isUnreachable =
    NEVER_CONNECTED.test(code) ||
    REFUSED_BY_PROXY.test(code) ||
    cause instanceof UnusableProxy ||
    detail.startsWith("Proxy response");
  return { kind: UNTRUSTED.test(code) ? "untrusted" : isUnreachable ? "unreachable" : "lost", code, detail };
}

function tlsOptions(env: NodeJS.ProcessEnv) {
  const authorities = extraAuthorities(env);
  if (authorities.size === 0) return undefined;
  const secureContext = createSecureContext();
  // The `ca` option would replace the authorities that Node trusts, which may be the system's.
  for (const pem of authorities) secureContext.context.addCACert(pem);
  return { secureContext };
}
