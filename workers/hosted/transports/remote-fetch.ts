import { setTimeout as sleep } from "node:timers/promises";
import type { FetchLike } from "@modelcontextprotocol/client";
import { MAX_SERVER_MESSAGE_BYTES } from "../../../src/protocol/limits.js";
import type { LoginRef } from "../../../src/protocol/logins.js";
import type { RemoteLaunch } from "../../../src/protocol/server-spec.js";
import { restoreNumbers } from "../../../src/util/exact-json.js";
import { Failure } from "../../../src/util/failure.js";
import { diagnose, fetchThrough } from "../../../src/util/network.js";
import { dispatcher, rereadAuthorities } from "../../runtime/network.js";
import { withSessionCheck } from "./forgotten-session.js";
import { RefusedResponse } from "./refused-response.js";
import { TOO_LARGE, Unreachable } from "./transport.js";
import { withLogin } from "./with-login.js";

/** Long enough for a server to restart, short enough that its absence is reported promptly. */
const REFUSED_TIMEOUT_MS = 3000;
const REFUSED_RETRY_MS = 200;
const ERROR_BODY_TIMEOUT_MS = 3000;

/** `fetch` for the SDK's transports, with our limits and with failures that name their cause. */
export function createRemoteFetch({ type, url, headers, env }: RemoteLaunch, login?: LoginRef): FetchLike {
  const plain: FetchLike = (address, init = {}) => exchange(address, init, env);
  // The session is checked first, since a 401 for that must not cost a login.
  const checked = type === "sse" ? plain : withSessionCheck(plain, headers);
  return login ? withLogin(checked, login, new URL(url)) : checked;
}

async function exchange(url: string | URL, init: RequestInit, env: RemoteLaunch["env"]): Promise<Response> {
  const exact = typeof init.body === "string" ? { ...init, body: restoreNumbers(init.body) } : init;
  const response = await connect(url, exact, env);
  const isStream = response.headers.get("content-type")?.startsWith("text/event-stream") ?? false;
  const body = response.body?.pipeThrough(messageLimit(isStream));
  if (response.status < 400) return body ? new Response(body, response) : response;
  const chunks: Uint8Array[] = [];
  const sink = new WritableStream<Uint8Array>({ write: (chunk) => void chunks.push(chunk) });
  // The status stands, even if the body breaks off or never ends.
  await body?.pipeTo(sink, { signal: AbortSignal.timeout(ERROR_BODY_TIMEOUT_MS) }).catch(() => {});
  return new RefusedResponse(response, Buffer.concat(chunks).toString(), new Headers(init.headers));
}

async function connect(url: string | URL, init: RequestInit, env: RemoteLaunch["env"]): Promise<Response> {
  for (let waited = 0; ; waited += REFUSED_RETRY_MS) {
    try {
      return await fetchThrough(dispatcher(env), url, init);
    } catch (error) {
      if (init.signal?.aborted) throw error;
      const { kind, code, detail } = diagnose(error);
      const where = `at ${new URL(url).origin}: ${detail}`;
      if (kind === "lost") throw new Failure(`lost its connection ${where}`);
      if (kind === "untrusted")
        throw new Unreachable(`has a certificate that is not trusted ${where}. ${rereadAuthorities(env)}`);
      if (code !== "ECONNREFUSED" || waited >= REFUSED_TIMEOUT_MS) throw new Unreachable(`cannot be reached ${where}`);
      await sleep(REFUSED_RETRY_MS);
    }
  }
}

/** On an event stream a message is one line; elsewhere it is the whole body. */
function messageLimit(isStream: boolean): TransformStream<Uint8Array, Uint8Array> {
  let size = 0;
  return new TransformStream({
    transform(chunk, controller) {
      const lineEnd = isStream ? chunk.lastIndexOf(0x0a) : -1;
      size = lineEnd === -1 ? size + chunk.length : chunk.length - lineEnd;
      if (size > MAX_SERVER_MESSAGE_BYTES) controller.error(new Failure(TOO_LARGE));
      else controller.enqueue(chunk);
    },
  });
}
