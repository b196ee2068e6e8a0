import { Cancellation } from "./cancellation.js";
import { type Deferred, deferred } from "./waiting.js";

/** Lets a number of holders in at once. The others wait in order. */
export class Limiter {
  running = 0;
  private readonly queue = new Set<Deferred<void>>();

  constructor(private readonly slots: number) {}

  get isFull(): boolean {
    return this.running >= this.slots;
  }

  get waiting(): number {
    return this.queue.size;
  }

  /** Each `enter` that resolves needs one `leave`. */
  async enter(cancellation = new Cancellation()): Promise<void> {
    if (!this.isFull) {
      this.running++;
      return;
    }
    const turn = deferred();
    this.queue.add(turn);
    try {
      await cancellation.race(turn.promise);
    } catch (error) {
      if (!this.queue.delete(turn)) this.leave();
      throw error;
    }
  }

  async run<T>(cancellation: Cancellation, work: () => Promise<T>): Promise<T> {
    await this.enter(cancellation);
    try {
      return await work();
    } finally {
      this.leave();
    }
  }

  leave(): void {
    const [next] = this.queue;
    if (!next) {
      this.running--;
      return;
    }
    this.queue.delete(next);
    next.resolve();
  }
}
