import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "../master/gateway.js";
import type { AttemptOutcome } from "../master/http/hand-over.js";
import { afterShutdown, requestShutdown } from "../master/shutdown.js";
import { outcomeUnknown } from "../protocol/errors.js";
import { hasUnsentOutput } from "../util/backpressure-writer.js";
import type { Cancellation } from "../util/cancellation.js";
import { pollUntil } from "../util/waiting.js";
import { ExitCode, STOP_SIGNALS } from "./keeper/protocol.js";

/** A moment is quiet when no call has run for longer than this, and no question is open. */
const SHORT_CALL_MS = 2000;
/** New connections wait during an attempt to hand over, and some clients give a tool list only 5 s. */
const ATTEMPT_TIMEOUT_MS = 3000;
const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 60_000;

/**
 * Replaces the master without failing a call. It serves as usual until a quiet moment, leaves new connections in the
 * socket's queue, and exits once its own calls have ended. systemd or the keeper then starts its successor.
 */
export class PlannedRestart {
  private stopRequests = 0;
  private attempt?: Promise<AttemptOutcome>;

  constructor(private readonly gateway: Gateway) {
    for (const signal of STOP_SIGNALS) process.on(signal, () => this.stopRequests++);
  }

  get isStopping(): boolean {
    return this.stopRequests > 0;
  }

  /** Waits however long it takes, and so never cuts a call. Gives up when `isStillWanted` says so. */
  async whenQuiet(reason: string, isStillWanted: () => boolean): Promise<void> {
    await this.tryUntil(Number.POSITIVE_INFINITY, reason, isStillWanted);
  }

  /** Waits for at most the drain. Then the calls that have run all that time get an error, as in a plain stop. */
  async withinDrain(reason: string): Promise<void> {
    const { gateway } = this;
    const drainMs = gateway.settings.current.timeouts.drain * 1000;
    const earlierCalls = [...gateway.serving.tracker.running];
    await this.tryUntil(performance.now() + drainMs, reason, () => true);
    if (this.isStopping) return;
    const error = outcomeUnknown("gateway_stopping", "The gateway restarted before this call had finished.");
    for (const call of earlierCalls) if (gateway.serving.tracker.running.has(call)) call.cancel(error);
    // The younger calls get a drain of their own, while new connections wait.
    const deadline = performance.now() + drainMs;
    while (!this.isStopping && performance.now() < deadline) {
      if ((await this.sharedAttempt(deadline - performance.now())) === "done") return this.exit(reason);
      await sleep(FIRST_PAUSE_MS);
    }
    if (this.isStopping) return;
    gateway.shutdown.failCalls();
    await gateway.listener?.handOver?.run();
    this.exit(reason);
  }

  private async tryUntil(deadline: number, reason: string, isStillWanted: () => boolean): Promise<void> {
    const timeLeft = () => Math.max(0, deadline - performance.now());
    const isQuiet = this.quietMomentDetector();
    this.gateway.log.logger.info(`Restarting for ${reason}, at the next quiet moment`);
    for (let pauseMs = FIRST_PAUSE_MS; timeLeft() > 0; ) {
      if (!(await pollUntil(() => this.isStopping || isQuiet(), timeLeft()))) return;
      if (this.isStopping || !isStillWanted()) return;
      const outcome = await this.sharedAttempt(ATTEMPT_TIMEOUT_MS, isStillWanted);
      if (outcome === "done") return this.exit(reason);
      this.gateway.log.logger.debug(`The hand-over is postponed: ${outcome}`);
      if (outcome === "question") continue;
      // Attempts that keep clients waiting become rarer.
      await sleep(Math.min(pauseMs, timeLeft()));
      pauseMs = Math.min(MAX_PAUSE_MS, 2 * pauseMs);
    }
  }

  /** The calls that already run count as long, since their age is unknown. */
  private quietMomentDetector(): () => boolean {
    const { gateway } = this;
    const { tracker } = gateway.serving;
    const firstSeenAt = new WeakMap<Cancellation, number>();
    for (const call of tracker.running) firstSeenAt.set(call, Number.NEGATIVE_INFINITY);
    return () => {
      const now = performance.now();
      for (const call of tracker.running) if (!firstSeenAt.has(call)) firstSeenAt.set(call, now);
      const isShort = (call: Cancellation) => now - (firstSeenAt.get(call) ?? now) < SHORT_CALL_MS;
      return !gateway.serving.questions.areOpen && [...tracker.running].every(isShort);
    };
  }

  /** An upgrade and a request may both be waiting to restart. */
  private sharedAttempt(timeoutMs: number, isStillWanted = () => true): Promise<AttemptOutcome> {
    this.attempt ??= this.tryHandOver(timeoutMs, isStillWanted).finally(() => {
      this.attempt = undefined;
    });
    return this.attempt;
  }

  private async tryHandOver(timeoutMs: number, isStillWanted: () => boolean): Promise<AttemptOutcome> {
    const { gateway } = this;
    const handOver = gateway.listener?.handOver;
    // With port 0, systemd holds no socket.
    if (!handOver) return this.isIdle() ? "done" : "long call";
    const calls = { isIdle: () => this.isIdle(), hasOpenQuestions: () => gateway.serving.questions.areOpen };
    return handOver.attempt(calls, timeoutMs, isStillWanted);
  }

  private isIdle(): boolean {
    return this.gateway.serving.tracker.running.size === 0 && !hasUnsentOutput();
  }

  /** Any other request to stop, before or after this one, makes it a plain stop. */
  private exit(reason: string): void {
    if (this.isStopping) return;
    this.gateway.record.update({ isRestarting: true });
    // The exit listeners must see this code: with a read stuck in a hung mount, one of them picks a signal by it.
    afterShutdown(() => {
      if (this.stopRequests === 1) process.exit(ExitCode.restart);
    });
    requestShutdown(`a restart for ${reason}`);
  }
}
