import { setTimeout as sleep } from "node:timers/promises";
import type { FetchLike } from "@modelcontextprotocol/client";
import { NotDelivered } from "../../../src/protocol/errors.js";
import { MAX_SERVER_MESSAGE_BYTES } from "../../../src/protocol/limits.js";
import type { LoginRef } from "../../../src/protocol/logins.js";
import { restoreNumbers } from "../../../src/util/exact-json.js";
import { Failure } from "../../../src/util/failure.js";
import { diagnose, fetchThrough, TRUST_HINT } from "../../../src/util/network.js";
import { dispatcher } from "../../runtime/network.js";
import { withLogin } from "../login/with-login.js";
import { TOO_LARGE, Unreachable } from "./transport.js";

/** Long enough for a server to restart, short enough that its absence is reported promptly. */
const REFUSED_TIMEOUT_MS = 3000;
const REFUSED_RETRY_MS = 200;

/** `fetch` for the SDK's transports, with our limits and with failures that name their cause. */
export function createRemoteFetch(serverUrl: URL, login?: LoginRef): FetchLike {
  const send = login ? withLogin(connect, login, serverUrl) : connect;
  return async (url, init = {}) => {
    const response = await send(
      url,
      typeof init.body === "string" ? { ...init, body: restoreNumbers(init.body) } : init,
    );
    if (response.status === 401 || response.status === 403) {
      await response.body?.cancel();
      throw new NotDelivered(explainDenial(response, new Headers(init.headers).has("authorization")));
    }
    if (!response.body) return response;
    const isStream = response.headers.get("content-type")?.startsWith("text/event-stream") ?? false;
    return new Response(response.body.pipeThrough(messageLimit(isStream)), response);
  };
}

async function connect(url: string | URL, init: RequestInit = {}): Promise<Response> {
  for (let waited = 0; ; waited += REFUSED_RETRY_MS) {
    try {
      return await fetchThrough(dispatcher(), url, init);
    } catch (error) {
      if (init.signal?.aborted) throw error;
      const { kind, code, detail } = diagnose(error);
      const where = `at ${new URL(url).origin}: ${detail}`;
      if (kind === "lost") throw new Failure(`lost its connection ${where}`);
      if (kind === "untrusted") throw new Unreachable(`has a certificate that is not trusted ${where}. ${TRUST_HINT}`);
      if (code !== "ECONNREFUSED" || waited >= REFUSED_TIMEOUT_MS) throw new Unreachable(`cannot be reached ${where}`);
      await sleep(REFUSED_RETRY_MS);
    }
  }
}

function explainDenial({ status, headers }: Response, sentCredentials: boolean): string {
  const offersOAuth = /resource_metadata|authorization_uri|realm="?oauth/i.test(headers.get("www-authenticate") ?? "");
  if (sentCredentials) {
    const alternative = offersOAuth ? ', or remove the header to use "repomux login"' : "";
    return `answered HTTP ${status}: it refused the "Authorization" header in its entry. Check that token${alternative}`;
  }
  return `answered HTTP ${status}: it needs credentials. Put them in its entry's "headers"`;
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
