import { type GatewayError, nothingWasRun } from "../../protocol/errors.js";
import type { Fields, Reply } from "../../protocol/messages.js";
import { awakeClock } from "../../util/clock.js";
import { deferred } from "../../util/waiting.js";
import { type AgentDirectory, UNKNOWN_DIRECTORY } from "../context/request-context.js";
import { directoriesInMeta, directoriesInRoots } from "./reported-directories.js";
import { unansweredQuestions } from "./unanswered-questions.js";

const ROOTS_TIMEOUT_MS = 2000;
/** A late answer counts for the next call, so the question is repeated only once it has surely been lost. */
const ASK_AGAIN_MS = 30_000;

/** Where the client of one session works. It is asked once, and again after it announces a change. */
export class SessionDirectory {
  private paths?: readonly string[];
  private asking?: { answer: Promise<readonly string[]>; askedAt: number };

  constructor(private readonly hasRoots: boolean) {}

  /** `requestRoots` sends `roots/list` on this request's stream, and returns undefined if there is none. */
  forRequest(params: Fields | undefined, requestRoots: () => Promise<Reply> | undefined): AgentDirectory {
    const inMeta = directoriesInMeta(params);
    if (inMeta.length > 0) this.paths = inMeta;
    if (this.paths) return { source: "client", paths: this.paths };
    return this.hasRoots ? { source: "roots", ask: () => this.ask(requestRoots) } : UNKNOWN_DIRECTORY;
  }

  forget(): void {
    this.paths = undefined;
    this.asking = undefined;
  }

  private async ask(requestRoots: () => Promise<Reply> | undefined): Promise<readonly string[]> {
    if (this.paths) return this.paths;
    if (!this.asking || awakeClock.now() - this.asking.askedAt > ASK_AGAIN_MS) {
      const answer: Promise<readonly string[]> | undefined = requestRoots()?.then(({ result }) => {
        const paths = directoriesInRoots(result);
        // An answer is out of date if the client has announced a change since it was asked.
        if (this.asking?.answer === answer) this.paths = paths;
        return paths;
      });
      if (!answer) return [];
      this.asking = { answer, askedAt: awakeClock.now() };
    }
    const timeout = deferred<never>();
    const cancelTimer = awakeClock.after(ROOTS_TIMEOUT_MS, () => timeout.reject(rootsUnanswered()));
    unansweredQuestions.add(timeout);
    return Promise.race([this.asking.answer, timeout.promise]).finally(() => {
      cancelTimer();
      unansweredQuestions.delete(timeout);
    });
  }
}

function rootsUnanswered(): GatewayError {
  return nothingWasRun(
    "repo_required",
    'Say which repository: your client did not tell in time where you work. Pass your working directory, as an absolute path, in "repo".',
  );
}
