import { fstatSync, statSync, writeFileSync } from "node:fs";
import { exportServers } from "../clients/export-servers.js";
import { readLimitedServerFiles } from "../clients/limits/followed-limits.js";
import { loadSettingsAndFolders, repoNamed } from "../config/load.js";
import { readServerFiles } from "../config/servers/repository-files.js";
import { trustedTextOf } from "../config/servers/trust-store.js";
import type { Settings } from "../config/settings.js";
import type { Locations } from "../state/locations.js";
import { UsageFailure } from "../util/failure.js";
import { print, printNote, printWarning } from "./terminal.js";

export async function exportConfig(locations: Locations, options: { repo?: string }): Promise<void> {
  const settings = await loadSettingsAndFolders(locations.configFile, { readServerFiles: readLimitedServerFiles });
  await refuseFollowedFileAsOutput(settings);
  const repo = options.repo === undefined ? undefined : repoNamed(settings, options.repo);
  const { mcpServers, warnings, reposWithOwn } = await exportServers(locations.stateDir, settings, repo);
  const json = JSON.stringify({ mcpServers }, null, 2);
  print(json);
  for (const warning of warnings) printWarning(warning);
  if (json.includes("${"))
    printNote(`The client needs each \${NAME} in its environment. Secrets are in ${settings.secretsFile}.`);
  if (!repo && reposWithOwn.length > 0)
    printNote(
      `These repositories have servers or limits of their own, which --repo prints: ${reposWithOwn.join(", ")}.`,
    );
}

/** With `> .mcp.json` the shell has emptied that file by now, and only the trust store still knows its servers. */
async function refuseFollowedFileAsOutput({ repos }: Settings): Promise<void> {
  const output = fstatSync(process.stdout.fd);
  if (!output.isFile() || output.size > 0) return;
  for (const repo of repos) {
    for (const { name, path } of await readServerFiles(repo.path, repo.serverFiles)) {
      const followed = statSync(path, { throwIfNoEntry: false });
      if (followed?.ino !== output.ino || followed.dev !== output.dev) continue;
      const text = trustedTextOf(repo.path, name);
      if (text !== undefined) writeFileSync(path, text);
      const remedy =
        text === undefined ? 'Get it back with "git restore"' : 'It is now as you last trusted it, so check "git diff"';
      throw new UsageFailure(
        `Nothing was exported, because the shell emptied ${path}, which repomux follows. ${remedy}. Redirect to another file.`,
      );
    }
  }
}
