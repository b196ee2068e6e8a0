import { syntaxOf } from "../clients/config-files/document.js";
import { holderOf } from "../clients/config-files/entry-profile.js";
import { writeOwnEntry } from "../clients/config-files/own-entry.js";
import { readClientServers } from "../clients/config-files/servers.js";
import { type AgentClient, type HttpAccess, ownEntryName } from "../clients/config-files/table.js";
import { gitExposureOf } from "../config/file/git-exposure.js";
import { findToken } from "../config/token.js";
import type { Fields } from "../protocol/messages.js";
import { locationsOf } from "../service/definition.js";
import { findService } from "../service/installed.js";
import type { Locations } from "../state/locations.js";
import { findRunningGateway } from "../supervision/run-record.js";
import { Failure, UsageFailure } from "../util/failure.js";
import { clientsNamed, forEachClient } from "./each-client.js";
import { type ConnectionScope, checkRepo, httpAccess, settingsIfValid, stdioAccess } from "./gateway-access.js";
import { print, printNote, printWarning } from "./terminal.js";

interface ConnectOptions extends ConnectionScope {
  stdio?: boolean;
  print?: boolean;
}

export async function connect(locations: Locations, clientNames: string[], options: ConnectOptions): Promise<void> {
  const { repo, profile } = options;
  const clients = clientsNamed(clientNames);
  const name = ownEntryName(repo);
  if (repo !== undefined) await checkRepo(locations, repo);
  // This fails for an unknown profile, which a relay entry would otherwise find out only in its client.
  if (profile !== undefined) await findToken(locations, profile);
  const usesHttp = !options.stdio && clients.some((client) => client.http);
  const http = usesHttp ? await httpAccess(locations, options) : undefined;

  await forEachClient(clients, async (client) => {
    if (options.print) return printEntry(client, name, entryFor(locations, client, options, http));
    const kept = profile === undefined ? profileInUse(locations, client, name) : undefined;
    const scope = { repo, profile: profile ?? kept };
    if (kept) await findToken(locations, kept);
    const entry = entryFor(locations, client, scope, kept && http ? await httpAccess(locations, scope) : http);
    await saveEntry(locations, client, name, withoutTokenInGit(locations, client, scope, entry));
    if (kept)
      print(`It keeps the profile "${kept}". For the main token, run "repomux disconnect ${client.name}" first.`);
  });
  if (!options.print && !findRunningGateway(locations.stateDir)) explainMissingGateway(locations);
}

function entryFor(locations: Locations, client: AgentClient, scope: ConnectionScope, http?: HttpAccess): Fields {
  const fields = http && client.http ? client.http(http) : client.stdio(stdioAccess(locations, scope));
  // The round trip through JSON drops the keys whose value is undefined.
  return JSON.parse(JSON.stringify(fields));
}

/** Connecting again, as after a change of port, must not lift the limits that a client has. */
function profileInUse({ configFile, stateDir }: Locations, client: AgentClient, name: string): string | undefined {
  const existing = readClientServers(client.file())?.find((server) => server.name === name && !server.project);
  if (!existing) return undefined;
  const settings = settingsIfValid(configFile);
  const holder = holderOf(existing.entry, stateDir, settings);
  if (holder.kind === "unknown" && settings?.profiles.size !== 0) {
    throw new UsageFailure(
      `"${name}" in ${client.file()} has a token that may have been a profile's. ` +
        `Give --profile, or for the main token run "repomux disconnect ${client.name}" first.`,
    );
  }
  return holder.kind === "profile" ? holder.profile : undefined;
}

/** A file that git would commit gets the relay, which finds the token by itself. */
function withoutTokenInGit(locations: Locations, client: AgentClient, scope: ConnectionScope, entry: Fields): Fields {
  const exposure = holdsToken(entry) && gitExposureOf(client.file());
  if (!exposure) return entry;
  const cause = `${client.file()} lies in the git repository ${exposure.gitDir ?? exposure.root}`;
  const relay = entryFor(locations, client, scope);
  if (holdsToken(relay))
    throw new Failure(
      `${cause}, so it must not hold the token. Move REPOMUX_TOKEN from your shell to the secrets file.`,
    );
  printNote(`${cause}, so it gets the stdio relay, which needs no token there.`);
  return relay;
}

function holdsToken(entry: Fields): boolean {
  return /"(Authorization|REPOMUX_TOKEN)":/.test(JSON.stringify(entry));
}

function printEntry(client: AgentClient, name: string, entry: Fields): void {
  const file = client.file();
  printNote(`For ${file}:`);
  print(syntaxOf(file).set(file, "", [client.key, name], entry).trimEnd());
}

async function saveEntry(locations: Locations, client: AgentClient, name: string, entry: Fields): Promise<void> {
  const isSecret = holdsToken(entry);
  const { file, isChanged, backup, keptUsersHelper } = await writeOwnEntry(locations, client, name, entry, isSecret);
  const destination = entry.url ?? "the stdio relay";
  print(`${isChanged ? "Connected" : "Already connected"} ${client.title} to ${destination}, as "${name}" in ${file}`);
  if (backup) print(`The file as it was is in ${backup}`);
  if (isChanged) print(`Restart ${client.title} if it is running.`);
  if (keptUsersHelper) {
    printWarning(
      `Your own "headersHelper" was kept. Unless it prints a Repomux-Session header that differs for each window, ` +
        `windows of ${client.title} in one checkout share their "session" servers.`,
    );
  }
}

function explainMissingGateway({ stateDir }: Locations): void {
  const service = findService();
  if (service && locationsOf(service.definition).stateDir === stateDir) {
    printNote('The service is installed, but no gateway is running yet. Start it with "repomux service start".');
    return;
  }
  printWarning(
    "No gateway is running and no service is installed, so a client that starts now gets no tools from repomux. " +
      'Run "repomux service install", or keep "repomux serve" running.',
  );
}
