import { availableParallelism } from "node:os";
import type { Piscina } from "piscina";

/** Long enough for the next call of a series, after which the threads' memory is given back. */
const IDLE_MS = 5000;

let pool: Promise<Piscina> | undefined;

/**
 * Runs CPU work off the worker's event loop: the export `name` of the module at `file`.
 * Aborting ends the thread, so even a task that never yields can be cancelled.
 */
export async function runInThread<Result>(
  file: URL,
  name: string,
  input: unknown,
  signal?: AbortSignal,
): Promise<Result> {
  pool ??= import("piscina").then(
    ({ Piscina }) =>
      new Piscina({
        minThreads: 0,
        maxThreads: Math.min(Math.max(availableParallelism(), 2), 4),
        idleTimeout: IDLE_MS,
      }),
  );
  return (await pool).run(input, { filename: file.href, name, signal });
}
