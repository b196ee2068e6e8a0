import { Client, ProtocolError, SdkHttpError, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { findToken } from "../config/token.js";
import { ErrorCode } from "../protocol/errors.js";
import { CLI_CLIENT_NAME, fieldsOf, parseJson } from "../protocol/messages.js";
import type { Locations } from "../state/locations.js";
import { Failure, messageOf, UsageFailure } from "../util/failure.js";
import { VERSION } from "../util/installation.js";
import { type ExactAnswer, exactFetch } from "./exact-fetch.js";
import { assertRepoAmong, type ConnectionScope } from "./gateway-access.js";
import { askStatus, failureFromResponse, findGateway, requestHeaders, waitUntilAccepted } from "./gateway-api.js";

/** Runs `work` with an MCP client of the gateway. The client sends its working directory, as the stdio relay does. */
export async function withClient<T>(
  locations: Locations,
  { repo, profile }: ConnectionScope,
  work: (client: Client, exact: ExactAnswer) => Promise<T>,
): Promise<T> {
  const gateway = await findGateway(locations);
  // Check the token and the repository first: the SDK would report either as a failed protocol negotiation.
  const { repos } = await askStatus(gateway);
  if (repo !== undefined) assertRepoAmong(repos, repo);
  const token = profile === undefined ? gateway.token : await findToken(locations, profile);
  if (profile !== undefined) await waitUntilAccepted(gateway, token);
  const headers = { ...requestHeaders(token), "repomux-cwd": encodeURIComponent(process.cwd()) };
  const url = new URL(repo === undefined ? "/mcp" : `/mcp/${repo}`, gateway.url);
  const client = new Client({ name: CLI_CLIENT_NAME, version: VERSION }, { versionNegotiation: { mode: "auto" } });
  const exact: ExactAnswer = {};
  try {
    await client.connect(
      new StreamableHTTPClientTransport(url, { requestInit: { headers }, fetch: exactFetch(exact) }),
    );
    return await work(client, exact);
  } catch (error) {
    // The SDK's error message quotes the whole response body, so take the gateway's message out of the body.
    if (error instanceof SdkHttpError)
      throw failureFromResponse(error.status, parseJson(String(fieldsOf(error.data).text)) ?? { error });
    // `fetch` reports every network error as a TypeError that says only "fetch failed".
    if (error instanceof TypeError && error.cause)
      throw new Failure(
        `The connection to the gateway was lost: ${messageOf(error.cause)}. A call that was under way may have run. "repomux status" shows whether the gateway is back.`,
      );
    throw error instanceof ProtocolError && error.code === ErrorCode.invalidParams
      ? new UsageFailure(error.message)
      : new Failure(messageOf(error));
  } finally {
    await client.close();
  }
}
