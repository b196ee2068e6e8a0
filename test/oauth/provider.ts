// A real authorization server on loopback, whose one user agrees to everything.
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";
import { createMemoryAdapter } from "oidc-provider/lib/adapters/memory_adapter.js";
import { serveOnLoopback } from "./loopback.js";

const ACCOUNT = "user";
const SCOPES = "read write";
const HOUR = 3600;
const signingKey = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

/** It rotates refresh tokens, and revokes a grant when one is redeemed twice. */
export async function startProvider(
  box,
  { tokenSeconds = HOUR, clients = [], registration = true, adapter = createMemoryAdapter() } = {},
) {
  const provider = {
    tokenSeconds,
    /** The query of each authorization request. */
    authorizations: [],
    /** Each refresh token that a request presented, in order. */
    redeemed: [],
    /** Every token that it has issued. */
    issued: [],
    /** Set by a test to answer a request in the provider's place. Returns true if it did. */
    intercept: undefined,
    /** Set by a test to see, change or delay an answer after the provider has acted on the request. */
    beforeAnswer: undefined,
    /** Set by a test to make the user refuse. */
    denial: undefined,
  };
  let handle;
  const { origin } = await serveOnLoopback(box, async (request, response) => {
    if (await provider.intercept?.(request, response)) return;
    if (!request.url.startsWith("/interaction/")) return handle(request, response);
    await oidc.interactionFinished(request, response, provider.denial ?? (await consent(request, response)));
  });

  const oidc = new Provider(origin, {
    clients,
    adapter,
    jwks: { keys: [signingKey] },
    cookies: { keys: ["test"] },
    scopes: ["openid", "offline_access", ...SCOPES.split(" ")],
    rotateRefreshToken: true,
    clockTolerance: 0,
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: {
      AccessToken: () => provider.tokenSeconds,
      ...{ RefreshToken: HOUR, Grant: HOUR, Session: HOUR, Interaction: HOUR, IdToken: HOUR },
    },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: registration },
      revocation: { enabled: true, allowedPolicy: () => true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_context, audience) => ({ audience, scope: SCOPES, accessTokenFormat: "opaque" }),
      },
    },
  });
  oidc.use(async (context, next) => {
    await next();
    if (context.path === "/auth") provider.authorizations.push({ ...context.query });
    if (context.oidc?.params?.grant_type === "refresh_token") provider.redeemed.push(context.oidc.params.refresh_token);
    if (context.body?.access_token) provider.issued.push(context.body.access_token, context.body.refresh_token);
    await provider.beforeAnswer?.(context);
  });
  handle = oidc.callback();

  const grantIds = [];
  async function consent(request, response) {
    const { params } = await oidc.interactionDetails(request, response);
    const grant = new oidc.Grant({ accountId: ACCOUNT, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, params.scope);
    grantIds.push(await grant.save());
    return { login: { accountId: ACCOUNT }, consent: { grantId: grantIds.at(-1) } };
  }

  return Object.assign(provider, {
    issuer: origin,
    findAccessToken: (token) => oidc.AccessToken.find(token),
    findRefreshToken: (token) => oidc.RefreshToken.find(token),
    /** As if they had all run out early. The refresh tokens stay good. */
    async dropAccessTokens() {
      for (const token of provider.issued) await (await oidc.AccessToken.find(token))?.destroy();
    },
    /** As when the user removes the application in the provider's settings. */
    async revokeGrants() {
      await provider.dropAccessTokens();
      for (const id of grantIds) await (await oidc.Grant.find(id))?.destroy();
    },
  });
}
