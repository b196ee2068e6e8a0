import { endpoint } from "@octokit/endpoint";
import type { Endpoints } from "@octokit/types";
import { z } from "zod";
import { siteOfApiUrl } from "../../../../src/config/github-access.js";
import { Failure } from "../../../../src/util/failure.js";
import { ApiClient, allItems } from "../api/client.js";
import type { ApiRequest, ApiResponse } from "../api/exchange.js";
import { RATE_LIMITS } from "./rate-limits.js";
import { refusalOf } from "./refusals.js";
import { SHAPES } from "./shapes.js";

type Route<Method extends string> = Extract<keyof typeof SHAPES, `${Method} ${string}`>;
type Params<R extends keyof Endpoints> = Endpoints[R]["parameters"];
export type Data<R extends keyof Endpoints> = Endpoints[R]["response"]["data"];

const REST_MEDIA_TYPE = "application/vnd.github+json";
/** Enterprise Server 3.12 gives out `mergeStateStatus` only as a preview. Later versions ignore the preview's name. */
const GRAPHQL_MEDIA_TYPE = "application/vnd.github.merge-info-preview+json";

/** GitHub's REST routes, typed as it publishes them, and its GraphQL. */
export class GitHub extends ApiClient {
  protected override readonly rateLimits = RATE_LIMITS;
  protected refusalOf = (request: ApiRequest, response: ApiResponse) => refusalOf(this.access, request, response);

  async get<R extends Route<"GET">>(route: R, params: Params<R>): Promise<Data<R>> {
    return this.dataOf(route, await this.read(this.rest(route, params)));
  }

  /** The items of every page. */
  list<R extends Route<"GET">, Item>(route: R, params: Params<R>, itemsOf: (data: Data<R>) => Item[]): Promise<Item[]> {
    const first = this.rest(route, { ...params, per_page: 100 });
    return allItems(this.pages(first, (response) => itemsOf(this.dataOf(route, response))));
  }

  /** Where GitHub redirects to. The caller goes there without the token. */
  async location<R extends keyof Endpoints>(route: R, params: Params<R>): Promise<string> {
    const request: ApiRequest = { ...this.rest(route, params), redirect: "manual" };
    const location = (await this.read(request)).headers.get("location");
    if (!location) throw new Failure(`${this.access.site.host} gave no address to download from. Try again.`);
    return new URL(location, request.url).href;
  }

  async change<R extends Route<"POST" | "PATCH">>(route: R, params: Params<R>, onSend?: () => void): Promise<Data<R>> {
    const response = await this.write(this.rest(route, params), onSend);
    return this.dataOf(route, response.size === 0 ? { ...response, body: {} } : response);
  }

  async query<Result>(query: string, variables: object, shape: z.ZodType<Result>): Promise<Result> {
    return this.checked(await this.read(this.graphql(query, variables)), z.object({ data: shape })).data;
  }

  async mutate(mutation: string, variables: object): Promise<void> {
    this.checked(await this.write(this.graphql(mutation, variables)), z.object({ data: z.object({}) }));
  }

  private rest(route: string, params: object): ApiRequest {
    const { site, token } = this.access;
    const { method, url, body } = endpoint(route, { ...params, baseUrl: site.apiUrl });
    return { method, url, token: token.value, body: body ? JSON.stringify(body) : undefined, accept: REST_MEDIA_TYPE };
  }

  private graphql(query: string, variables: object): ApiRequest {
    const { site, token } = this.access;
    const url = siteOfApiUrl(site.apiUrl).graphqlUrl;
    const body = JSON.stringify({ query, variables });
    return { method: "POST", url, token: token.value, body, accept: GRAPHQL_MEDIA_TYPE };
  }

  private dataOf<R extends keyof typeof SHAPES>(route: R, response: ApiResponse): Data<R> {
    this.checked<unknown>(response, SHAPES[route]);
    return response.body as Data<R>;
  }
}
