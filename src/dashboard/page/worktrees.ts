import type { Party, SurveyedWorktree } from "../../builtins/overlaps.js";
import type { Snapshot, WorktreesView } from "../snapshot.js";
import { describeError, post } from "./api.js";
import { byId, type Child, h, onClick, show } from "./dom.js";
import { clock, duration, plural } from "./format.js";

/** Longer than the gateway gives its worker. */
const TIMEOUT_MS = 60_000;

let latestRequest = 0;

export function showWorktreeChoices({ workers }: Snapshot): void {
  const repos = workers.flatMap(({ repo }) => repo ?? []).sort();
  byId("worktrees-panel").hidden = repos.length === 0;
  show("worktree-repo", ...repos.map((repo) => h("option", { "data-key": repo }, repo)));
}

/** Comparing runs git in every worktree, so it waits for a click. */
export function listenForWorktrees(): void {
  onClick("#compare-worktrees", () => void compare(byId<HTMLSelectElement>("worktree-repo").value));
}

async function compare(repo: string): Promise<void> {
  const request = ++latestRequest;
  show("worktree-summary", `Comparing ${repo}…`);
  const view = await post<WorktreesView>("worktrees", { repo }, { timeoutMs: TIMEOUT_MS }).catch(describeError);
  // Another click, or a sign-out, may have come in between.
  if (request !== latestRequest || byId("dashboard").hidden) return;
  if (typeof view === "string") {
    show("worktree-summary", `Could not compare ${repo}`);
    return show("worktrees", h("p.error", {}, view));
  }
  const { worktrees, now } = view;
  const { length } = worktrees.filter(({ others }) => others.some(({ conflictCount }) => conflictCount > 0));
  show(
    "worktree-summary",
    `${repo} at ${clock(now)}: ${plural(worktrees.length, "worktree")}, ${length || "none"} with conflicts`,
  );
  const notes = [...new Set(worktrees.flatMap((worktree) => worktree.notes))];
  show("worktrees", ...worktrees.map((worktree) => row(worktree, now)), ...notes.map((note) => h("p.muted", {}, note)));
}

function row({ path, position, agent, gap, others }: SurveyedWorktree, now: number): Element {
  const caller =
    agent && `${[agent.client, agent.id].filter(Boolean).join(", ")} · ${duration(now - agent.lastCallAt)} ago`;
  const findings = [gap && h("div.warning", {}, `Not looked at: ${gap}`), ...others.map(finding)].filter(Boolean);
  return h(
    "div.worktree",
    { "data-key": path },
    h("div", {}, h("strong", {}, position), h("div.path", {}, path), h("div.muted", {}, caller ?? "No calls yet")),
    h("div", {}, ...(findings.length > 0 ? findings : [h("div.muted", {}, "No overlap")])),
  );
}

function finding({ other, problem, conflicts, conflictCount, cleanCount }: SurveyedWorktree["others"][number]): Child {
  if (problem) return h("div.warning", {}, `Not compared with ${nameOf(other)}: ${problem}`);
  if (conflictCount === 0)
    return h("div.muted", {}, `Shares ${plural(cleanCount, "file")} with ${nameOf(other)}, without conflict`);
  const files = conflicts.map(({ path, detail }) =>
    h("li", {}, h("span.tool", {}, path), " ", h("span.muted", {}, detail)),
  );
  const more = conflictCount - conflicts.length;
  return h(
    "div",
    {},
    h("span.error", {}, `Would conflict with ${nameOf(other)}`),
    h("ul", {}, ...files, more > 0 && h("li.muted", {}, `and ${more} more`)),
  );
}

function nameOf({ path, position }: Party): string {
  return path ? `${position} (${path})` : `the default branch ${position}`;
}
