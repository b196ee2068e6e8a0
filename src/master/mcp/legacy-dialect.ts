// Between the revisions that have `initialize` and the stateless dialect that the gateway speaks inside.

import { ErrorCode } from "../../protocol/errors.js";
import { type Fields, fieldsOf, isFields, META, MODERN_VERSION, metaOf, type Reply } from "../../protocol/messages.js";
import { merge } from "../../util/merge.js";
import { forLegacyClient } from "../catalog/schemas/repair.js";
import type { Session } from "./session.js";

/** Adds to a request what its session stands for. */
export function statelessParams(params: Fields, { claims, logLevel }: Session): Fields {
  // We declare no tasks, so the specification says to run the request as if it asked for none.
  const { task: _task, ...own } = params;
  own._meta = merge(metaOf(params), {
    [META.protocolVersion]: MODERN_VERSION,
    [META.clientInfo]: { name: claims.clientName, version: "" },
    [META.clientCapabilities]: claims.capabilities,
    [META.logLevel]: logLevel,
  });
  return own;
}

export function legacyReply(method: string, reply: Reply): Reply {
  if (reply.error) {
    const { code, data } = reply.error;
    const isMissingResource =
      code === ErrorCode.invalidParams && method.startsWith("resources/") && "uri" in fieldsOf(data);
    return isMissingResource ? { error: { ...reply.error, code: ErrorCode.legacyResourceNotFound } } : reply;
  }
  const { resultType: _type, ...result } = reply.result;
  if (isFields(result._meta)) {
    const { [META.serverInfo]: _info, ...meta } = result._meta;
    result._meta = Object.keys(meta).length > 0 ? meta : undefined;
  }
  // Only 2026-07-28 allows structured content that is no object.
  const { structuredContent, tools } = result;
  if (structuredContent !== undefined && !isFields(structuredContent))
    result.structuredContent = { result: structuredContent };
  if (method === "tools/list" && Array.isArray(tools)) result.tools = tools.map(forLegacyClient);
  return { result, bulk: reply.bulk };
}
