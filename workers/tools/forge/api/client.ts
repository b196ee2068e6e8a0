import type { z } from "zod";
import { Failure } from "../../../../src/util/failure.js";
import { Limiter } from "../../../../src/util/limiter.js";
import type { TimedCall } from "../timed-call.js";
import { type ApiRequest, type ApiResponse, exchange, LostAnswer } from "./exchange.js";
import { noteRateLimit, obeyRateLimit, PLAIN_RATE_LIMIT, type RateLimits } from "./rate-limits.js";
import { sharedRead, stopSharingReads } from "./reads.js";
import type { Access } from "./refusals.js";

const READ_RETRY_PAUSES_MS = [250, 1000];
const MAX_PAGES = 50;

const writeLock = new Limiter(1);
let nextWriteAt = 0;

export type BeforeSending = () => void | Promise<void>;

/** A forge's API for one tool call. Reads are retried. A write is sent again only after a rate limit refused it. */
export abstract class ApiClient {
  protected readonly pauseBetweenWritesMs: number = 1000;
  protected readonly rateLimits: RateLimits = PLAIN_RATE_LIMIT;

  constructor(
    readonly access: Access,
    readonly call: TimedCall,
  ) {}

  /** Undefined if the response is no refusal. */
  protected abstract refusalOf(request: ApiRequest, response: ApiResponse): Failure | undefined;

  /** Only the link's query is used, so that the token stays with its host whatever the link says. */
  protected nextPage(request: ApiRequest, { headers }: ApiResponse, _itemsSoFar: number): ApiRequest | undefined {
    const next = /<([^<>]+)>; *rel="next"/.exec(headers.get("link") ?? "")?.[1];
    return next ? { ...request, url: request.url.replace(/\?.*/, "") + new URL(next, request.url).search } : undefined;
  }

  /** The pages of a list, each read only when it is asked for. */
  protected async *pages<Item>(first: ApiRequest, itemsOf: (response: ApiResponse) => Item[]) {
    let request: ApiRequest | undefined = first;
    let count = 0;
    for (let pages = 0; request; pages++) {
      if (pages === MAX_PAGES)
        throw new Failure(`${this.access.site.name} lists more than ${count} items for this call, which is the limit.`);
      const response = await this.read(request);
      const items = itemsOf(response);
      yield { items, response };
      count += items.length;
      request = this.nextPage(request, response, items.length > 0 ? count : Number.POSITIVE_INFINITY);
    }
  }

  protected async read(request: ApiRequest): Promise<ApiResponse> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.send(request, () => this.call.race(sharedRead(request)));
      } catch (error) {
        if (!(error instanceof LostAnswer)) throw error;
        const pause = READ_RETRY_PAUSES_MS[attempt];
        if (pause === undefined) throw new Failure(`${error.message} Try again shortly.`);
        await this.call.sleep(pause);
      }
    }
  }

  /** `beforeSending` runs just before the request leaves, after any wait. */
  write(request: ApiRequest, beforeSending?: BeforeSending): Promise<ApiResponse> {
    const deliver = async () => {
      try {
        await this.call.sleep(nextWriteAt - performance.now());
        this.call.cancellation.throwIfCancelled();
        await beforeSending?.();
        return await this.call.race(exchange(request)).catch((error) => {
          if (!this.call.cancellation.reason) throw error;
          throw new LostAnswer(`${this.access.site.name} had not answered when the call ended.`);
        });
      } finally {
        nextWriteAt = performance.now() + this.pauseBetweenWritesMs;
        stopSharingReads();
      }
    };
    return this.send(request, () => writeLock.run(this.call.cancellation, deliver));
  }

  protected checked<Body>({ body }: ApiResponse, shape: z.ZodType<Body>): Body {
    const result = shape.safeParse(body);
    if (result.success) return result.data;
    const [issue] = result.error.issues;
    const { name, apiUrl, urlKey } = this.access.site;
    const problem =
      body === undefined
        ? "did not answer in JSON"
        : `did not answer as ${name} does (${issue?.path.join(".") || "the whole answer"}: ${issue?.message})`;
    throw new LostAnswer(`${apiUrl} ${problem}. Check ${urlKey} and any proxy.`);
  }

  private async send(request: ApiRequest, deliver: () => Promise<ApiResponse>): Promise<ApiResponse> {
    for (;;) {
      await obeyRateLimit(this.access.site.name, this.rateLimits, request, this.call);
      this.call.cancellation.throwIfCancelled();
      const response = await deliver();
      if (noteRateLimit(this.rateLimits, request, response)) continue;
      const refusal = this.refusalOf(request, response);
      if (refusal) throw refusal;
      return response;
    }
  }
}

export async function allItems<Item>(pages: AsyncIterable<{ items: Item[] }>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const { items } of pages) all.push(...items);
  return all;
}
