import { isDeepStrictEqual } from "node:util";
import type { RepoSettings, Settings } from "../../config/settings.js";
import type { Checkout } from "../../git/checkout.js";
import type { RepoCheck } from "../../git/repo-check.js";
import { runsTheSame, type ServerSpec } from "../../protocol/server-spec.js";
import type { ServerStatus, WorkerSettings } from "../../protocol/worker-link.js";
import { isNetworkVariable } from "../../util/authorities.js";

/** What a slot's worker should be, given the settings and the state of the disk. */
export interface WorkerPlan {
  env: Record<string, string>;
  pinnedPort?: number;
  eager: boolean;
  timeouts: { start: number; idle: number; drain: number };
  settings: WorkerSettings;
  /** The configured checkout. Absent for shared servers, and where the path is no checkout. */
  checkout?: Checkout;
  /** Why the repository is disabled. */
  problem?: string;
}

export function repoPlan(
  repo: RepoSettings,
  { timeouts, secretsFile }: Settings,
  { checkout, problem }: RepoCheck,
): WorkerPlan {
  const { name, path, github, forges, isDiscovered } = repo;
  return {
    env: repo.env,
    pinnedPort: repo.port,
    eager: repo.eager,
    timeouts,
    settings: {
      repo: { name, path, github, forges, secretsFile, isDiscovered },
      servers: repo.servers.filter(({ isGlobal }) => !isGlobal),
      languageServers: repo.languageServers,
      timeouts,
    },
    checkout,
    problem: repo.problem ?? problem,
  };
}

export function sharedPlan({ sharedServers, repos, sharedWorkerEnv, timeouts }: Settings): WorkerPlan {
  const sharedByRepos = repos.flatMap(({ servers }) => servers.filter(({ isGlobal }) => isGlobal));
  const servers = [...new Set([...sharedServers, ...sharedByRepos])];
  return { env: sharedWorkerEnv, eager: false, timeouts, settings: { servers, timeouts } };
}

export function findServer({ settings }: WorkerPlan, id: string): ServerSpec | undefined {
  return settings.servers.find((server) => server.id === id);
}

/**
 * A new process is the surest way to apply a change to the worker itself. The running one takes it on in place
 * where that saves an agent's instance which the change does not concern.
 */
export function needsNewProcess(before: WorkerPlan, after: WorkerPlan, instances: ServerStatus[]): boolean {
  const differs = (part: (plan: WorkerPlan) => unknown) => !isDeepStrictEqual(part(before), part(after));
  if (!differs(({ env, pinnedPort, settings }) => [env, pinnedPort, settings.repo])) return false;
  const readAtStart = ({ env }: WorkerPlan) =>
    Object.entries(env).filter(([name]) => name.startsWith("NODE_") || isNetworkVariable(name));
  if (differs(readAtStart) || differs(({ settings }) => settings.repo?.path)) return true;
  return !instances.some(({ id, owner, state }) => {
    const [old, next] = [findServer(before, id), findServer(after, id)];
    return owner && (state === "ready" || state === "starting") && old && next && runsTheSame(old, next);
  });
}
