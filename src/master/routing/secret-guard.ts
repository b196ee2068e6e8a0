// Only the master knows every secret, so it keeps them out of what the built-in tools post and what agents are told.
import type { Redactor } from "../../logging/redactor.js";
import { type Fields, isFields, type Reply, type RpcError } from "../../protocol/messages.js";
import { parseExact, stringifyExact } from "../../util/exact-json.js";
import type { Step } from "./step.js";

/** A shorter password may also be a word of the source code, which must be shown as it is. */
const MIN_LENGTH_IN_SOURCE = 12;

/** The name of an argument that holds a secret. A tool that would publish it refuses the call. */
export function argumentWithSecret(args: Fields, redactor: Redactor): string | undefined {
  const holdsSecret = (text: unknown) => typeof text === "string" && redactor.redactCredentials(text) !== text;
  return Object.keys(args).find((name) => [args[name]].flat().some(holdsSecret));
}

export function errorWithoutSecrets(error: RpcError, redactor: Redactor): RpcError {
  const redact = (text: string) => redactor.redactCredentials(text);
  return { ...error, message: redact(error.message), ...("data" in error && { data: mapStrings(error.data, redact) }) };
}

/** Covers errors, and all that a built-in tool says. A hosted server's successful result passes as it is. */
export function hideSecrets(redactor: Redactor): Step {
  return async (call, next) => {
    const isBuiltin = call.method === "tools/call" && call.route.target?.server === undefined;
    return replyWithoutSecrets(await next(call), isBuiltin, redactor);
  };
}

function replyWithoutSecrets(reply: Reply, isBuiltin: boolean, redactor: Redactor): Reply {
  if (reply.error) return { error: errorWithoutSecrets(reply.error, redactor) };
  const { isError } = reply.result;
  if (!isError && !isBuiltin) return reply;
  const redact = (text: string) => redactor.redactCredentials(text, isError ? 0 : MIN_LENGTH_IN_SOURCE);
  const result = mapFieldStrings(reply.result, redact);
  if (!reply.bulk) return { ...reply, result };
  const members = mapFieldStrings(parseExact(`{${Buffer.concat(reply.bulk)}}`) as Fields, redact);
  return { ...reply, result, bulk: [Buffer.from(stringifyExact(members).slice(1, -1))] };
}

export function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  return isFields(value) ? mapFieldStrings(value, change) : value;
}

function mapFieldStrings(fields: Fields, change: (text: string) => string): Fields {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, mapStrings(value, change)]));
}
