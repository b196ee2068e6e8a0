import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { EntryProblem } from "../../config/launch/fill-launch.js";
import { explainMissingFiles, missingToStart } from "../../config/launch/missing-files.js";
import { previewOf } from "../../config/launch/previews.js";
import type { ServerSettings } from "../../config/servers/servers.js";
import type { StdioLaunch } from "../../protocol/server-spec.js";
import { Failure } from "../../util/failure.js";
import { findProgram } from "../../util/find-program.js";
import { listOf, shellWord } from "../../util/wording.js";
import { error, type Finding, problemsOrOk } from "../finding.js";
import { pathFix } from "../programs.js";
import type { Setup } from "../setup.js";

export interface PlacedServer {
  server: ServerSettings;
  checkout?: string;
}

/** Checks each server's command and variables without starting it. The gateway check reports servers that failed. */
export async function checkServers(setup: Setup): Promise<Finding[]> {
  const shared = (setup.settings?.sharedServers ?? []).map((server) => ({ server }));
  const instances = [...shared, ...inCheckouts(setup, "servers")];
  if (instances.length === 0) return [];
  const names = [...new Set(instances.map(({ server }) => server.name))];
  return problemsOrOk(await launchProblems(instances, setup), `Each has its command and variables: ${listOf(names)}.`);
}

/** In each repository's own checkout, and in the worktree that `doctor` is run in. */
export function inCheckouts({ repos, currentCheckout }: Setup, kind: "servers" | "languageServers"): PlacedServer[] {
  return repos.flatMap(({ [kind]: servers, checkout }) => {
    if (!checkout) return [];
    const roots = new Set([checkout.root]);
    if (currentCheckout?.commonDir === checkout.commonDir) roots.add(currentCheckout.root);
    return [...roots].flatMap((root) => servers.map((server) => ({ server, checkout: root })));
  });
}

/** One at a time, so that a hundred repositories do not run direnv at once. */
export async function launchProblems(instances: PlacedServer[], setup: Setup): Promise<Finding[]> {
  const problems: (Finding | undefined)[] = [];
  for (const instance of instances) problems.push(await launchProblem(instance, setup));
  return problems.filter((problem) => problem !== undefined);
}

async function launchProblem({ server, checkout }: PlacedServer, setup: Setup): Promise<Finding | undefined> {
  const { name, launch: written, variables } = server;
  if (written.type === "invalid" && written.code)
    return error(`"${name}" is disabled: ${written.problem}`, 'Run "repomux trust" in that repository.');
  try {
    const filler = await setup.previews.fillerFor(server, checkout);
    const launch = previewOf(filler);
    const secretProblem = filler.secretCommandNames.map((secret) => secretCommandProblem(secret, setup)).find(Boolean);
    if (secretProblem || launch.type !== "stdio") return secretProblem;
    const repoPath = variables.checkoutEnv?.repoPath;
    const missing = checkout && repoPath && (await explainMissingFiles(missingToStart(launch), checkout, repoPath));
    return missing ? error(`"${name}" cannot start in ${checkout}.`, missing) : commandProblem(name, launch, setup);
  } catch (problem) {
    if (problem instanceof EntryProblem) {
      const fix = `Correct its entry in ${setup.configFile}, or the secrets file.${shellOnlyHint(problem.message, setup)}`;
      return error(`"${name}" is disabled: ${problem.message}`, fix);
    }
    if (!(problem instanceof Failure)) throw problem;
    const where = checkout ? ` in ${checkout}` : "";
    return error(
      `Servers${where} cannot get their environment: ${problem.message}`,
      'Mend that. "repomux env" tries it.',
    );
  }
}

function shellOnlyHint(problem: string, { environment }: Setup): string {
  const name = /the variable (\w+) is not set/.exec(problem)?.[1] ?? "";
  return name in process.env && !(name in environment) ? ` This shell has ${name}, but the gateway does not.` : "";
}

/** The command is not run, since it may ask for a password. */
function secretCommandProblem(name: string, setup: Setup): Finding | undefined {
  const { commands, cwd = "/", env } = setup.settings?.secretCommands ?? {};
  const { words: [program = ""] = [], problem } = commands?.[name] ?? {};
  if (problem) return error(problem, `Correct it in ${setup.configFile}.`);
  if (findProgram(program, cwd, env?.PATH)) return undefined;
  return error(`The program of secretCommands.${name}, ${program}, was not found.`, pathFix(setup));
}

function commandProblem(name: string, { command, cwd, env, ownsCwd }: StdioLaunch, setup: Setup): Finding | undefined {
  const editEntry = `Correct its entry in ${setup.configFile}`;
  if (!ownsCwd && !existsSync(cwd))
    return error(`The working directory of "${name}", ${cwd}, does not exist.`, `${editEntry}.`);
  if (findProgram(command, cwd, env.PATH)) return undefined;

  const file = resolve(cwd, command);
  if (command.includes("/") && existsSync(file))
    return error(`The command of "${name}", ${file}, is not executable.`, `Run: chmod +x ${shellWord(file)}`);
  if (/\s/.test(command))
    return error(`The command of "${name}", "${command}", was not found.`, `${editEntry}: arguments belong in "args".`);
  if (command.includes("/")) return error(`The command of "${name}", ${file}, does not exist.`, `${editEntry}.`);
  const whose = setup.service ? "the service's PATH" : "PATH";
  return error(`The command of "${name}", ${command}, is not on ${whose} (${env.PATH}).`, pathFix(setup));
}
