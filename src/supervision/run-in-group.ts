import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { Cancellation } from "../util/cancellation.js";
import { awakeClock } from "../util/clock.js";
import { codeOf, Failure, messageOf } from "../util/failure.js";
import { identify } from "../util/process-table.js";
import { settlesWithin } from "../util/waiting.js";
import { describeExit, type Group, signalGroup } from "./process-group.js";

/** Whoever kills a group if this process ends first. */
export interface GroupKeeper {
  addGroup(group: Group): void;
  removeGroup(pid: number): void;
}

export interface GroupRun {
  env: NodeJS.ProcessEnv;
  cwd: string;
  /** The value of `timeouts.start`. */
  seconds: number;
  keeper: GroupKeeper;
  cancellation?: Cancellation;
}

export interface GroupResult {
  stdout: string;
  stderr: string;
  /** Why the program failed, to follow its name. It quotes the end of stderr, and never stdout. */
  problem?: string;
}

const MAX_OUTPUT_MEBIBYTES = 8;
const LAST_OUTPUT_MS = 500;
const QUOTED_LINES = 6;
const QUOTED_CHARACTERS = 1000;

/** Runs a program that may start others, and kills all that is left of them when it ends. Never rejects. */
export async function runInGroup(command: string, args: string[], run: GroupRun): Promise<GroupResult> {
  const { env, cwd, seconds, keeper } = run;
  try {
    const child = spawn(command, args, { env, cwd, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    const { pid } = child;
    if (pid === undefined) throw (await once(child, "error"))[0];
    keeper.addGroup({ ...identify(pid), label: command });
    const ending = new Cancellation();
    ending.onCancel(() => signalGroup(pid, "SIGKILL"));
    const [stdout, stderr] = [collect(child.stdout, ending), collect(child.stderr, ending)];
    const cleanups = [
      run.cancellation?.onCancel(() => ending.cancel(new Failure("had not finished when the start was given up"))),
      awakeClock.after(seconds * 1000, () =>
        ending.cancel(new Failure(`did not finish within ${seconds} s (timeouts.start)`)),
      ),
    ];
    const closed = once(child, "close");
    const [code, signal] = await once(child, "exit");
    for (const cleanup of cleanups) cleanup?.();
    signalGroup(pid, "SIGKILL");
    // A daemon that has left the group may hold the pipes open.
    await settlesWithin(LAST_OUTPUT_MS, closed);
    for (const stream of [child.stdout, child.stderr]) stream.destroy();
    keeper.removeGroup(pid);
    const output = { stdout: stdout(), stderr: stripVTControlCharacters(stderr()).trim() };
    const cause = ending.reason?.message ?? (code === 0 ? undefined : describeExit(code, signal));
    return { ...output, problem: cause && cause + quoteEnd(output.stderr) };
  } catch (error) {
    const problem = codeOf(error) === "ENOENT" ? `was not found on PATH (${env.PATH})` : messageOf(error);
    return { stdout: "", stderr: "", problem: `could not be run: it ${problem}.` };
  }
}

/** For a command at a terminal, whose Ctrl-C does not reach another process group. */
export function ownKeeper(): GroupKeeper {
  const pids = new Set<number>();
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  const leave = (signal: NodeJS.Signals) => {
    for (const pid of pids) signalGroup(pid, "SIGKILL");
    process.kill(process.pid, signal);
  };
  return {
    addGroup({ pid }) {
      if (pids.size === 0) for (const signal of signals) process.once(signal, leave);
      pids.add(pid);
    },
    removeGroup(pid) {
      pids.delete(pid);
      if (pids.size === 0) for (const signal of signals) process.off(signal, leave);
    },
  };
}

export function quoteEnd(stderr: string): string {
  // Lines are dropped whole, since a secret that is cut in two would not be redacted.
  const lines = stderr.split("\n").filter(({ length }) => length > 0 && length <= QUOTED_CHARACTERS);
  return lines.length > 0 ? `. It said:\n${lines.slice(-QUOTED_LINES).join("\n")}` : ".";
}

function collect(stream: Readable, ending: Cancellation): () => string {
  const chunks: Buffer[] = [];
  let bytes = 0;
  stream.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes <= MAX_OUTPUT_MEBIBYTES * 1024 * 1024) chunks.push(chunk);
    else ending.cancel(new Failure(`wrote more than ${MAX_OUTPUT_MEBIBYTES} MiB`));
  });
  return () => Buffer.concat(chunks).toString();
}
