import { exportServers } from "../clients/export-servers.js";
import { readLimitedServerFiles } from "../clients/limits/followed-limits.js";
import { loadSettingsAndFolders, repoNamed } from "../config/load.js";
import type { Locations } from "../state/locations.js";
import { print, printNote, printWarning } from "./terminal.js";

export async function exportConfig(locations: Locations, options: { repo?: string }): Promise<void> {
  const settings = await loadSettingsAndFolders(locations.configFile, { readServerFiles: readLimitedServerFiles });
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
