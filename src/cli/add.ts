import { existsSync, realpathSync } from "node:fs";
import { editConfig } from "../config/file/edit.js";
import { appendJsonItem, setJsonKey } from "../config/file/json-edit.js";
import { REPO_NAME, REPO_NAME_RULE } from "../config/file/schema.js";
import { repoNameFor } from "../config/folder-names.js";
import { loadSettingsAndFolders, portablePath, settingsFrom } from "../config/load.js";
import type { RepoSettings } from "../config/settings.js";
import { checkoutAt, nearestCheckout } from "../git/checkout.js";
import { scanFolder } from "../git/repository-folders.js";
import { printable } from "../logging/log-format.js";
import { type Locations, resolveUserPath } from "../state/locations.js";
import { UsageFailure } from "../util/failure.js";
import { isSameFile } from "../util/paths.js";
import { plural } from "../util/wording.js";
import { reloadIfRunning } from "./reload.js";
import { repositoryRootOf } from "./repository-path.js";
import { print } from "./terminal.js";

/** A repository to add, or, with `checkoutCount`, a folder of them. */
interface Addition {
  path: string;
  checkoutCount?: number;
}

interface Edit {
  text: string;
  outcome: string;
}

/** Adds all of the paths or, if one cannot be added, none. */
export async function add(locations: Locations, typedPaths: string[], { name }: { name?: string }): Promise<void> {
  const { configFile } = locations;
  const additions = await Promise.all(typedPaths.map(additionFor));
  if (name !== undefined) checkName(name, additions);
  const { repos: served } = await loadSettingsAndFolders(configFile).catch(() => ({ repos: [] }));

  const outcomes: string[] = [];
  await editConfig(locations, (original) => {
    let text = original;
    for (const addition of additions) {
      const edit =
        addition.checkoutCount === undefined
          ? addRepository(configFile, text, addition.path, served, name)
          : addFolder(configFile, text, addition.path, addition.checkoutCount);
      text = edit.text;
      outcomes.push(edit.outcome);
    }
    return text;
  });
  print(printable(outcomes.join("\n")));
  await reloadIfRunning(locations);
}

async function additionFor(typedPath: string): Promise<Addition> {
  const path = resolveUserPath(typedPath);
  const checkoutCount = existsSync(path) ? await countRepositoriesIn(path) : 0;
  return checkoutCount > 0 ? { path, checkoutCount } : { path: await repositoryRootOf(path) };
}

/** Zero for a checkout's top. The submodules of a checkout around the folder are part of that checkout. */
async function countRepositoriesIn(folder: string): Promise<number> {
  if (await checkoutAt(realpathSync(folder))) return 0;
  const outer = await nearestCheckout(folder);
  const inner = await Promise.all((await scanFolder(folder)).checkouts.map(({ realPath }) => checkoutAt(realPath)));
  return inner.filter((checkout) => !outer || !checkout?.commonDir.startsWith(`${outer.commonDir}/`)).length;
}

function checkName(name: string, additions: Addition[]): void {
  if (additions.length > 1 || additions[0]?.checkoutCount !== undefined)
    throw new UsageFailure("--name names one repository. Give that repository's path alone.");
  if (!REPO_NAME.test(name))
    throw new UsageFailure(`${JSON.stringify(name)} is not a valid repository name; ${REPO_NAME_RULE}.`);
}

/** `served` also has the repositories that come from `repositoryFolders`. */
function addRepository(configFile: string, text: string, path: string, served: RepoSettings[], chosen?: string): Edit {
  const { repos } = settingsFrom(configFile, text);
  const known = [...repos, ...served];
  const existing = known.find((repo) => isSameFile(repo.path, path));
  const name = chosen ?? existing?.name ?? repoNameFor(path);
  // One that was only discovered is added under its name, which is how a user vouches for it.
  const isConfigured = existing && repos.includes(existing);
  if (isConfigured && name === existing.name)
    return { text, outcome: `"${existing.name}" (${existing.path}) is already in ${configFile}` };
  if (isConfigured)
    throw new UsageFailure(`${path} is already configured as "${existing.name}". To rename it, edit ${configFile}.`);
  const sameName = known.find((repo) => repo.name === name && repo !== existing);
  if (sameName) throw new UsageFailure(`The name "${name}" is taken by ${sameName.path}. Choose another with --name.`);
  return {
    text: setJsonKey(configFile, text, ["repositories", name], portablePath(path)),
    outcome: `Added "${name}" (${path}) to ${configFile}`,
  };
}

function addFolder(configFile: string, text: string, folder: string, checkoutCount: number): Edit {
  if (settingsFrom(configFile, text).repositoryFolders.some((known) => isSameFile(known, folder)))
    return { text, outcome: `The folder ${folder} is already in ${configFile}` };
  const count = plural(checkoutCount, "repository", "repositories");
  return {
    text: appendJsonItem(configFile, text, ["repositoryFolders"], portablePath(folder)),
    outcome: `Added the folder ${folder} (${count} now, and any that you clone there) to ${configFile}`,
  };
}
