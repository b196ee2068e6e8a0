import type { Dispatcher } from "undici";
import type { Token } from "../../config/forge-token.js";
import type { Site } from "../../config/forges/sites.js";
import { fieldsOf, parseJson } from "../../protocol/messages.js";
import { trustHint } from "../../util/authorities.js";
import { createDispatcher, diagnose, fetchThrough } from "../../util/network.js";
import { error, type Finding, warning } from "../finding.js";

const TIMEOUT_MS = 10_000;

/** Asks the site whose token this is, which every forge answers at the same path. Undefined if it works. */
export async function tryToken(site: Site, token: Token, env: NodeJS.ProcessEnv): Promise<Finding | undefined> {
  const unconfirmed = `The token from ${token.source} could not be confirmed: ${site.apiUrl}`;
  let dispatcher: Dispatcher | undefined;
  try {
    dispatcher = createDispatcher(env);
    const response = await fetchThrough(dispatcher, `${site.apiUrl}/user`, {
      headers: { authorization: `Bearer ${token.value}`, "user-agent": "repomux" },
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { status } = response;
    if (status === 200 && fieldsOf(parseJson(await response.text())).id !== undefined) return undefined;
    if (status === 401)
      return error(`${site.host} rejects the token from ${token.source}, which may have expired.`, "Replace it.");
    const fix =
      status === 403
        ? "Check that it may read its own user. A GitHub app's token cannot, and works all the same."
        : `Check ${site.urlKey} and any proxy.`;
    return warning(`${unconfirmed} answered ${status}, without the token's user.`, fix);
  } catch (problem) {
    const { kind, detail } = diagnose(problem);
    const fix = kind === "untrusted" ? trustHint(env) : `Check the network, HTTPS_PROXY, NO_PROXY and ${site.urlKey}`;
    return warning(`${unconfirmed} cannot be reached (${detail}).`, `${fix}.`);
  } finally {
    await dispatcher?.destroy();
  }
}
