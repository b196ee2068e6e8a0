import type { Settings } from "../config/settings.js";
import type { Grant, LoginRecord, LoginStore } from "./login-store.js";
import { findLoginTarget, type LoginTarget, loginTargets } from "./login-target.js";

interface ForgottenLogin {
  id: string;
  grant: Grant;
  /** Absent when the entry has been edited or removed since the login. */
  target?: LoginTarget;
}

/** Deletes a server's tokens, and those left from earlier versions of its entry. Returns them, to be revoked. */
export async function forgetLogins(
  settings: Settings,
  store: LoginStore,
  name: string,
  repo?: string,
): Promise<ForgottenLogin[]> {
  const targets = loginTargets(settings);
  const orphans = store.ids().filter((id) => !targets.has(id) && store.read(id)?.server === name);
  const hasEntry = [...targets.values()].some((target) => target.name === name);
  const target = hasEntry || orphans.length === 0 ? findLoginTarget(settings, name, repo) : undefined;

  const forgotten: ForgottenLogin[] = [];
  for (const id of orphans) {
    const before = await store.update(id, () => undefined);
    if (before?.grant) forgotten.push({ id, grant: before.grant });
  }
  if (target) {
    const before = await store.update(target.id, loggedOut);
    if (before?.grant) forgotten.push({ id: target.id, grant: before.grant, target });
  }
  return forgotten;
}

/** The scopes go too, so that the next login starts from the least. */
function loggedOut(record?: LoginRecord): LoginRecord | undefined {
  return record && { server: record.server, need: { reason: "needs a login, since it was logged out" } };
}
