import { createInterface } from "node:readline";
import { isSecureUrl } from "../config/entry/oauth.js";
import { loadSettingsAndFolders } from "../config/load.js";
import type { Settings } from "../config/settings.js";
import { SecretCommands } from "../config/variables/secret-commands.js";
import { printable } from "../logging/log-format.js";
import { Redactor } from "../logging/redactor.js";
import { logIn, type PresentLink } from "../oauth/log-in.js";
import { forgetLogins } from "../oauth/log-out.js";
import { type Grant, LoginStore } from "../oauth/login-store.js";
import { findLoginTarget, targetWithSecrets } from "../oauth/login-target.js";
import { revokeGrant } from "../oauth/token-requests.js";
import type { Locations } from "../state/locations.js";
import { ownKeeper } from "../supervision/run-in-group.js";
import { findRunningGateway } from "../supervision/run-record.js";
import { Failure, messageOf } from "../util/failure.js";
import { openInBrowser } from "./browser.js";
import { callApi, findGateway } from "./gateway-api.js";
import { print, printNote, printWarning } from "./terminal.js";

export async function login(
  locations: Locations,
  name: string,
  options: { repo?: string; browser: boolean },
): Promise<void> {
  const settings = await settingsInUse(locations);
  const target = await targetWithSecrets(findLoginTarget(settings, name, options.repo), localSecrets(settings));
  if (!isSecureUrl(target.url)) printWarning(`The "url" of "${name}" is not https, so its token travels unencrypted.`);
  const store = new LoginStore(locations.stateDir);
  const earlierGrant = store.read(target.id)?.grant?.id;
  const finished = new AbortController();
  const presentLink: PresentLink = async (link, accept) => {
    printNote(`To log in to "${name}", open this link${options.browser ? " if no browser does" : " in a browser"}:`);
    print(link);
    const isOpened = options.browser && (await openInBrowser(link));
    if (isOpened || finished.signal.aborted) return;
    printNote("If the browser ends on a page that does not load, paste that page's address here.");
    await readPastedAddress(accept, finished.signal);
  };
  let replaced: Grant | undefined;
  try {
    replaced = await logIn(target, store, presentLink);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const redactor = new Redactor();
    redactor.learn(settings.secretValues);
    throw new Failure(`Could not log in to "${name}": ${redactor.redact(error.message)}`);
  } finally {
    finished.abort();
    // A login that fails in its last step has stored its tokens all the same.
    const grant = store.read(target.id)?.grant?.id;
    if (grant && grant !== earlierGrant) await tellGateway(locations, target.id);
  }
  const problem = replaced && (await revokeGrant(target, replaced).catch(messageOf));
  if (problem) printNote(`The provider has not revoked the tokens of the earlier login: ${problem}.`);
  print(printable(`Logged in to "${name}".`));
}

export async function logout(locations: Locations, name: string, options: { repo?: string }): Promise<void> {
  const settings = await settingsInUse(locations);
  const forgotten = await forgetLogins(settings, new LoginStore(locations.stateDir), name, options.repo);
  for (const { id, grant, target } of forgotten) {
    await tellGateway(locations, id);
    const withoutEntry = { url: grant.provider.token_endpoint, headers: {}, env: settings.sharedWorkerEnv };
    const revoke = async () =>
      revokeGrant(target ? await targetWithSecrets(target, localSecrets(settings)) : withoutEntry, grant);
    const problem = await revoke().catch(messageOf);
    if (problem) printWarning(`The tokens are deleted here, but the provider has not revoked them: ${problem}.`);
  }
  print(printable(forgotten.length > 0 ? `Logged out of "${name}".` : `"${name}" was not logged in.`));
}

/** What the secret commands print is added to the settings' secret values. */
function localSecrets(settings: Settings) {
  const hide = (secrets: string[]) => settings.secretValues.push(...secrets);
  return new SecretCommands(() => settings.secretCommands, ownKeeper(), hide).secretOf;
}

/** An error names the command without `--config`, so the running gateway's file is the default. */
function settingsInUse({ configFile, configIsExplicit, stateDir }: Locations): Promise<Settings> {
  return loadSettingsAndFolders((!configIsExplicit && findRunningGateway(stateDir)?.configFile) || configFile);
}

/** At a terminal, a wrong address can be pasted again. The end of the input is no failure: the browser may still come. */
async function readPastedAddress(accept: (address: string) => boolean, signal: AbortSignal): Promise<void> {
  signal.addEventListener("abort", () => process.stdin.destroy());
  for await (const line of createInterface({ input: process.stdin, signal })) {
    if (line.trim() === "") continue;
    if (accept(line.trim())) return;
    const problem = 'that address does not answer this login: its "state" is missing or belongs to another';
    if (!process.stdin.isTTY) throw new Failure(problem);
    printWarning(`${problem}. Paste the whole address.`);
  }
}

async function tellGateway(locations: Locations, login: string): Promise<void> {
  if (!findRunningGateway(locations.stateDir)) return;
  try {
    await callApi(await findGateway(locations), "/api/logins/changed", { login });
  } catch (error) {
    printWarning(`The running gateway could not be told, and may use its old token for a while: ${messageOf(error)}`);
  }
}
