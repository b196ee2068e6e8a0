import { asTrusted, LoginStore } from "../../oauth/login-store.js";
import { type LoginTarget, loginTargets } from "../../oauth/login-target.js";
import { listOf } from "../../util/wording.js";
import { error, type Finding, ok } from "../finding.js";
import type { Setup } from "../setup.js";

/** Connects to nothing. It knows of a server's need for a login from the entry, or once a gateway has met it. */
export function checkLogins({ settings, stateDir }: Setup): Finding[] {
  const store = new LoginStore(stateDir);
  const targets = settings ? [...loginTargets(settings).values()] : [];
  const problems = targets.flatMap((target) => problemOf(target, store) ?? []);
  const loggedIn = targets.filter(({ id }) => store.read(id)?.grant).map(({ name }) => name);
  return problems.length > 0 || loggedIn.length === 0 ? problems : [ok(`Logged in to ${listOf(loggedIn)}.`)];
}

function problemOf({ id, name, command, isConfigured, issuer }: LoginTarget, store: LoginStore): Finding | undefined {
  const { grant, need } = asTrusted(store.read(id), { issuer }) ?? {};
  const reason = need?.reason ?? (isConfigured && !grant ? 'has an "oauth" key, and no login yet' : undefined);
  return reason === undefined ? undefined : error(`Server "${name}" ${reason}.`, `Run: ${command}`);
}
