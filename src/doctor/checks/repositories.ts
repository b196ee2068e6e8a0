import { listOf } from "../../util/wording.js";
import { error, type Finding, problemsOrOk } from "../finding.js";
import type { Setup } from "../setup.js";

export function checkRepositories({ repos, configFile, status }: Setup): Finding[] {
  if (repos.length === 0) return [];
  const fixFor = (name: string) => `Correct its entry in ${configFile}, or run "repomux remove ${name}".`;
  const problems = repos
    .filter(({ problem }) => problem)
    .map(({ name, problem }) => error(`"${name}" is disabled: ${problem}`, fixFor(name)));
  // The gateway may be denied what this terminal can read: macOS grants folders to each program separately.
  for (const { name, path, state, error: cause } of status?.repos ?? []) {
    if (state === "invalid" && repos.some((repo) => repo.name === name && repo.path === path && !repo.problem))
      problems.push(
        error(`The running gateway cannot use "${name}": ${cause}`, 'Mend that, and run "repomux reload".'),
      );
  }
  return problemsOrOk(problems, `Each is a git checkout: ${listOf(repos.map(({ name }) => name))}.`);
}
