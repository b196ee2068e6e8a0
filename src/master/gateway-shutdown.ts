import type { FastifyInstance } from "fastify";
import { outcomeUnknown } from "../protocol/errors.js";
import { wantsLog } from "../protocol/messages.js";
import type { RunRecord } from "../supervision/run-record.js";
import { hasUnsentOutput } from "../util/backpressure-writer.js";
import { pollUntil } from "../util/waiting.js";
import type { EarlierFailures } from "./fleet/earlier-failures.js";
import { ExpectContinueTracker } from "./http/expect-continue.js";
import type { Address, Listener } from "./http/listener.js";
import type { Logins } from "./logins.js";
import { openStreams } from "./mcp/responder.js";
import type { Reloader } from "./reload.js";
import type { Serving } from "./serving.js";

interface Stoppable {
  readonly app: FastifyInstance;
  readonly listener?: Listener;
  readonly record: RunRecord;
  readonly reloader: Reloader;
  readonly logins: Logins;
  readonly earlierFailures: EarlierFailures;
  readonly serving: Serving;
}

const FLUSH_STREAMS_MS = 250;
const SHORT_CALL_MS = 2000;

/** What each stage of a shutdown does to the gateway's clients. */
export class GatewayShutdown {
  private readonly expectContinue: ExpectContinueTracker;

  constructor(private readonly gateway: Stoppable) {
    this.expectContinue = new ExpectContinueTracker(gateway.app.server);
  }

  /** Sends new calls to the next gateway, where there is a socket to queue them on and no long call is running. */
  async handOver(): Promise<void> {
    // A stop ends the keeper too, so a connection in its queue would only be reset.
    if (!this.gateway.listener?.handOver || this.gateway.record.hasKeeper) return;
    // A long call may need its client's answer or cancellation, and a handshake cannot wait for it to end.
    const { running } = this.gateway.serving.tracker;
    const earlier = [...running];
    if (await pollUntil(() => !earlier.some((call) => running.has(call)), SHORT_CALL_MS))
      await this.gateway.listener.handOver.run();
  }

  announce(): void {
    this.gateway.reloader.stop();
    this.gateway.earlierFailures.save();
    if (this.gateway.record.isRestarting) return;
    const data = "The gateway is stopping. Running calls will finish; new ones are refused until it is back.";
    for (const stream of openStreams) {
      if (wantsLog(stream.logLevel(), "warning"))
        stream.notify({ method: "notifications/message", params: { level: "warning", logger: "repomux", data } });
    }
  }

  /** Resolves when no call or OAuth refresh is running, no question is open and every answer has been sent. */
  async whenIdle(): Promise<void> {
    const isIdle = () =>
      this.gateway.serving.tracker.running.size === 0 && !hasUnsentOutput() && !this.gateway.logins.broker.isRefreshing;
    await pollUntil(isIdle, Number.POSITIVE_INFINITY);
  }

  /** Gives every unfinished call an error, and returns their number. */
  failCalls(): number {
    return this.gateway.serving.tracker.cancelAll(
      outcomeUnknown("gateway_stopping", "The gateway stopped before this call had finished."),
    );
  }

  /** Starts no more OAuth refreshes, and resolves when the new tokens of those under way are stored. */
  finishRefreshes(): Promise<void> {
    return this.gateway.logins.broker.close();
  }

  async endStreams(): Promise<void> {
    this.expectContinue.close();
    this.gateway.serving.modern.endStreams();
    this.gateway.serving.legacy.endStreams();
    await pollUntil(() => this.expectContinue.areSettled && !hasUnsentOutput(), FLUSH_STREAMS_MS);
  }

  /** Returns the addresses that should now be free. */
  async stopListening(): Promise<Address[]> {
    return this.gateway.listener?.close() ?? [];
  }
}
