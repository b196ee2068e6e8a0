import { realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { createInterface } from "node:readline";
import { type Candidate, findCandidates, type Skipped } from "../clients/import/candidates.js";
import { withRepoObject } from "../clients/import/entry-writer.js";
import { editConfig } from "../config/file/edit.js";
import { removeJsonKey, setJsonKey } from "../config/file/json-edit.js";
import { loadSettingsAndFolders } from "../config/load.js";
import { readServerFiles } from "../config/servers/repository-files.js";
import { writtenServersOf } from "../config/servers/server-files.js";
import { digestOfEntry, saveTrust, type TrustedEntry } from "../config/servers/trust-store.js";
import type { RepoSettings, Settings } from "../config/settings.js";
import { printable } from "../logging/log-format.js";
import { type Locations, resolveUserPath } from "../state/locations.js";
import { ensureStateDir } from "../state/state-files.js";
import { Failure, UsageFailure } from "../util/failure.js";
import { isWithin } from "../util/paths.js";
import { readTextFile } from "../util/text-file.js";
import { plural } from "../util/wording.js";
import { type CurrentCheckout, findCurrentCheckout } from "./current-checkout.js";
import { gatewayEnvironment } from "./gateway-environment.js";
import { reloadIfRunning } from "./reload.js";
import { print, printWarning } from "./terminal.js";
import { describeEntries } from "./trust-review.js";

interface Options {
  revoke?: boolean;
  yes?: boolean;
}

/** Shows the servers of a repository's own file, and has the gateway follow it once the user agrees. */
export async function trust(locations: Locations, typedFile: string | undefined, options: Options): Promise<void> {
  const environment = await gatewayEnvironment(locations);
  const settings = await loadSettingsAndFolders(locations.configFile, { environment });
  const typedPath = typedFile === undefined ? undefined : realFolderOf(resolveUserPath(typedFile));
  const here = await findCurrentCheckout(settings, undefined, typedPath && dirname(typedPath));
  if (!here)
    throw new UsageFailure(
      `${typedPath ?? process.cwd()} is in no configured repository. Run "repomux add" on it first.`,
    );
  const name = typedPath === undefined ? ".mcp.json" : relative(here.root, typedPath);
  if (options.revoke) await revoke(locations, here.repo, name);
  else await grant(locations, here, name, options, settings, environment);
  await reloadIfRunning(locations);
}

async function grant(
  locations: Locations,
  { repo, root }: CurrentCheckout,
  name: string,
  { yes }: Options,
  settings: Settings,
  environment: NodeJS.ProcessEnv,
): Promise<void> {
  ensureStateDir(locations.stateDir);
  const [file] = await readServerFiles(repo.path, [name]);
  if (!file || (file.text === undefined && !file.problem))
    throw new UsageFailure(`${file?.path} does not exist. Only the main checkout's file is followed.`);
  if ([root, realpathSync(repo.path)].some((folder) => isWithin(realpathSync(locations.stateDir), folder)))
    throw new UsageFailure(
      `Trust is kept in ${locations.stateDir}, where this repository could write it. Set REPOMUX_STATE_DIR to a folder outside it.`,
    );
  const entries = Object.entries(writtenServersOf(file));
  const candidates = await findCandidates(file.path, settings, locations, repo);
  const grants = Object.fromEntries(
    entries.map(([server, entry]) => [
      server,
      grantFor(
        entry,
        candidates.find((one) => one.name === server),
      ),
    ]),
  );
  const description = describeEntries(settings, repo, environment)(file, entries, grants);
  print(printable(`${file.path} has ${plural(entries.length, "server")}.\n${description}`));
  if (join(root, name) !== file.path && readTextFile(join(root, name))?.text !== file.text)
    printWarning("This worktree's copy differs. Only the main checkout's file is followed.");
  if (!yes && !(await confirm(`Let these run as you, in every worktree of "${repo.name}"? [y/N] `)))
    throw new Failure('Nothing was trusted. Answer "y", or give --yes.');
  // What was shown is trusted, whatever the file holds by now.
  await saveTrust(repo.path, name, grants, file.text);
  await setServerFiles(locations, repo, [...new Set([...repo.serverFiles, name])]);
  print(printable(`Following ${file.path}. A new or changed entry needs "repomux trust" again.`));
}

/** A client's rules go by the server's name there, so they are carried over as `import` carries them. */
function grantFor(written: unknown, candidate: Candidate | Skipped | undefined): TrustedEntry {
  const digest = digestOfEntry(written);
  if (!candidate || "reason" in candidate)
    return { digest, tools: { allow: [], deny: [] }, off: candidate?.reason ?? "it is no server's entry" };
  const { allow, deny, ask, off, lost } = candidate.limits;
  const reason = off ?? lost[0];
  return {
    digest,
    tools: { allow, deny, ask },
    off: reason && `${reason}. Once that has changed, run "repomux trust" again.`,
  };
}

async function revoke(locations: Locations, repo: RepoSettings, name: string): Promise<void> {
  await saveTrust(repo.path, name);
  const others = repo.serverFiles.filter((file) => file !== name);
  await setServerFiles(locations, repo, others);
  const wasFollowed = others.length < repo.serverFiles.length;
  print(printable(`${name} of "${repo.name}" ${wasFollowed ? "is no longer" : "was not"} followed.`));
}

async function setServerFiles(locations: Locations, repo: RepoSettings, files: string[]): Promise<void> {
  if (files.length === repo.serverFiles.length) return;
  const { configFile } = locations;
  const key = ["repositories", repo.name, "serverFiles"];
  await editConfig(locations, (text) =>
    files.length > 0
      ? setJsonKey(configFile, withRepoObject(configFile, text, repo), key, files)
      : removeJsonKey(configFile, text, key),
  );
}

/** The end of the input means no. */
async function confirm(question: string): Promise<boolean> {
  process.stderr.write(question);
  for await (const line of createInterface({ input: process.stdin })) {
    process.stdin.destroy();
    return /^y(es)?$/i.test(line.trim());
  }
  return false;
}

/** The file itself may be a link, or may have been deleted. */
function realFolderOf(path: string): string {
  try {
    return join(realpathSync(dirname(path)), basename(path));
  } catch {
    return path;
  }
}
