import type { ApiRequest, ApiResponse } from "../api/exchange.js";
import type { RateLimits } from "../api/rate-limits.js";
import { errorsIn, isGraphql, messageIn } from "./refusals.js";

export const RATE_LIMITS: RateLimits = {
  quotasOf: (request) => [quotaOf(request), "secondary"],
  reachedBy(request, response) {
    if (!isRateLimited(request, response)) return undefined;
    const { headers } = response;
    if (headers.get("x-ratelimit-remaining") !== "0") return { quota: "secondary" };
    const reset = headers.get("x-ratelimit-reset");
    // The reset time is on GitHub's clock, which this machine's may not match.
    const now = Date.parse(headers.get("date") ?? "") || Date.now();
    return { quota: quotaOf(request), resetsInMs: reset ? Number(reset) * 1000 - now : undefined };
  },
};

function isRateLimited(request: ApiRequest, response: ApiResponse): boolean {
  const { status, headers } = response;
  const isSpent = headers.has("retry-after") || headers.get("x-ratelimit-remaining") === "0";
  if (status === 403) return isSpent || /rate limit/i.test(messageIn(response));
  if (status !== 200 || !isGraphql(request)) return status === 429;
  return errorsIn(response).some(({ type, message }) => type?.startsWith("RATE_LIMIT") || /rate limit/i.test(message));
}

function quotaOf(request: ApiRequest): string {
  return isGraphql(request) ? "GraphQL" : "REST";
}
