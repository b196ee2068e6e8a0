// Which servers of a client's file are imported, where each goes, and under which limits.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { PlainEntry } from "../../config/entry/plain-entry.js";
import type { RepoSettings, Settings } from "../../config/settings.js";
import { checkoutRootsOf } from "../../git/repo-reads.js";
import type { Locations } from "../../state/locations.js";
import { isLoopback } from "../../supervision/ports.js";
import { findRunningGateway } from "../../supervision/run-record.js";
import { UsageFailure } from "../../util/failure.js";
import { shellWord } from "../../util/wording.js";
import { type ClientServer, readClientServers } from "../config-files/servers.js";
import { ownEntryName } from "../config-files/table.js";
import { ClientLimits, limitsOfEntry } from "../limits/client-limits.js";
import { editorWindowsOf } from "../limits/editor-windows.js";
import { isAsStrict, type Limits, NO_LIMITS, strictest } from "../limits/rules.js";
import { subagentsOf } from "../limits/subagents.js";
import type { Placement } from "./entry-writer.js";
import { isPluginFile, type Project, pluginNameOf, projectAt, projectOfFile } from "./origin.js";

export interface Candidate extends ClientServer, Placement {
  file: string;
  limits: Limits;
  /** The repositories in which the client limits it further. */
  repoLimits: [RepoSettings, Limits][];
  /** Why it must stay in its client, even if it runs here. */
  whyItStays?: string;
}

export interface Skipped {
  file: string;
  name: string;
  reason: string;
}

export async function findCandidates(
  file: string,
  { repos, listen }: Settings,
  { stateDir }: Locations,
  chosen?: RepoSettings,
): Promise<(Candidate | Skipped)[]> {
  const servers = readClientServers(file);
  if (!servers) throw new UsageFailure(`${file} does not exist.`);
  const fileProject = await projectOfFile(file, repos);
  const isShared = isPluginFile(file) || fileProject?.checkout !== undefined;
  if (fileProject?.checkout && !fileProject.repo && !chosen && !isPluginFile(file)) {
    throw new UsageFailure(
      `${file} belongs to a repository that repomux does not serve, so nothing was imported. ` +
        `Run "repomux add ${shellWord(fileProject.checkout)}" first. For servers that are meant for every repository, import a copy from outside it.`,
    );
  }
  const ports = [String(listen.port), URL.parse(findRunningGateway(stateDir)?.url ?? "")?.port];
  const checkouts = (await Promise.all(repos.map(({ path }) => checkoutRootsOf(path)))).flat();
  const subagents = subagentsOf(file, checkouts);
  const windows = servers.some(({ isOurs }) => !isOurs) ? editorWindowsOf(file) : [];
  const client = new ClientLimits(file, [...windows, ...subagents]);
  const others = [...checkouts, ...client.knownProjects.filter(existsSync)];
  const folders = new Set([...repos.map(({ path }) => path), ...others]);
  const projects = await Promise.all([...folders].map((folder) => projectAt(folder, repos)));
  const ownEntryIsOff = client.everywhere({ name: ownEntryName(), entry: {} }).off;
  const whyItStays = isShared
    ? "that file is not a user-level one"
    : ownEntryIsOff && `the client would get no tools from repomux: ${ownEntryIsOff}`;

  const place = async (server: ClientServer): Promise<Candidate | Skipped> => {
    const { name, project, isOurs, entry } = server;
    if (isOurs || pointsAtGateway(ports, entry)) return { file, name, reason: "it is repomux itself" };
    const origin = project === undefined ? fileProject : await projectAt(project, repos);
    const around = repos.find((repo) => repo.name === origin?.repo);
    const destination = chosen ?? around;
    if (project !== undefined && (!around || around !== destination)) {
      const why = around ? `not in "${chosen?.name}"` : 'in no configured repository ("repomux add" adds one)';
      return { file, name, reason: `it is for ${project}, which is ${why}` };
    }
    const ruled = { name, entry, plugin: pluginNameOf(file) };
    const inProjects = (some: Project[]) => strictest(some.map(({ folder }) => client.inProject(ruled, folder)));
    const inRepo = (repo: RepoSettings) => inProjects(projects.filter((one) => one.repo === repo.name));
    const roots = around && origin?.subfolder ? await checkoutRootsOf(around.path) : [];
    const limits = strictest([
      limitsOfEntry(server, file),
      client.everywhere(ruled),
      inProjects(origin ? [origin] : []),
      ...roots.map((root) => client.inProject(ruled, join(root, origin?.subfolder ?? ""))),
      destination ? inRepo(destination) : NO_LIMITS,
    ]);
    const subagent = subagents.find(({ needs }) => needs(name))?.file;
    const whyNeeded =
      subagent && `${subagent} lists its tools. There, write "mcp__repomux__${name}" for "mcp__${name}"`;
    const placed = { ...server, file, origin, destination, whyItStays: whyItStays ?? whyNeeded };
    if (destination) return { ...placed, limits, repoLimits: [] };
    // A local server cannot run outside every repository, but any checkout may be added later.
    const unserved = projects.filter(({ repo, checkout }) => !repo && (checkout || entry.url));
    const lost = unserved
      .filter((one) => addsTo(limits, inProjects([one])))
      .map(({ folder }) => `its client limits it further in ${folder}, which is in no configured repository`);
    const repoLimits = repos.map((repo): [RepoSettings, Limits] => [repo, inRepo(repo)]);
    return {
      ...placed,
      limits: { ...limits, lost: [...limits.lost, ...lost] },
      repoLimits: repoLimits.filter(([, further]) => addsTo(limits, further)),
    };
  };
  return Promise.all(servers.map(place));
}

function addsTo(limits: Limits, further: Limits): boolean {
  if (limits.off) return false;
  return Boolean(further.off) || further.lost.some((one) => !limits.lost.includes(one)) || !isAsStrict(limits, further);
}

function pointsAtGateway(ports: (string | undefined)[], { url, args = [] }: PlainEntry): boolean {
  return [url ?? "", ...args].some((text) => {
    const { hostname = "", port = "", pathname = "" } = URL.parse(text) ?? {};
    return isLoopback(hostname.replace(/^\[|\]$/g, "")) && ports.includes(port) && /^\/mcp(\/|$)/.test(pathname);
  });
}
