import type { FastifyError, FastifyRequest } from "fastify";
import type { Gateway } from "../master/gateway.js";
import { refusal } from "../protocol/errors.js";
import { type Fields, isFields } from "../protocol/messages.js";
import { sendFile } from "./files.js";
import { sendMetrics } from "./metrics.js";
import { pageApi } from "./page-api.js";
import { LINK_MINUTES, SignIns } from "./sign-ins.js";

export interface SignInLink {
  /** Null when the gateway asks for no token. */
  code: string | null;
  minutes: number;
}

/** A body is parsed before the session is checked, so a stranger must not be able to send a large one. */
const MAX_BODY_BYTES = 4096;

/** Adds the page, its API and /metrics. Their work is done only when asked for. */
export function addDashboard(gateway: Gateway, stateDir: string): void {
  const { app } = gateway;
  app.get("/metrics", (_request, reply) => sendMetrics(reply, gateway));

  // The page's files hold no data, and its API takes a browser's session in place of the token.
  const withoutToken = { config: { isPublic: true }, bodyLimit: MAX_BODY_BYTES, errorHandler: explainBodyLimit };
  app.get("/", withoutToken, (_request, reply) => sendFile(reply, "index.html"));
  app.get<{ Params: { file: string } }>("/dashboard/:file", withoutToken, ({ params }, reply) =>
    sendFile(reply, params.file),
  );

  // Sign-ins are tied to the main token, so they start afresh when it is rotated.
  let current: SignIns | undefined;
  const signIns = () => {
    if (gateway.settings.current.auth === "none") return undefined;
    const token = gateway.tokenCheck.mainToken;
    if (current?.token !== token) current = new SignIns(stateDir, token, gateway.log.logger);
    return current;
  };
  // This is the only route that takes the access token, which the gateway has already checked.
  app.post("/api/dashboard/link", async (): Promise<SignInLink> => {
    return { code: signIns()?.newCode() ?? null, minutes: LINK_MINUTES };
  });
  app.post("/api/dashboard/sign-in", withoutToken, async (request) => ({
    session: signIns()?.redeem(String(bodyOf(request).code), sessionOf(request)) ?? "",
  }));

  const signOut = (_body: Fields, session: string) => signIns()?.signOut(session);
  for (const [name, action] of Object.entries({ ...pageApi(gateway, stateDir), "sign-out": signOut })) {
    app.post(`/api/dashboard/${name}`, withoutToken, async (request) => {
      const session = sessionOf(request);
      if (signIns()?.isSignedIn(session) === false)
        throw refusal(401, 'This browser is not signed in. Run "repomux dashboard".');
      return (await action(bodyOf(request), session)) ?? {};
    });
  }
}

/** A browser lets no other page send JSON here without asking first, which protects a gateway without a token too. */
function bodyOf({ body }: FastifyRequest): Fields {
  if (!isFields(body)) throw refusal(400, "The request body must be a JSON object.");
  return body;
}

/** It is never in a cookie, which a browser would also send to every other port of this host, and for any page. */
function sessionOf({ headers }: FastifyRequest): string {
  return headers.authorization?.replace(/^Bearer /, "") ?? "";
}

function explainBodyLimit(error: FastifyError): never {
  throw error.statusCode === 413 ? refusal(413, "The request body is over the dashboard's limit of 4 KiB.") : error;
}
