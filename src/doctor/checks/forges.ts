import type { ForgeKind } from "../../builtins/forge-kinds.js";
import { askingPrograms, cachingRunner, type RunProgram } from "../../config/forges/programs.js";
import { findSite } from "../../config/forges/sites.js";
import { chooseToken, tokenAdvice } from "../../config/forges/tokens.js";
import { JsonSource } from "../../config/source.js";
import { readSecrets, type Secrets } from "../../config/variables/secrets-file.js";
import { parseRemotes } from "../../git/remote-url.js";
import { Failure } from "../../util/failure.js";
import { once } from "../../util/once.js";
import { readTextFile } from "../../util/text-file.js";
import { listOf } from "../../util/wording.js";
import { error, type Finding, ok, warning } from "../finding.js";
import type { Repo, Setup } from "../setup.js";
import { tryToken } from "./forge-token.js";

/** Stands for the output of a secret command. That may ask for a password, so it is not run. */
const NOT_RUN = "<not-run>";

/** The three checks ask git, ssh and gh the same things. */
const runners = new WeakMap<Setup, RunProgram>();

/** Says where each token comes from, and whether its forge accepts it. */
export async function checkForge(kind: ForgeKind, setup: Setup): Promise<Finding[]> {
  const { repos, configFile, environment, settings } = setup;
  if (!settings || !repos.some(({ checkout }) => checkout)) return [];
  const source = new JsonSource(configFile, readTextFile(configFile)?.text ?? "{}");
  const secrets = readSecrets(configFile, source, { environment });
  const run = runners.get(setup) ?? cachingRunner();
  runners.set(setup, run);
  const problems: Finding[] = [];
  const tryOnce = once(tryToken, (site, token) => JSON.stringify([site.apiUrl, token]));
  const trials: Promise<Finding | undefined>[] = [];
  const reposByOrigin = new Map<string, string[]>();
  for (const repo of repos.filter(({ checkout }) => checkout)) {
    try {
      const { name, path, env, github } = repo;
      const remotes = parseRemotes((await run("git", ["-C", path, "remote", "--verbose"], env)) ?? "");
      const { site } = (await findSite(kind, remotes, { ...repo, lookups: askingPrograms(env, run) })) ?? {};
      // An entry that is not usable has a warning from the config check.
      if (!site || site.entry?.problem || (kind === "github" && github.problem)) continue;
      const token = await chooseToken(site, { github, env, run, secretOf: async () => NOT_RUN });
      if (token) {
        const place = describeTokenSource(token.source, repo, secrets);
        const isKnown = !token.value.includes(NOT_RUN);
        if (isKnown) trials.push(tryOnce(site, { ...token, source: place }, env));
        const origin = `The token for ${site.host} ${isKnown ? "" : "was not tried. It "}comes from ${place}`;
        reposByOrigin.set(origin, [...(reposByOrigin.get(origin) ?? []), name]);
      } else {
        const message = `"${name}" has no token for ${site.host}, so its ${site.name} tools do not work.`;
        problems.push(warning(message, tokenAdvice(site, name)));
      }
    } catch (problem) {
      if (!(problem instanceof Failure)) throw problem;
      problems.push(error(`"${repo.name}": ${problem.message}`, `Correct it in ${configFile} or ${secrets.file}.`));
    }
  }
  const origins = [...reposByOrigin].map(([origin, names]) => ok(`${origin}, for ${listOf(names)}.`));
  return [...origins, ...problems, ...(await Promise.all(trials)).filter((finding) => finding !== undefined)];
}

function describeTokenSource(source: string, { env, github }: Repo, { file, values, variables }: Secrets): string {
  if (github.lateEnv?.[source]) return `${source} from secretCommands`;
  if (!(source in env)) return source;
  if (env[source] !== variables.get(source)) return `${source} in the config's "env"`;
  return `${source} in ${source in values ? file : "the environment"}`;
}
