import { kindOf, LANGUAGE_SERVER_NAMES } from "../../builtins/language-server-kinds.js";
import { findProgram } from "../../util/find-program.js";
import { runCommand } from "../../util/run-command.js";
import { listOf } from "../../util/wording.js";
import { type Finding, ok, problemsOrOk } from "../finding.js";
import { COMMAND_TIMEOUT_MS } from "../programs.js";
import type { Setup } from "../setup.js";
import { inCheckouts, launchProblems } from "./servers.js";

/** TypeScript has had a language server in `tsc` since this major version. */
const FIRST_TSC_WITH_LSP = 7;

/** Checks the commands of the configured language servers, and suggests those on PATH that are not configured. */
export async function checkLanguageServers(setup: Setup): Promise<Finding[]> {
  const instances = inCheckouts(setup, "languageServers");
  const names = [...new Set(instances.map(({ server }) => server.name))];
  const problems = await launchProblems(instances, setup);
  const configured = names.length > 0 ? problemsOrOk(problems, `Each has its command: ${listOf(names)}.`) : [];
  return [...configured, ...(setup.repos.length > 0 ? await suggest(setup, names) : [])];
}

async function suggest(setup: Setup, configured: string[]): Promise<Finding[]> {
  const env = setup.settings?.sharedWorkerEnv ?? setup.environment;
  const findings: Finding[] = [];
  for (const name of LANGUAGE_SERVER_NAMES.filter((candidate) => !configured.includes(candidate))) {
    for (const entry of kindOf(name).suggestions) {
      if (!(await isInstalled(entry.command, env))) continue;
      const config = JSON.stringify({ languageServers: { [name]: entry } }).slice(1, -1);
      findings.push(ok(`${entry.command} is on PATH. For exact references in code that you trust, add: ${config}`));
      break;
    }
  }
  return findings;
}

async function isInstalled(command: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  if (!findProgram(command, "/", env.PATH)) return false;
  const askVersion = () => runCommand(command, ["--version"], { env, cwd: "/", timeout: COMMAND_TIMEOUT_MS });
  if (command === "tsc") return Number(/\d+/.exec((await askVersion()).stdout)) >= FIRST_TSC_WITH_LSP;
  // Rustup puts a rust-analyzer on PATH even when the component is not installed.
  if (command === "rust-analyzer") return (await askVersion()).code === 0;
  return true;
}
