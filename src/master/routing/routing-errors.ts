// Why a request's checkout cannot be told, and what to pass instead. `argument` is the name of the routing argument.
import { type GatewayError, nothingWasRun, rejectedCall } from "../../protocol/errors.js";
import { firstThatFit, shellWord } from "../../util/wording.js";
import type { WorkerSlot } from "../fleet/worker-slot.js";

export const NO_REPOSITORY = 'No repository is configured. Add one with "repomux add PATH".';

const MAX_LISTED_BYTES = 6000;
export const MAX_QUOTED_LENGTH = 300;

export function quotePath(text: string): string {
  return JSON.stringify(text.slice(0, MAX_QUOTED_LENGTH));
}

export function unknownRepo(problem: string, argument: string, choices: readonly WorkerSlot[]): GatewayError {
  const message = `${problem} Pass "${argument}" as a name or path from this list.`;
  return rejectedCall("unknown_repo", message + listRepos(choices));
}

export function repoRequired(argument: string, choices: readonly WorkerSlot[]): GatewayError {
  if (choices.length === 0) return rejectedCall("unknown_repo", NO_REPOSITORY);
  const message = `Say which repository: pass "${argument}", as your working directory or one of these names.`;
  return rejectedCall("repo_required", message + listRepos(choices));
}

export function howToServe(path: string): string {
  return `The user can have it served with: repomux add ${shellWord(path.slice(0, MAX_QUOTED_LENGTH))}`;
}

/** A profile is not told its path back, so that a hidden repository's folder appears in none of its answers. */
export function unservedDirectory(
  path: string | undefined,
  argument: string,
  choices: readonly WorkerSlot[],
): GatewayError {
  return rejectedCall(
    "repo_required",
    `Your working directory${path ? ` ${quotePath(path)}` : ""} is not inside a repository that this URL serves, so nothing was run. ${howToServe(path ?? "PATH")}\n` +
      `Only if you mean to act on another repository, pass "${argument}" as one of these names.${listRepos(choices)}`,
  );
}

/** `problem` says why any of these checkouts could be meant. */
export function severalCheckouts(problem: string, argument: string, checkouts: string[]): GatewayError {
  return rejectedCall("repo_required", `${problem}. Pass "${argument}" as one of these paths.${listOf(checkouts)}`);
}

export function severalNames(checkout: string, slots: readonly WorkerSlot[]): GatewayError {
  const message = `${quotePath(checkout)} belongs to several configured repositories. Pass "repo" as one of these names.`;
  return rejectedCall("repo_required", message + listRepos(slots));
}

export function rulesUnknown(name: string): GatewayError {
  const problem = `Some repositories do not offer "${name}", and your client did not tell which one you work in.`;
  return nothingWasRun("repo_required", `${problem} Try again, or have the user connect it to "/mcp/REPO".`);
}

/** `problem` says what became of the path. `checkout` is where the call would otherwise have run. */
export function pathIsGone(path: string, problem: string, checkout: string | undefined): GatewayError {
  const other = path.startsWith(`${checkout}/`) ? "the checkout around it" : "the repository's own checkout";
  return nothingWasRun("unknown_repo", `${quotePath(path)} ${problem}. If you mean ${other}, pass ${checkout}.`);
}

function listRepos(slots: readonly WorkerSlot[]): string {
  return listOf(slots.map(({ repo, plan }) => `${repo}: ${plan.settings.repo?.path}`));
}

function listOf(lines: string[]): string {
  const shown = firstThatFit(lines, "\n", MAX_LISTED_BYTES);
  if (shown.length < lines.length) shown.push(`(and ${lines.length - shown.length} more; list_repos has them all)`);
  return shown.map((line) => `\n${line}`).join("");
}
