import { existsSync } from "node:fs";
import { clientOfFile, userLevelFiles } from "../clients/config-files/table.js";
import { serverPath } from "../clients/import/entry-writer.js";
import { type ImportedServer, type ImportReport, importServers } from "../clients/import/import-servers.js";
import { loadSettings } from "../config/load.js";
import { printable } from "../logging/log-format.js";
import { LoginStore } from "../oauth/login-store.js";
import { loginTargets } from "../oauth/login-target.js";
import { type Locations, resolveUserPath } from "../state/locations.js";
import { throwAll } from "./each-client.js";
import { gatewayEnvironment } from "./gateway-environment.js";
import { moveServers } from "./import-move.js";
import { reloadIfRunning } from "./reload.js";
import { print, printWarning } from "./terminal.js";

interface Options {
  repo?: string;
  move?: boolean;
  dryRun?: boolean;
}

const ENVIRONMENT_NOTE =
  "A hosted server does not inherit your shell's variables. " +
  'If one relied on that, add "NAME": "${NAME}" to its "env", and NAME=... to the secrets file.';

export async function importFiles(
  locations: Locations,
  typedFile: string | undefined,
  options: Options,
): Promise<void> {
  const files = typedFile === undefined ? userLevelFiles().filter(existsSync) : [resolveUserPath(typedFile)];
  if (files.length === 0) return print("No client's config was found. Give the file that has your servers.");
  const environment = await gatewayEnvironment(locations);
  const report = await importServers(locations, files, { ...options, environment });
  const { imported, failures } = report;
  if (failures.length === files.length) throwAll(failures);
  // Taking an entry out of a client that cannot be connected would leave it without the server.
  for (const server of imported) {
    if (typedFile === undefined && !clientOfFile(server.source.file))
      server.whyItStays ??= '"repomux connect" does not know that client. To move it anyway, name the file';
  }

  const lines = files.flatMap((file) => linesFor(file, report, options, files.length > 1));
  if (lines.length === 0) lines.push(`${files.join(", ")} ${files.length > 1 ? "have" : "has"} no server entries.`);
  print(printable([...lines, ...closingLines(locations, report, options)].join("\n")));
  for (const { as, warnings } of imported) for (const warning of warnings) printWarning(`"${as}": ${warning}.`);
  if (imported.length > 0 && !options.dryRun) {
    const isReloaded = await reloadIfRunning(locations);
    if (options.move) failures.push(...(await moveServers(locations, imported, isReloaded)));
  }
  throwAll(failures);
}

function linesFor(file: string, report: ImportReport, options: Options, needsHeading: boolean): string[] {
  const lines = [
    ...report.imported.filter(({ source }) => source.file === file).flatMap((server) => describe(server, options)),
    ...report.skipped.filter((one) => one.file === file).map(({ name, reason }) => `Skipped "${name}": ${reason}`),
  ];
  return needsHeading && lines.length > 0 ? [`${file}:`, ...lines.map((line) => `  ${line}`)] : lines;
}

function describe(
  { source: { name }, as, repo, isNew, notes, whyItStays }: ImportedServer,
  options: Options,
): string[] {
  const scope = repo === undefined ? "every repository" : `the repository "${repo}"`;
  const heading = isNew
    ? `${options.dryRun ? "Would import" : "Imported"} "${name}"${as === name ? "" : ` as "${as}"`} for ${scope}`
    : `Skipped "${name}": the config already has ${serverPath(as, repo).join(".")}, which is the same server`;
  const ifMoved = options.dryRun ? ["It would be taken out of that file once it has started here"] : [];
  const moving = whyItStays ? [`It stays in that file, because ${whyItStays}`] : ifMoved;
  return [heading, ...[...notes, ...(options.move ? moving : [])].map((note) => `  ${note}.`)];
}

function closingLines(locations: Locations, report: ImportReport, { dryRun, move }: Options): string[] {
  const { imported, secrets, secretsFile, isConfigChanged } = report;
  const added = imported.filter(({ isNew }) => isNew);
  const lines = [
    secrets.length > 0 && `${dryRun ? "Would put" : "Put"} ${secrets.join(", ")} in ${secretsFile}`,
    dryRun ? "Nothing was written." : isConfigChanged && `Saved ${locations.configFile}`,
    !move &&
      imported.some(({ whyItStays }) => !whyItStays) &&
      "The client's file is unchanged, so it runs its own copies too. --move takes them out.",
    added.some(({ source }) => source.entry.command) && ENVIRONMENT_NOTE,
    ...(dryRun ? [] : loginHints(locations, added)),
  ];
  return lines.filter((line) => typeof line === "string");
}

/** A client's own login cannot be taken over. No server is asked here, so any remote one may need the command. */
function loginHints({ configFile, stateDir }: Locations, imported: { as: string }[]): string[] {
  if (imported.length === 0) return [];
  const store = new LoginStore(stateDir);
  return [...loginTargets(loadSettings(configFile)).values()]
    .filter(({ id, name }) => imported.some(({ as }) => as === name) && !store.read(id)?.grant)
    .map(({ name, command }) => `If you logged in to "${name}" in that client, log in here too: ${command}`);
}
