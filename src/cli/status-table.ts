import { printable } from "../logging/log-format.js";
import { shownAgentId } from "../master/context/request-context.js";
import type { GatewayStatus, HostedStatus, WorkerStatus } from "../protocol/status.js";
import { listOf } from "../util/wording.js";
import { alignColumns, colors } from "./terminal.js";

interface Row {
  name: string;
  status: Partial<WorkerStatus> & (WorkerStatus | HostedStatus);
  path: string;
  /** The other workers whose server of this name is down with the same error. */
  alsoIn?: string[];
}

interface WorkerRow extends Row {
  servers: Row[];
}

const MAX_NAMES = 8;

/** The table of workers and their servers, and then what was left out of it. */
export function formatWorkers(gateway: GatewayStatus, showsAll = false): string[] {
  const workers = workerRows(gateway);
  if (workers.length === 0) return ['No repository is configured. Add one with "repomux add PATH".'];
  if (showsAll) return [formatTable(workers)];
  const shown = fold(workers);
  return [shown.length > 0 ? formatTable(shown) : "Nothing is running, and nothing has failed.", formatIdle(gateway)];
}

function workerRows({ repos, sharedWorker, sharedServers }: GatewayStatus): WorkerRow[] {
  const rows = repos.map((repo) => ({
    name: repo.name,
    status: repo,
    path: repo.path,
    servers: [
      ...repo.servers.map(serverRow),
      ...repo.languageServers.map((server) => serverRow({ ...server, name: `${server.name} (language server)` })),
    ],
  }));
  const shared = { name: "(shared)", status: sharedWorker, path: "", servers: sharedServers.map(serverRow) };
  return sharedServers.length > 0 ? [...rows, shared] : rows;
}

function serverRow(server: HostedStatus): Row {
  const { name, agent, cwd } = server;
  const owner = agent ? ` (${agent.client}, ${shownAgentId(agent.id) ?? "no identity"})` : "";
  return { name: `  ${name}${owner}`, status: server, path: cwd ?? "" };
}

function isIdle({ state, error }: Row["status"]): boolean {
  return state === "idle" && !error;
}

/** Leaves out what is idle, and shows a problem once: a top-level server may have the same one in every checkout. */
function fold(workers: WorkerRow[]): WorkerRow[] {
  const alsoInByProblem = new Map<string, string[]>();
  return workers.flatMap((worker) => {
    // Its servers cannot run until the repository itself is mended.
    if (worker.status.state === "invalid" && !worker.status.pid) return { ...worker, servers: [] };
    const servers = worker.servers.flatMap((server) => {
      const { error, pid } = server.status;
      if (isIdle(server.status)) return [];
      if (!error || pid) return server;
      const problem = JSON.stringify([server.name, error.replaceAll(server.path, "")]);
      const alsoIn = alsoInByProblem.get(problem);
      if (alsoIn) {
        alsoIn.push(worker.name);
        return [];
      }
      const first = { ...server, alsoIn: [] };
      alsoInByProblem.set(problem, first.alsoIn);
      return first;
    });
    return servers.length === 0 && isIdle(worker.status) ? [] : { ...worker, servers };
  });
}

function formatIdle({ repos, sharedServers }: GatewayStatus): string {
  const servers = [...repos.flatMap((repo) => [...repo.servers, ...repo.languageServers]), ...sharedServers];
  const lines = Object.entries({ repositories: repos, servers }).flatMap(([kind, all]) => {
    const inTable = new Set(all.filter((one) => !isIdle(one)).map(({ name }) => name));
    const names = all.map(({ name }) => name).filter((name) => !inTable.has(name));
    return names.length > 0 ? `Idle ${kind}: ${formatNames(names)}` : [];
  });
  if (lines.length === 0) return "";
  return [...lines, colors.dim('Each starts on its first call. "repomux status --all" shows every row.')].join("\n");
}

function formatNames(names: string[]): string {
  return printable(listOf([...new Set(names)], MAX_NAMES));
}

function formatTable(workers: WorkerRow[]): string {
  const rows = workers.flatMap((worker): Row[] => [worker, ...worker.servers]);
  const cells = rows.map(({ name, status: { state, error, pid, port, inFlight, restarts }, path }) =>
    [name, error && state === "idle" ? "failed" : state, pid ?? "-", port ?? "-", inFlight ?? "-", restarts, path].map(
      (cell) => printable(String(cell)),
    ),
  );
  const [header = [], ...body] = alignColumns([
    ["NAME", "STATE", "PID", "PORT", "CALLS", "RESTARTS", "PATH"],
    ...cells,
  ]);
  const lines = rows.map(({ status, alsoIn }, index) => {
    const [name, state = "", ...rest] = body[index] ?? [];
    const color = status.error ? colors.red : status.state === "ready" ? colors.green : String;
    return [name, color(state), ...rest].join("  ").trimEnd() + formatError(status, alsoIn);
  });
  return [colors.dim(header.join("  ")), ...lines].join("\n");
}

function formatError({ error, retryAt }: Row["status"], alsoIn: string[] = []): string {
  const seconds = retryAt && Math.max(0, Math.ceil((Date.parse(retryAt) - Date.now()) / 1000));
  const lines = error?.split("\n") ?? [];
  if (alsoIn.length > 0) lines.push(`The same in ${formatNames(alsoIn)}.`);
  if (retryAt) lines.push(`It can start again in ${seconds} s, or at once after "repomux reload".`);
  return lines.map((line) => `\n    ${printable(line)}`).join("");
}
