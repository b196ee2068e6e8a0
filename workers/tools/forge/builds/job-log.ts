import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Site } from "../../../../src/config/forges/sites.js";
import { nameOf } from "../../../../src/git/remote-url.js";
import { Failure, messageOf } from "../../../../src/util/failure.js";
import { MAX_LOG_BYTES } from "../../../ci-logs/read/source.js";
import { networkFailure, open } from "../api/exchange.js";
import type { ForgeContext } from "../context.js";
import type { Job } from "../model/builds.js";
import { joinPresent, oneLine } from "../text.js";
import { OutOfTime } from "../timed-call.js";
import { addToCache, cachePathOf, isCached, MAX_DOWNLOAD_MS } from "./log-cache.js";

const MAX_SILENCE_MS = 30_000;
const GONE = "There is no log for this job: it has expired or was deleted, or the job never started.";

/** A download outlives the call that began it, so that a log too large for one call is there for the next. */
const downloads = new Map<string, Promise<void>>();

/** The path of the job's log in the cache. */
export async function fetchLog({ forge, call, stateDir, site }: ForgeContext, job: Job): Promise<string> {
  if (!job.isFinished) throw unfinished(site, job);
  const place = joinPresent([`${site.apiUrl}/${nameOf(job.slug)}`, job.attempt?.toString()], " ");
  const path = cachePathOf(stateDir, place, job.id);
  let download = downloads.get(path);
  if (!download && (await isCached(path))) return path;
  if (!download) {
    const source = await forge.locateLog(job);
    if (!source) throw new Failure(GONE);
    download = downloads.get(path) ?? saveLog(source.url, source.token, path).finally(() => downloads.delete(path));
    downloads.set(path, download);
  }
  await call.race(download).catch((error) => {
    throw error instanceof OutOfTime ? new OutOfTime("The log is still downloading. Call again shortly.") : error;
  });
  return path;
}

async function saveLog(url: string, token: string | undefined, path: string): Promise<void> {
  // Another call may have downloaded all of it while this one asked for the address.
  if (await isCached(path)) return;
  const stop = new AbortController();
  const giveUp = () => stop.abort(new DOMException("", "TimeoutError"));
  const timers = [setTimeout(giveUp, MAX_DOWNLOAD_MS), setTimeout(giveUp, MAX_SILENCE_MS)] as const;
  try {
    const { status, headers, body } = await open(url, token, { signal: stop.signal });
    if (status === 404 || status === 410) throw new Failure(GONE);
    if (status !== 200 || !body) throw new Failure(`${new URL(url).origin} answered ${status} for the log. Try again.`);
    refuseOversize(Number(headers.get("content-length")));
    const bytes = watched(url, body, () => timers[1].refresh());
    await addToCache(path, (temporary) => pipeline(bytes, createWriteStream(temporary, { mode: 0o600 })));
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(`Cannot save the log: ${messageOf(error)}. Check the state directory and its free space.`);
  } finally {
    timers.forEach(clearTimeout);
    stop.abort();
  }
}

async function* watched(url: string, body: AsyncIterable<Uint8Array>, onBytes: () => void): AsyncGenerator<Uint8Array> {
  let size = 0;
  try {
    for await (const chunk of body) {
      size += chunk.length;
      refuseOversize(size);
      onBytes();
      yield chunk;
    }
  } catch (error) {
    throw error instanceof Failure ? error : new Failure(`${networkFailure(url, error).message} Try again.`);
  }
}

function refuseOversize(size: number): void {
  if (size <= MAX_LOG_BYTES) return;
  throw new Failure(`The log is larger than the limit of ${MAX_LOG_BYTES / 1024 ** 2} MiB. Download it by hand.`);
}

function unfinished({ kind }: Site, { state, currentStep }: Job): Failure {
  return new Failure(
    `The job has not finished (${state}${currentStep ? `, at step "${oneLine(currentStep)}"` : ""}), and its log can ` +
      `be read only then. Wait with ${kind}_get_build_status and "wait_seconds".`,
  );
}
