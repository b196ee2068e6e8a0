// A URI passes unchanged, so that links in results work. Where that does not say which server is meant, a prefix does.
import { invalidParams, type RpcFailure } from "../../protocol/errors.js";
import type { ServerTarget } from "../fleet/target.js";

export function serverPrefix(serverName: string): string {
  return `repomux://${encodeURIComponent(serverName)}/`;
}

/** The prefix is empty if the URI has none. */
export function splitUri(given: string): { prefix: string; uri: string } {
  const [prefix = ""] = /^repomux:\/\/[^/]+\//.exec(given) ?? [];
  return { prefix, uri: given.slice(prefix.length) };
}

export function resourceNotFound(uri: string, why = ""): RpcFailure {
  return invalidParams(`Resource not found: ${uri.slice(0, 300)}${why && `. ${why}`}`, "unknown_resource", { uri });
}

export function unlistedResource(uri: string, sources: ServerTarget[]): RpcFailure {
  const why = `No server lists it. To ask one for it, read ${choicesOf(uri, sources)}`;
  return resourceNotFound(uri, sources.length > 0 ? why : "");
}

export function ambiguousResource(uri: string, owners: ServerTarget[]): RpcFailure {
  const names = owners.map(({ server, checkout }) => `"${server.name}"${checkout ? ` in ${checkout}` : ""}`);
  const isOneServer = new Set(owners.map(({ server }) => server.name)).size === 1;
  const fix = isOneServer ? "Repeat the call that gave the link, and then read it" : `Read ${choicesOf(uri, owners)}`;
  const message = `${uri.slice(0, 300)} could be that of ${names.join(" or ")}, so it was not read. ${fix}`;
  return invalidParams(message, "unknown_resource", { uri });
}

function choicesOf(uri: string, sources: ServerTarget[]): string {
  return [...new Set(sources.map(({ server }) => serverPrefix(server.name) + uri.slice(0, 300)))].join(" or ");
}
