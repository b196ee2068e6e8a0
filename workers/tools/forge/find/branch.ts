import { addressOn } from "../../../../src/config/forges/sites.js";
import { isSameSlug, parseRemoteUrl, type Slug } from "../../../../src/git/remote-url.js";
import { findCommit, tryGit } from "../../git/git.js";
import { ignoring } from "../api/refusals.js";
import type { ForgeContext } from "../context.js";
import type { Branch } from "../model/pulls.js";

/** A branch as the forge knows it. */
export interface PushedBranch extends Branch {
  isDefault: boolean;
  /** Set when the local branch follows a pull request's own ref, such as `refs/pull/N/head`. */
  pullNumber?: number;
}

/** Where a local branch is pushed to, or would be. */
export async function pushedBranchOf(context: ForgeContext, branch: string): Promise<PushedBranch> {
  const { gitConfig, remotes, base } = context.project;
  const addressOf = (remote: string | undefined) => {
    const url = parseRemoteUrl(remote ?? "");
    return remotes.find(({ name }) => name === remote)?.push ?? (url && addressOn(context.site, url));
  };
  const trackedRemote = gitConfig.get(`branch.${branch}.remote`);
  const tracked = addressOf(trackedRemote);
  const merge = gitConfig.get(`branch.${branch}.merge`) ?? "";
  const trackedName = /^refs\/heads\/(.+)/.exec(merge)?.[1];
  const pullNumber = Number(/^refs\/(?:pull|merge-requests)\/(\d+)\/head$/.exec(merge)?.[1]) || undefined;
  const on = async (address: Slug, name: string): Promise<PushedBranch> => {
    // A fork that has been deleted still names the owner of its pull requests.
    const repository = await context.forge.readRepository(address).catch(ignoring(404));
    const slug = repository?.slug ?? { owner: address.owner, repo: address.repo };
    return { slug, name, isDefault: name === repository?.defaultBranch, pullNumber };
  };

  const pushRemote = gitConfig.get(`branch.${branch}.pushremote`);
  // `gh pr checkout` gives a fork's URL for both fetching and pushing, under whatever local name.
  const isForkCheckout = trackedRemote === pushRemote && !remotes.some(({ name }) => name === pushRemote);
  if (tracked && trackedName && isForkCheckout) return on(tracked, trackedName);
  const chosen = addressOf(pushRemote ?? gitConfig.get("remote.pushdefault"));
  if (chosen && chosen !== tracked) return on(chosen, branch);
  if (tracked && trackedName === branch) return on(tracked, branch);

  const originFirst = remotes.toSorted((a, b) => Number(b.name === "origin") - Number(a.name === "origin"));
  for (const { name, push } of originFirst) {
    if (await findCommit(context, `refs/remotes/${name}/${branch}`)) return on(push, branch);
  }
  // When the fork has a remote, `gh pr checkout` only tracks its branch.
  if (tracked && trackedName && (await isContributorsFork(context, tracked))) return on(tracked, trackedName);
  // A new branch often tracks the one that it started from, which is not where it will go.
  const renamed = tracked && trackedName && (await goesToUpstream(context, branch)) && (await on(tracked, trackedName));
  return renamed && !renamed.isDefault ? renamed : on(originFirst[0]?.push ?? base, branch);
}

/** Whether a repository is a fork that is neither the project's own nor the user's. */
async function isContributorsFork(context: ForgeContext, slug: Slug): Promise<boolean> {
  const { base, remotes } = context.project;
  const origin = remotes.find(({ name }) => name === "origin")?.push;
  if (!origin || isSameSlug(slug, origin) || isSameSlug(slug, base)) return false;
  return (await context.forge.readRepository(slug).catch(ignoring(403, 404)))?.parent !== undefined;
}

/** Whether git is set to push the branch to its upstream, or a commit made on the branch has been pushed there. */
async function goesToUpstream(context: ForgeContext, branch: string): Promise<boolean> {
  if (/^(upstream|tracking)$/.test(context.project.gitConfig.get("push.default") ?? "")) return true;
  const logged = async (ref: string, action: RegExp) => {
    const args = ["log", "--walk-reflogs", "--format=%H %gs", "--end-of-options", ref, "--"];
    const { stdout } = await tryGit(context, args);
    return stdout.split("\n").flatMap((line) => (action.test(line) ? line.slice(0, line.indexOf(" ")) : []));
  };
  const upstream = await tryGit(context, ["for-each-ref", "--format=%(upstream)", `refs/heads/${branch}`]);
  const [made, pushed] = await Promise.all([
    logged(`refs/heads/${branch}`, /^\w+ (commit|cherry-pick|revert)\b/),
    logged(upstream.stdout.trim(), /^\w+ update by push/),
  ]);
  return made.some((sha) => pushed.includes(sha));
}
