import type { Headers } from "undici";
import type { z } from "zod";
import { type Listed, MAX_LISTED } from "../model/pulls.js";
import { ApiClient, allItems, type BeforeSending } from "./client.js";
import type { ApiRequest } from "./exchange.js";

type Query = Record<string, string | number | boolean | undefined>;

/** A REST API whose paths start at its root and are already encoded, and whose answers are checked by a shape. */
export abstract class RestClient extends ApiClient {
  /** Asks for the first page, of the largest size. */
  protected abstract readonly firstPage: Query;
  /** The length of a whole list, or 0 if this page does not say. */
  protected abstract countIn(headers: Headers): number;

  request(method: string, path: string, query: Query = {}, body?: object): ApiRequest {
    const url = new URL(this.access.site.apiUrl + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    return { method, url: url.href, token: this.access.token.value, body: body && JSON.stringify(body) };
  }

  async get<Body>(path: string, shape: z.ZodType<Body>, query?: Query): Promise<Body> {
    return this.checked(await this.read(this.request("GET", path, query)), shape);
  }

  async change<Body>(method: string, path: string, body: object, shape: z.ZodType<Body>, before?: BeforeSending) {
    return this.checked(await this.write(this.request(method, path, {}, body), before), shape);
  }

  pagesOf<Item>(path: string, page: z.ZodType<Item[]>, query?: Query) {
    const first = this.request("GET", path, { ...query, ...this.firstPage });
    return this.pages(first, (response) => this.checked(response, page));
  }

  list<Item>(path: string, page: z.ZodType<Item[]>, query?: Query): Promise<Item[]> {
    return allItems(this.pagesOf(path, page, query));
  }

  /** The start of a list, and its length. */
  async listFirst<Item>(path: string, page: z.ZodType<Item[]>, query?: Query): Promise<Listed<Item>> {
    const first: Item[] = [];
    let count = 0;
    for await (const { items, response } of this.pagesOf(path, page, query)) {
      first.push(...items);
      count = Math.max(this.countIn(response.headers), first.length);
      if (first.length >= MAX_LISTED) break;
    }
    return { items: first.slice(0, MAX_LISTED), count };
  }
}
