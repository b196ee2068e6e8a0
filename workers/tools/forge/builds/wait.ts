import { LRUCache } from "lru-cache";
import { Failure } from "../../../../src/util/failure.js";
import type { ForgeContext } from "../context.js";
import type { Commit } from "../model/builds.js";
import { type Checks, readChecks } from "./read-checks.js";
import { verdictOf } from "./wording.js";

/** A wait ends this long before the call must, to leave time for a last read. */
const LAST_READ_MS = 4000;
/** Checks appear some seconds after a push. With none after this long, none are coming. */
const FIRST_CHECK_TIMEOUT_MS = 20_000;
const FIRST_PAUSE_MS = 1000;
const MAX_PAUSE_MS = 10_000;
const PAUSE_GROWTH = 1.3;

/** The failures that each checkout has been shown. They do not end its next wait, or it could never wait for the rest. */
const shownFailures = new LRUCache<string, true>({ max: 2000 });

interface WaitedChecks extends Checks {
  /** The error that ended the wait early. */
  interruption?: string;
}

/** Reads a commit's checks until all have finished, a new one fails, or `waitMs` of the call have passed. */
export async function waitForChecks(context: ForgeContext, commit: Commit, waitMs: number): Promise<WaitedChecks> {
  const { call } = context;
  let found = await readChecks(context, commit);
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * PAUSE_GROWTH, MAX_PAUSE_MS)) {
    const hasChecks = found.checks.length > 0;
    const isFinished = hasChecks && !found.checks.some(({ outcome }) => outcome === "pending");
    const wantedMs = hasChecks ? waitMs : Math.min(waitMs, FIRST_CHECK_TIMEOUT_MS);
    const leftMs = Math.min(wantedMs - call.elapsedMs, call.spareMs(LAST_READ_MS));
    if (rememberFailures(context, commit, found) || isFinished || leftMs <= 0) return found;

    call.reportProgress(verdictOf(found));
    try {
      await call.sleep(Math.min(pause, leftMs));
      found = await readChecks(context, commit);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return { ...found, interruption: error.message };
    }
  }
}

/** Returns whether any of the failures is new to this checkout. */
function rememberFailures({ checkout }: ForgeContext, { sha }: Commit, { checks }: Checks): boolean {
  const fresh = checks
    .filter(({ outcome }) => outcome === "failed")
    .map(({ name, checkRunId, jobId, attempt }) => `${checkout} ${sha} ${checkRunId ?? jobId ?? name} ${attempt}`)
    .filter((key) => !shownFailures.has(key));
  for (const key of fresh) shownFailures.set(key, true);
  return fresh.length > 0;
}
