import type { OAuthSettings } from "../config/entry/oauth.js";
import type { ServerSettings } from "../config/servers/servers.js";
import type { RepoSettings, Settings } from "../config/settings.js";
import {
  recordWithSecrets,
  type SecretSource,
  withCheckout,
  withGatewayValues,
  withSecrets,
} from "../protocol/launch-variables.js";
import type { LoginRef } from "../protocol/logins.js";
import { UsageFailure } from "../util/failure.js";

/** A remote server that can be logged in to. */
export interface LoginTarget extends LoginRef {
  name: string;
  url: string;
  headers: Record<string, string>;
  oauth: OAuthSettings;
  /** The environment of the server's worker and entry, which names the proxy and the authorities. */
  env: Record<string, string>;
}

interface PlacedServer {
  server: ServerSettings;
  repo?: RepoSettings;
}

/** By login id. Repositories that have the same server share one. */
export function loginTargets(settings: Settings): Map<string, LoginTarget> {
  const targets = new Map<string, LoginTarget>();
  for (const placed of allServers(settings)) {
    const target = targetOf(placed, settings);
    if (target && !targets.has(target.id)) targets.set(target.id, target);
  }
  return targets;
}

/** The server that a user means by a name and `--repo`. */
export function findLoginTarget(settings: Settings, name: string, repoName?: string): LoginTarget {
  if (repoName !== undefined && !settings.repos.some((repo) => repo.name === repoName)) {
    const known = settings.repos.map((repo) => repo.name).join(", ") || "none";
    throw new UsageFailure(`No repository is named ${JSON.stringify(repoName)}. There are: ${known}.`);
  }
  const reachable = allServers(settings).filter(({ repo }) => repoName === undefined || repo?.name === repoName);
  const named = reachable.filter(({ server }) => server.name === name);
  const [first] = named;
  if (!first) {
    const remote = reachable.filter(({ server }) => server.oauth).map(({ server }) => server.name);
    const known = [...new Set(remote)].join(", ") || "none";
    throw new UsageFailure(`No enabled server is named ${JSON.stringify(name)}. These can be logged in to: ${known}.`);
  }
  const isAmbiguous = first.repo && new Set(named.map((placed) => targetOf(placed, settings)?.id)).size > 1;
  if (isAmbiguous) {
    const repos = named.map(({ repo }) => repo?.name).join(", ");
    throw new UsageFailure(`Repositories have different servers named "${name}". Add --repo with one of: ${repos}.`);
  }
  const target = targetOf(first, settings);
  if (!target) throw new UsageFailure(`Server "${name}" ${whyNoLogin(first.server)}`);
  return target;
}

/** Runs the secret commands that a target refers to. */
export async function targetWithSecrets(target: LoginTarget, secretOf: SecretSource): Promise<LoginTarget> {
  const { clientSecret } = target.oauth;
  return {
    ...target,
    url: await withSecrets(target.url, secretOf),
    headers: await recordWithSecrets(target.headers, secretOf),
    env: await recordWithSecrets(target.env, secretOf),
    oauth: { ...target.oauth, clientSecret: clientSecret && (await withSecrets(clientSecret, secretOf)) },
  };
}

function allServers({ sharedServers, repos }: Settings): PlacedServer[] {
  return [
    ...sharedServers.map((server) => ({ server })),
    ...repos.flatMap((repo) => repo.servers.map((server) => ({ server, repo }))),
  ];
}

function targetOf({ server, repo }: PlacedServer, settings: Settings): LoginTarget | undefined {
  const { name, launch, login, oauth, isGlobal, variables } = server;
  if (!("url" in launch) || !login || !oauth) return undefined;
  const fill = (text: string) =>
    withCheckout(withGatewayValues(text, variables.references), encodeURI(repo?.path ?? ""));
  const fillEach = (texts: Record<string, string>) =>
    Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, fill(text)]));
  return {
    ...login,
    name,
    url: fill(launch.url),
    headers: fillEach(launch.headers),
    oauth,
    env: { ...(repo && !isGlobal ? repo.env : settings.sharedWorkerEnv), ...fillEach(launch.env) },
  };
}

function whyNoLogin({ launch }: ServerSettings): string {
  if (launch.type === "invalid") return `is disabled: ${launch.problem}`;
  if (launch.type === "stdio") return 'is a local command. Only a server with a "url" can be logged in to.';
  return 'does not log in, since its entry has an "Authorization" header or "oauth": false. Remove that first.';
}
