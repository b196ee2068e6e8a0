// Says how the retries of a reload or restart went, by comparing the status before and after.
import type { GatewayStatus, HostedStatus, WorkerStatus } from "../protocol/status.js";

interface Process {
  repo?: string;
  name: string;
  /** Starts a sentence, and tells the process from all others. */
  label: string;
  status: WorkerStatus | HostedStatus;
}

export function describeRecovered(before: GatewayStatus, after: GatewayStatus): string[] {
  const down = processesIn(before).filter(({ status }) => status.error);
  const statesBefore = new Map(down.map(({ label, status }) => [label, status.state]));
  // A server that was tried for no agent is stopped again. One that was disabled is not tried at all.
  const wasTried = ({ label, status }: Process) =>
    status.state === "ready" ||
    ("cwd" in status && statesBefore.get(label) !== "invalid" && status.state !== "starting");
  const recovered = processesIn(after).filter(
    (one) => statesBefore.has(one.label) && wasTried(one) && !one.status.error,
  );
  return [...new Set(recovered.map(({ label }) => `${label} works again`))];
}

export function describeDown(status: GatewayStatus): string[] {
  return reasonsOf(processesIn(status));
}

/** Leaves out the workers themselves, and the servers of all other workers. */
export function describeServersDown(status: GatewayStatus, workers: { repo?: string }[]): string[] {
  const repos = new Set(workers.map(({ repo }) => repo));
  return reasonsOf(processesIn(status).filter(({ repo, status }) => "cwd" in status && repos.has(repo)));
}

function reasonsOf(processes: Process[]): string[] {
  const down = processes.filter(({ status }) => status.error);
  const lines = down.map(({ name, label, status }) => {
    if (status.state === "starting") return `${label} is being tried again, and has not started yet.`;
    const isDisabled = status.state === "invalid" && !("needsLogin" in status);
    return isDisabled ? `"${name}" is disabled: ${status.error}` : String(status.error);
  });
  return [...new Set(lines)];
}

function processesIn({ repos, sharedWorker, sharedServers }: GatewayStatus): Process[] {
  const serverIn = (repo: string | undefined) => (status: HostedStatus) => {
    const { name, cwd } = status;
    return { repo, name, label: `Server "${name}"${cwd ? ` in ${cwd}` : ""}`, status };
  };
  return [
    ...repos.map((status) => ({
      repo: status.name,
      name: status.name,
      label: `The worker for "${status.name}"`,
      status,
    })),
    ...repos.flatMap(({ name, servers }) => servers.map(serverIn(name))),
    { name: "shared", label: "The worker for shared servers", status: sharedWorker },
    ...sharedServers.map(serverIn(undefined)),
  ];
}
