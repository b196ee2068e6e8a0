import { isDeepStrictEqual } from "node:util";
import type { RepoSettings, Settings } from "../../config/settings.js";
import type { Checkout } from "../../git/checkout.js";
import type { RepoCheck } from "../../git/repo-check.js";
import type { WorkerSettings } from "../../protocol/worker-link.js";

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

export function repoPlan(repo: RepoSettings, { timeouts }: Settings, { checkout, problem }: RepoCheck): WorkerPlan {
  const { name, path, github } = repo;
  return {
    env: repo.env,
    pinnedPort: repo.port,
    eager: repo.eager,
    timeouts,
    settings: {
      repo: { name, path, github },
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

/** A running worker takes on every other change in place. */
export function needsNewProcess(before: WorkerPlan, after: WorkerPlan): boolean {
  const fixedAtLaunch = ({ env, pinnedPort, settings }: WorkerPlan) => [env, pinnedPort, settings.repo];
  return !isDeepStrictEqual(fixedAtLaunch(before), fixedAtLaunch(after));
}
