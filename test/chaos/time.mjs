import { setTimeout as sleep } from "node:timers/promises";

/** Milliseconds on the system's monotonic clock, so that the times of different processes compare. */
export function now() {
  return Number(process.hrtime.bigint()) / 1e6;
}

/** The first truthy value, or undefined after `ms`. */
export async function poll(ms, look) {
  const deadline = now() + ms;
  for (;;) {
    const isLast = now() > deadline;
    const value = await look();
    if (value || isLast) return value || undefined;
    await sleep(100);
  }
}
