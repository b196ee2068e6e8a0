import type { Headers } from "undici";
import { z } from "zod";
import type { Slug } from "../../../../src/git/remote-url.js";
import { fieldsOf } from "../../../../src/protocol/messages.js";
import { once } from "../../../../src/util/once.js";
import type { ApiRequest, ApiResponse } from "../api/exchange.js";
import { ignoring, refusalWith } from "../api/refusals.js";
import { RestClient } from "../api/rest-client.js";

const SCOPES = '"write:repository", "write:issue" and "read:user"';

/** An empty list can come as null. */
export function listOf<Item>(item: z.ZodType<Item>) {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** For `catch`. A site says what it can do by its routes: one that its version lacks is a 404 or a 405. */
export const ifUnsupported = ignoring(404, 405);

/** The API path of a repository, or of something in it. */
export function pathIn({ owner, repo }: Slug, ...parts: (string | number)[]): string {
  return ["/repos", owner, repo, ...parts].join("/");
}

export class Gitea extends RestClient {
  protected override readonly pauseBetweenWritesMs = 0;
  /** 50 is the most that a site gives by default. It may be set to give fewer. */
  protected readonly firstPage = { limit: 50, page: 1 };
  /** The login of the token's owner. */
  readonly viewer = once(async () => (await this.get("/user", z.object({ login: z.string() }))).login);

  protected countIn(headers: Headers): number {
    return Number(headers.get("x-total-count"));
  }

  /** Several lists have no Link header, and the count in a list's body can be that of one page. */
  protected override nextPage(request: ApiRequest, { headers }: ApiResponse, itemsSoFar: number) {
    if (itemsSoFar >= this.countIn(headers)) return undefined;
    const url = new URL(request.url);
    url.searchParams.set("page", String(Number(url.searchParams.get("page")) + 1));
    return { ...request, url: url.href };
  }

  protected refusalOf(request: ApiRequest, response: ApiResponse) {
    if (response.status < 400) return undefined;
    const message = String(fieldsOf(response.body).message ?? "");
    const lacksScope = response.status === 403 && /scope/.test(message);
    const advice = lacksScope ? `The token from ${this.access.token.source} needs the scopes ${SCOPES}.` : undefined;
    return refusalWith(this.access, request, response, message, advice);
  }
}
