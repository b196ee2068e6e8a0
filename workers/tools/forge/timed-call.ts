import { setTimeout as sleep } from "node:timers/promises";
import { Cancellation } from "../../../src/util/cancellation.js";
import { awakeClock, type CancelTimer } from "../../../src/util/clock.js";
import { Failure } from "../../../src/util/failure.js";
import { Limiter } from "../../../src/util/limiter.js";
import type { ToolContext } from "../context.js";

/** The master's clock also runs while this worker starts, and while the answer is put together. */
const MAX_MARGIN_MS = 5000;
const MAX_CONCURRENT_READS = 4;
const RECHECK_PAUSES_MS = [0, 1000, 3000];

export class OutOfTime extends Failure {}

/** One tool call's time and progress. Its time runs out before the master's, so that a partial answer still arrives. */
export class TimedCall {
  readonly cancellation = new Cancellation();
  readonly budgetMs: number;
  private readonly startedAt = awakeClock.now();
  private readonly cancelTimer: CancelTimer;
  private progressCount = 0;

  constructor(
    private readonly context: ToolContext,
    forgeName: string,
  ) {
    const { cancellation, timeLimitMs } = context;
    cancellation.throwIfCancelled();
    cancellation.onCancel((reason) => this.cancellation.cancel(reason));
    this.budgetMs = timeLimitMs - Math.min(MAX_MARGIN_MS, timeLimitMs / 2);
    this.cancelTimer = awakeClock.after(this.budgetMs, () => {
      const seconds = Number((this.budgetMs / 1000).toFixed(1));
      this.cancellation.cancel(new OutOfTime(`${forgeName}'s answers took more than ${seconds} s. Try again.`));
    });
  }

  get elapsedMs(): number {
    return awakeClock.now() - this.startedAt;
  }

  get remainingMs(): number {
    return this.budgetMs - this.elapsedMs;
  }

  /** The time that is left after setting `reserveMs` aside. A call with a short limit sets aside half of it at most. */
  spareMs(reserveMs: number): number {
    return this.remainingMs - Math.min(reserveMs, this.budgetMs / 2);
  }

  /** Stops waiting when the call ends. The work goes on, for other calls that share it. */
  race<T>(work: Promise<T>): Promise<T> {
    return this.cancellation.race(work);
  }

  async sleep(ms: number): Promise<void> {
    if (ms > 0) await this.race(sleep(ms));
  }

  /** Reads something for each item, a few at a time. */
  readEach<Item, Result>(items: Item[], read: (item: Item) => Promise<Result>): Promise<Result[]> {
    const limiter = new Limiter(MAX_CONCURRENT_READS);
    return Promise.all(items.map((item) => limiter.run(new Cancellation(), () => read(item))));
  }

  /** Asks a few times for a sign that a write has arrived. Undefined if there is none, or the forge cannot say. */
  async recheck<Sign>(look: () => Promise<Sign | false | undefined>, pauses = RECHECK_PAUSES_MS) {
    try {
      for (const pause of pauses) {
        await this.sleep(pause);
        const sign = await look();
        if (sign) return sign;
      }
    } catch {
      // The caller reports the write's own failure.
    }
    return undefined;
  }

  reportProgress(message: string): void {
    this.context.progress(++this.progressCount, message);
  }

  end(): void {
    this.cancelTimer();
    this.cancellation.cancel(new Failure("The call has ended."));
  }
}
