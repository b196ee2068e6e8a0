import { repoNamed } from "../config/load.js";
import type { RepoSettings, Settings } from "../config/settings.js";
import { nearestCheckout } from "../git/checkout.js";
import { checkRepo } from "../git/repo-check.js";
import { UsageFailure } from "../util/failure.js";

export interface CurrentCheckout {
  repo: RepoSettings;
  /** The working tree that the command is run in, or else the repository's own. */
  root: string;
}

/** The configured repository that the command is run in, or that `--repo` names. Undefined if there is none. */
export async function findCurrentCheckout(
  settings: Settings,
  name?: string,
  folder = process.cwd(),
): Promise<CurrentCheckout | undefined> {
  const here = await nearestCheckout(folder);
  const candidates = name === undefined ? settings.repos : [repoNamed(settings, name)];
  const checked = await Promise.all(candidates.map(async (repo) => ({ repo, ...(await checkRepo(repo.path)) })));
  const around =
    checked.find(({ checkout }) => here && checkout?.root === here.root) ??
    checked.find(({ checkout }) => here && checkout?.commonDir === here.commonDir);
  if (here && around) return { repo: around.repo, root: here.root };
  const [named] = name === undefined ? [] : checked;
  if (!named) return undefined;
  if (!named.checkout) throw new UsageFailure(`Repository "${name}" is disabled: ${named.problem}`);
  return { repo: named.repo, root: named.checkout.root };
}
