import type { ForgeArguments } from "../../../src/builtins/forge-tools.js";
import { isSameSlug, nameOf } from "../../../src/git/remote-url.js";
import { GatewayError } from "../../../src/protocol/errors.js";
import { Failure } from "../../../src/util/failure.js";
import { tryGit } from "../git/git.js";
import { LostAnswer } from "./api/exchange.js";
import { ignoring, Refused } from "./api/refusals.js";
import type { ForgeContext } from "./context.js";
import type { PushedBranch } from "./find/branch.js";
import { labelOf, type PullRequest, pullRequestOfBranch } from "./find/pull-request.js";
import type { Repository } from "./model/pulls.js";
import { oneLine } from "./text.js";

export type PullChanges = ForgeArguments<"open_pr">;

/** Opens a pull request from a branch that has no open one. `closed` is the branch's latest closed one. */
export async function createPull(
  context: ForgeContext,
  branch: PushedBranch,
  closed: PullRequest | undefined,
  { title, body, base, draft }: PullChanges,
): Promise<PullRequest> {
  if (closed && branch.pullNumber)
    throw new Failure(`This branch follows ${labelOf(closed)}, which is no longer open.`);
  const target = await targetRepository(context);
  const baseBranch = base || target.defaultBranch;
  if (isSameSlug(branch.slug, target.slug) && branch.name === baseBranch) {
    throw new Failure(`${oneLine(baseBranch)} cannot be merged into itself. Make a branch, push it, and call again.`);
  }
  const sha = await pushedTipOf(context, branch);
  if (closed?.sha === sha) {
    throw new Failure(
      `${labelOf(closed)} was merged or closed at this very commit, so no second one was opened. ` +
        "Push new commits first, or have a person reopen it.",
    );
  }

  const pull = {
    from: branch,
    base: baseBranch,
    title: title ?? (await subjectOf(context, sha)),
    body,
    isDraft: draft,
  };
  try {
    return { ...(await context.forge.createPull(target.slug, pull)), isCurrent: true };
  } catch (error) {
    return findAfterFailure(context, branch, error);
  }
}

async function targetRepository(context: ForgeContext): Promise<Repository> {
  const { base, isBaseChosen } = context.project;
  const own = await context.forge.readRepository(base);
  if (!own.parent || isBaseChosen) return own;
  // A person's fork is for contributing. An organisation often works in its fork, and the parent's owners are strangers.
  if (await context.forge.isOrganisations(own.slug)) {
    const choice =
      context.site.kind === "github"
        ? `Choose with "gh repo set-default", or set repositories.${context.repo.name}.github.repo in the config.`
        : 'Choose by giving that one a remote named "upstream".';
    throw new Failure(
      `${nameOf(own.slug)} is a fork of ${nameOf(own.parent)}, and the pull request could be meant for either. ${choice}`,
    );
  }
  return context.forge.readRepository(own.parent);
}

async function pushedTipOf({ forge, project, head }: ForgeContext, { slug, name }: PushedBranch): Promise<string> {
  const tip = await forge.readTip({ slug, name }).catch(ignoring(404));
  if (tip) return tip;
  const remote = project.remotes.find(({ push }) => isSameSlug(push, slug))?.name ?? "origin";
  const refspec = name === head.branch ? "HEAD" : `HEAD:${oneLine(name)}`;
  throw new Failure(
    `Branch ${oneLine(name)} is not pushed to ${nameOf(slug)} yet. Run "git push -u ${remote} ${refspec}", and call again.`,
  );
}

async function subjectOf(context: ForgeContext, sha: string): Promise<string> {
  const { stdout } = await tryGit(context, ["log", "-1", "--format=%s", "--end-of-options", sha, "--"]);
  const subject = oneLine(stdout, context.forge.maxTitleLength);
  if (!subject) throw new Failure('Give a "title": this checkout has no subject for the pushed commit.');
  return subject;
}

/** The request is never sent again. A lost answer may hide a success, and a 409 or 422 may mean that someone else was quicker. */
async function findAfterFailure(context: ForgeContext, branch: PushedBranch, error: unknown): Promise<PullRequest> {
  const isLost = error instanceof LostAnswer;
  if (!isLost && !(error instanceof Refused && [409, 422].includes(error.status))) throw error;
  const findOpen = async () => {
    const pull = await pullRequestOfBranch(context, branch);
    return pull?.isOpen && pull;
  };
  const pull = await context.call.recheck(findOpen, isLost ? undefined : [0]);
  if (pull) return pull;
  if (!isLost) throw new Failure(`${error.message} No pull request was opened.`);
  const advice = "Whether the pull request was opened is unknown. Call again: that never opens a second one.";
  throw new GatewayError({ code: "connection_lost", ran: "unknown" }, `${error.message} ${advice}`);
}
