import type { GatewayStatus } from "../../protocol/status.js";
import { VERSION } from "../../util/installation.js";
import { error, type Finding, problemsOrOk, warning } from "../finding.js";
import type { Setup } from "../setup.js";

export function checkGateway({ run, status, statusError, service, settings, configFile }: Setup): Finding[] {
  if (!run) {
    const fix = service ? 'Run "repomux service start".' : 'Run "repomux service install", or "repomux serve".';
    return [warning("No gateway is running.", fix)];
  }
  const restart = run.isService ? 'run "repomux service restart"' : 'run "repomux stop", and start it again';
  if (!status)
    return [
      error(statusError ?? "The gateway has only just started.", `Read "repomux logs". If it is stuck, ${restart}.`),
    ];

  const { version, upgrade, config, url, pid, state } = status;
  const problems = failedChildren(status);
  if (upgrade) {
    problems.push(warning(upgrade, 'Run "repomux status" afterwards, to see that the upgrade has finished.'));
  } else if (version !== VERSION) {
    const fix = run.isService ? 'Run "repomux service install".' : `To upgrade it, ${restart}.`;
    problems.push(warning(`The running gateway is version ${version}, but this command is ${VERSION}.`, fix));
  }
  if (config.file !== configFile) {
    const message = `The running gateway reads ${config.file}, not ${configFile}.`;
    problems.push(warning(message, "To check that file, name it with --config."));
  }
  if (config.error) {
    // The config check reports the error itself, unless the error occurs only in the gateway's environment.
    const message = `The gateway runs the last valid config${settings ? `: ${config.error}` : "."}`;
    problems.push(error(message, "Correct the file. The gateway follows."));
  }
  for (const key of config.needsRestart)
    problems.push(warning(`The change to "${key}" is not in force.`, `To apply it, ${restart}.`));
  const reported = [upgrade, ...(settings?.warnings ?? [])];
  for (const text of status.warnings.filter((text) => !reported.includes(text)))
    problems.push(warning(text, "Do as it says. A fault in what a server offers needs an update of that server."));
  return problemsOrOk(problems, `Version ${version} is ${state} at ${url} (pid ${pid}).`);
}

function failedChildren({ repos, sharedWorker, sharedServers }: GatewayStatus): Finding[] {
  const servers = repos.flatMap((repo) => [...repo.servers, ...repo.languageServers]);
  return [...repos, ...servers, sharedWorker, ...sharedServers]
    .filter(({ state }) => state === "backoff")
    .map((child) => error(String(child.error), 'Mend the cause, then run "repomux reload" to try again at once.'));
}
