import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { ServerSettings } from "../../config/servers.js";
import { CHECKOUT_PLACEHOLDER } from "../../protocol/worker-link.js";
import { shellWord } from "../../util/wording.js";
import { error, type Finding, listOf, problemsOrOk } from "../finding.js";
import { findProgram, pathFix } from "../programs.js";
import type { Setup } from "../setup.js";

/** Checks each server's command and variables without starting it. The gateway check reports servers that failed. */
export function checkServers(setup: Setup): Finding[] {
  const instances = [
    ...(setup.settings?.sharedServers ?? []).map((server) => ({ server, checkout: "" })),
    ...setup.repos.flatMap(({ servers, checkout }) =>
      checkout ? servers.map((server) => ({ server, checkout: checkout.root })) : [],
    ),
  ];
  if (instances.length === 0) return [];
  const problems = instances.flatMap(({ server, checkout }) => commandProblem(server, checkout, setup) ?? []);
  const names = [...new Set(instances.map(({ server }) => server.name))];
  return problemsOrOk(problems, `Each has its command and variables: ${listOf(names)}.`);
}

export function commandProblem({ name, launch }: ServerSettings, checkout: string, setup: Setup): Finding | undefined {
  const editEntry = `Correct its entry in ${setup.configFile}`;
  if (launch.type === "invalid")
    return error(`"${name}" is disabled: ${launch.problem}`, `${editEntry}, or the secrets file.`);
  if (launch.type !== "stdio") return undefined;
  const fill = (text: string) => text.split(CHECKOUT_PLACEHOLDER).join(checkout);
  const [command, cwd, path] = [fill(launch.command), fill(launch.cwd), launch.env.PATH && fill(launch.env.PATH)];
  if (!launch.ownsCwd && !existsSync(cwd))
    return error(`The working directory of "${name}", ${cwd}, does not exist.`, `${editEntry}.`);
  if (findProgram(command, cwd, path)) return undefined;

  const file = resolve(cwd, command);
  if (command.includes("/") && existsSync(file))
    return error(`The command of "${name}", ${file}, is not executable.`, `Run: chmod +x ${shellWord(file)}`);
  if (/\s/.test(command))
    return error(`The command of "${name}", "${command}", was not found.`, `${editEntry}: arguments belong in "args".`);
  if (command.includes("/")) return error(`The command of "${name}", ${file}, does not exist.`, `${editEntry}.`);
  const whose = setup.service ? "the service's PATH" : "PATH";
  return error(`The command of "${name}", ${command}, is not on ${whose} (${path}).`, pathFix(setup));
}
