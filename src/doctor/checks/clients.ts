import { existsSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { holderOf, optionOf, tokenIn } from "../../clients/config-files/entry-profile.js";
import { type ClientServer, readClientServers } from "../../clients/config-files/servers.js";
import { type AgentClient, CLIENTS } from "../../clients/config-files/table.js";
import { projectAt } from "../../clients/import/origin.js";
import { ClientLimits } from "../../clients/limits/client-limits.js";
import { isAsStrict, limitsOfFilter, limitsOfListedNames, strictest } from "../../clients/limits/rules.js";
import type { PlainEntry } from "../../config/entry/plain-entry.js";
import type { ServerSettings } from "../../config/servers/servers.js";
import { checkoutRootsOf } from "../../git/repo-reads.js";
import { isLoopback } from "../../supervision/ports.js";
import { messageOf } from "../../util/failure.js";
import { listOf } from "../../util/wording.js";
import { error, type Finding, ok, warning } from "../finding.js";
import type { Setup } from "../setup.js";

export async function checkClients(setup: Setup): Promise<Finding[]> {
  const connected: string[] = [];
  const problems: Finding[] = [];
  for (const client of CLIENTS) {
    const limits = new ClientLimits(client.file());
    let servers: ClientServer[];
    try {
      servers = (readClientServers(client.file()) ?? []).filter((server) => !isOff(server, limits));
    } catch (problem) {
      problems.push(warning(messageOf(problem), `Correct it: ${client.title} may not be able to read it either.`));
      continue;
    }
    if (servers.some(({ isOurs }) => isOurs)) {
      connected.push(client.title);
      const unchecked = (problem: unknown) => [
        warning(`${client.title}'s rules were not checked: ${messageOf(problem)}`, 'Then run "repomux doctor" again.'),
      ];
      problems.push(...(await bypassedRules(client, limits, setup).catch(unchecked)));
    }
    for (const server of servers)
      problems.push(
        ...(server.isOurs ? ownEntryProblems(client, server, setup) : await duplicateProblems(client, server, setup)),
      );
  }
  const summary =
    connected.length > 0
      ? `With an entry for repomux: ${listOf(connected)}.`
      : 'No user-level config has an entry for repomux. "repomux connect CLIENT" adds one.';
  return [ok(summary), ...problems];
}

function isOff(server: ClientServer, limits: ClientLimits): boolean {
  const { entry, project } = server;
  return Boolean(entry.disabled ?? limits.everywhere(server).off ?? (project && limits.inProject(server, project).off));
}

/** A client's rule names a server, so it no longer applies once that server is hosted here. */
async function bypassedRules(
  client: AgentClient,
  limits: ClientLimits,
  { settings, repos }: Setup,
): Promise<Finding[]> {
  if (!settings) return [];
  const checkouts = await Promise.all(repos.map(({ path }) => checkoutRootsOf(path)));
  return repos.flatMap((repo, index) =>
    repo.servers.flatMap(({ name, prefix, tools }) => {
      const server = { name, entry: {} };
      const folders = [repo.path, ...(checkouts[index] ?? [])];
      const rules = strictest([limits.everywhere(server), ...folders.map((one) => limits.inProject(server, one))]);
      const filters = [settings.tools, repo.tools].map((filter) => limitsOfListedNames(filter, prefix));
      const hosted = strictest([limitsOfFilter(tools), ...filters]);
      return (["deny", "ask"] as const).flatMap((list) => {
        const missing = rules[list].filter((pattern) => !isAsStrict(hosted, limitsOfFilter({ [list]: [pattern] })));
        if (missing.length === 0) return [];
        const rule = `a rule ${list === "deny" ? "against" : "to ask before"} ${missing.join(", ")} of "${name}"`;
        const message = `${client.title} has ${rule}, which does not apply to the server hosted here.`;
        return warning(
          message,
          `Add "tools": ${JSON.stringify({ [list]: missing })} to its entry, or remove that rule.`,
        );
      });
    }),
  );
}

async function duplicateProblems(
  client: AgentClient,
  { name, entry, project }: ClientServer,
  setup: Setup,
): Promise<Finding[]> {
  const { repos, settings } = setup;
  const repo = project === undefined ? undefined : (await projectAt(project, repos)).repo;
  const reachable = repos.filter((one) => project === undefined || one.name === repo);
  const hosted = [...(settings?.sharedServers ?? []), ...reachable.flatMap(({ servers }) => servers)];
  const hostedCopy =
    hosted.find((server) => server.name === name) ?? hosted.find((server) => isSameLaunch(server, entry));
  if (!hostedCopy) return [];
  const where = `${client.title}${project ? ` (for ${project})` : ""}`;
  const message = `"${name}" is registered in ${where} and hosted here as "${hostedCopy.name}", so it runs twice and its tools are listed twice.`;
  return [warning(message, `Remove it from ${client.file()}`)];
}

function isSameLaunch({ launch }: ServerSettings, { command, args = [], url }: PlainEntry): boolean {
  if (launch.type === "invalid") return false;
  if (launch.type !== "stdio") return launch.url.replace(/\/$/, "") === url?.replace(/\/$/, "");
  // Flags and versions differ between two entries for one server, as in "npx -y name@latest".
  const comparableLaunch = (program: string, words: string[]) =>
    [
      basename(program),
      ...words.filter((word) => !word.startsWith("-")).map((word) => word.replace(/(?<=.)@[\w.^~-]+$/, "")),
    ].join("\n");
  return command !== undefined && comparableLaunch(launch.command, launch.args) === comparableLaunch(command, args);
}

function ownEntryProblems(client: AgentClient, server: ClientServer, setup: Setup): Finding[] {
  const problem = server.entry.command ? staleRelay(server.entry) : staleAddress(server.entry, setup);
  return problem
    ? [error(`"${server.name}" in ${client.file()} ${problem}.`, howToReconnect(client, server, setup))]
    : [];
}

/** A relay entry holds the absolute paths of Node and repomux, which a version manager may delete. */
function staleRelay({ command = "", args = [] }: PlainEntry): string | undefined {
  const gone = [command, args[0] ?? ""].find((path) => isAbsolute(path) && !path.includes("$") && !existsSync(path));
  return gone && `runs ${gone}, which no longer exists`;
}

/** Checks the port and token of a loopback entry. A token that comes from a variable cannot be checked. */
function staleAddress(entry: PlainEntry, { settings, run, stateDir }: Setup): string | undefined {
  const url = URL.parse(entry.url ?? "");
  if (!settings || !url || !isLoopback(url.hostname)) return undefined;
  const port = run?.url ? Number(new URL(run.url).port) : settings.listen.port;
  if (port !== 0 && Number(url.port) !== port) return `has port ${url.port}, but the gateway's is ${port}`;
  const holder = holderOf(entry, stateDir, settings);
  const isKnown = holder.kind === "main" || (holder.kind === "profile" && settings.profiles.has(holder.profile));
  const isRefused = settings.auth === "token" && !isKnown && !/[${]/.test(tokenIn(entry) ?? "");
  return isRefused ? "has a token that the gateway refuses" : undefined;
}

/** The command gives the client no more than it had. */
function howToReconnect(client: AgentClient, { entry }: ClientServer, { stateDir, settings }: Setup): string {
  const repo = entry.command ? optionOf(entry, "--repo") : /\/mcp\/([\w.-]+)/.exec(entry.url ?? "")?.[1];
  const holder = holderOf(entry, stateDir, settings);
  const command = ["repomux connect", client.name, repo && `--repo ${repo}`];
  const run = (...more: string[]) =>
    `Run "${[...command, ...more, entry.command && "--stdio"].filter(Boolean).join(" ")}"`;
  if (holder.kind === "profile") return `${run("--profile", holder.profile)}.`;
  if (holder.kind === "main" || settings?.profiles.size === 0) return `${run()}.`;
  return `${run("--profile", "PROFILE")} with the profile that it had. If it had none, disconnect it first and leave that out.`;
}
