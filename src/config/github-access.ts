// Which GitHub a repository talks to, and with which token. Nothing here makes a request or starts a program.
import { type SecretSource, withSecrets } from "../protocol/launch-variables.js";
import type { GitHubSettings } from "../protocol/worker-link.js";
import { Failure } from "../util/failure.js";

type Environment = Record<string, string | undefined>;

/** github.com, a GHE.com tenant or an Enterprise Server. */
export interface GitHubSite {
  /** The host in the site's web addresses, which is also `gh`'s name for it. */
  host: string;
  apiUrl: string;
  graphqlUrl: string;
}

export interface GitHubToken {
  value: string;
  /** Where the token came from, in words that may be shown. */
  source: string;
}

/** Runs `gh` with these arguments and exactly this environment. Gives its output, or undefined if it failed. */
export type RunGh = (args: string[], env: Environment) => Promise<string | undefined>;

export const GITHUB_COM = "github.com";
const TOKEN_VARIABLES = ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/** The token that belongs to `host`. `env` is the environment of the repository's worker. */
export async function chooseGitHubToken(
  host: string,
  settings: GitHubSettings,
  env: Environment,
  runGh: RunGh,
  secretOf: SecretSource,
): Promise<GitHubToken | undefined> {
  const variables = tokenVariablesFor(host, settings, env).map((name) => [name, settings.lateEnv?.[name] ?? env[name]]);
  for (const [source = "", text = ""] of [["github.token", settings.token], ...variables]) {
    const token = tokenFrom(source, await withSecrets(text, secretOf));
    if (token) return token;
  }
  return tokenOfGh(host, env, runGh);
}

/** The token of `gh`'s own login to `host`. */
export async function tokenOfGh(host: string, env: Environment, runGh: RunGh): Promise<GitHubToken | undefined> {
  // With the token variables set, gh would answer with GH_ENTERPRISE_TOKEN for any host at all.
  const withoutTokens = Object.fromEntries(Object.entries(env).filter(([name]) => !TOKEN_VARIABLES.includes(name)));
  return tokenFrom("gh auth token", await runGh(["auth", "token", "--hostname", host], withoutTokens));
}

/** What to set where, when `chooseGitHubToken` finds nothing. */
export function missingTokenAdvice(host: string, repoName: string): string {
  const variables = isRunByGitHub(host) ? "GH_TOKEN=..." : `GH_HOST=${host} and GH_ENTERPRISE_TOKEN=...`;
  return (
    `Put ${variables} in the secrets file ("env" beside the config file, unless "envFile" names another), ` +
    `or set repositories.${repoName}.github.token in the config, or run "gh auth login --hostname ${host}".`
  );
}

export function siteOfHost(host: string): GitHubSite {
  return siteOfApiUrl(isRunByGitHub(host) ? `https://api.${host}` : `https://${host}/api/v3`);
}

export function siteOfApiUrl(text: string): GitHubSite {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Failure(
      'github.apiUrl (or GH_HOST) is not usable. Write it like "https://git.example.com/api/v3", without credentials.',
    );
  }
  const host = url.host.replace(/^api\.(?=github\.com$|[^.]+\.ghe\.com$)/, "");
  const apiUrl = url.origin + url.pathname.replace(/\/+$/, "");
  return { host, apiUrl, graphqlUrl: `${apiUrl.replace(/\/api\/v3$/, "/api")}/graphql` };
}

/** The host that `GH_HOST` names, also when it was written as a URL. */
export function hostInEnvironment(env: Environment): string | undefined {
  return /^(?:https?:\/\/)?([^/\s]+)/.exec(env.GH_HOST?.trim().toLowerCase() ?? "")?.[1];
}

function tokenVariablesFor(host: string, settings: GitHubSettings, env: Environment): string[] {
  const enterprise = host !== GITHUB_COM && isNamedHost(host, settings, env) ? ["GH_ENTERPRISE_TOKEN"] : [];
  return isRunByGitHub(host) ? [...enterprise, "GH_TOKEN", "GITHUB_TOKEN"] : enterprise;
}

function isRunByGitHub(host: string): boolean {
  return host === GITHUB_COM || host.endsWith(".ghe.com");
}

function isNamedHost(host: string, { apiUrl }: GitHubSettings, env: Environment): boolean {
  return host === hostInEnvironment(env) || (!!apiUrl && host === siteOfApiUrl(apiUrl).host);
}

function tokenFrom(source: string, text: string | undefined): GitHubToken | undefined {
  const value = text?.trim();
  if (!value) return undefined;
  // An HTTP client would quote the whole header in its complaint.
  if (/[^!-~]/.test(value))
    throw new Failure(`The token from ${source} holds a space or another character that no token has. Set it again.`);
  return { value, source };
}
