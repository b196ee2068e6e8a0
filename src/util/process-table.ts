import { execFile, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { uptime } from "node:os";
import { promisify } from "node:util";

/** A pid alone can be reused; together with its start time it names one process. */
export interface ProcessId {
  pid: number;
  /** Seconds since boot on Linux, since the epoch elsewhere. Only compared within one boot. */
  startedAt: number;
}

interface ProcessEntry extends ProcessId {
  group: number;
}

export interface GroupMember extends ProcessEntry {
  residentBytes: number;
}

const hasProc = process.platform === "linux";
const TICKS_PER_SECOND = 100;
const CLOCK_ROUNDING_SECONDS = 2;
const PS_COLUMNS = ["-o", "pid=,pgid=,state=,rss=,lstart="];
const PS_OPTIONS = { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" } } as const;
const PS_TIMEOUT_MS = 5000;

/** Undefined when there is no such process, or only its zombie. */
function findProcess(pid: number): ProcessEntry | undefined {
  if (!hasProc) return parsePs(spawnSync("/bin/ps", ["-p", String(pid), ...PS_COLUMNS], PS_OPTIONS).stdout ?? "")[0];
  try {
    return parseStat(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return undefined;
  }
}

export function identify(pid: number): ProcessId {
  return { pid, startedAt: findProcess(pid)?.startedAt ?? 0 };
}

/** For a process that another program names. `startTicks` is its start time as Linux counts it. */
export function isAlive(pid: number, startTicks?: number): boolean {
  return startTicks ? isRunning({ pid, startedAt: startTicks / TICKS_PER_SECOND }) : findProcess(pid) !== undefined;
}

export function isRunning({ pid, startedAt }: ProcessId): boolean {
  return findProcess(pid)?.startedAt === startedAt;
}

/** The processes in these groups. Empty if the table cannot be read. */
export async function membersOfGroups(groups: Set<number>): Promise<GroupMember[]> {
  return groups.size === 0 ? [] : (hasProc ? membersFromProc : membersFromPs)(groups).catch(() => []);
}

/** Reads one file at a time, which leaves the thread pool free for calls. */
export async function membersFromProc(groups: Set<number>): Promise<GroupMember[]> {
  const members: GroupMember[] = [];
  for (const pid of (await readdir("/proc")).filter((name) => /^\d+$/.test(name))) {
    const read = (file: string) => readFile(`/proc/${pid}/${file}`, "utf8").catch(() => "");
    const entry = parseStat(await read("stat"));
    if (!entry || !groups.has(entry.group)) continue;
    // "stat" counts pages, whose size Node does not tell.
    const kibibytes = Number(/^VmRSS:\s*(\d+)/m.exec(await read("status"))?.[1] ?? 0);
    members.push({ ...entry, residentBytes: kibibytes * 1024 });
  }
  return members;
}

export async function membersFromPs(groups: Set<number>): Promise<GroupMember[]> {
  const options = { ...PS_OPTIONS, timeout: PS_TIMEOUT_MS };
  const { stdout } = await promisify(execFile)("/bin/ps", ["-A", ...PS_COLUMNS], options);
  return parsePs(stdout).filter(({ group }) => groups.has(group));
}

/** Tells boots apart where start times count from boot. */
export function bootId(): string {
  try {
    return readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  } catch {
    return "";
  }
}

/** Whether a process started since the machine last booted. macOS has no boot id, but its start times are dates. */
export function isOfThisBoot({ boot, startedAt }: ProcessId & { boot: string }): boolean {
  return hasProc ? boot === bootId() : startedAt >= Date.now() / 1000 - uptime() - CLOCK_ROUNDING_SECONDS;
}

function parseStat(stat: string): ProcessEntry | undefined {
  // The command name before these fields may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!stat || fields[0] === "Z") return undefined;
  return { pid: Number.parseInt(stat, 10), group: Number(fields[2]), startedAt: Number(fields[19]) / TICKS_PER_SECOND };
}

function parsePs(stdout: string): GroupMember[] {
  return stdout.split("\n").flatMap((line) => {
    const [pid, group, state, kibibytes, ...started] = line.trim().split(/\s+/);
    if (!state || state.startsWith("Z")) return [];
    const startedAt = Date.parse(`${started.join(" ")} UTC`) / 1000;
    return { pid: Number(pid), group: Number(group), startedAt, residentBytes: Number(kibibytes) * 1024 };
  });
}
