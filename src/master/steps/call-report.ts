import { ServerError, tagIn, tagOf } from "../../protocol/errors.js";
import { asksForInput, asText, fieldsOf, isText, type Reply } from "../../protocol/messages.js";
import { messageOf } from "../../util/failure.js";
import { shownAgentId } from "../context/request-context.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Call } from "../routing/call.js";
import type { RoutedCall, Step } from "../routing/step.js";

export type Ending = { reply: Reply } | { error: unknown };

/** How much of an error is looked at. It is far more than is shown, so that a secret can be redacted whole. */
const MAX_ERROR_LENGTH = 16_384;
/** The first text among the members that a worker has serialised, up to where they are cut. */
const FIRST_TEXT = /^.{0,4096}?"text":"((?:[^"\\]|\\[^u]|\\u[0-9a-f]{4})*)/s;
const MAX_NAME_LENGTH = 128;

/** A call that has ended. It never holds the call's arguments, or a result other than an error's text. */
export interface CallReport {
  method: string;
  /** The listed name of a tool or prompt that exists. */
  name?: string;
  /** Absent for a shared server. */
  repo?: string;
  checkout?: string;
  /** The id of the hosted server. Absent for a built-in tool. */
  server?: string;
  client: string;
  profile: string;
  /** The start of the agent's id, as `status` shows it. */
  agent?: string;
  outcome: "ok" | "error" | "cancelled" | "question";
  ms: number;
  /** `text` is not redacted yet and may quote the arguments, so it must never be logged. */
  error?: { code: string; text: string };
  /** What a call asked for, if it failed before it was routed. `name` is the client's own text. */
  requested?: { name?: string; repo?: string };
}

type ReportedCall = RoutedCall & { report?: CallReport };

/** A step that tells each listener how a call has ended. */
export function reportTo(fleet: Fleet, ...listeners: ((report: CallReport) => void)[]): Step {
  return async (call, next) => {
    const ending = await endingOf(next(call));
    const report = reportOf(call, ending, fleet);
    for (const listener of listeners) listener(report);
    return replyOf(ending);
  };
}

export function endingOf(running: Promise<Reply>): Promise<Ending> {
  return running.then(
    (reply) => ({ reply }),
    (error: unknown) => ({ error }),
  );
}

/** Throws the error of a call that failed. */
export function replyOf(ending: Ending): Reply {
  if ("error" in ending) throw ending.error;
  return ending.reply;
}

/** A call has one report, so that the history, the log and the metrics agree. */
export function reportOf(call: ReportedCall, result: Ending, fleet: Fleet): CallReport {
  call.report ??= describeEnd(call, result, fleet);
  return call.report;
}

function describeEnd(call: RoutedCall, result: Ending, fleet: Fleet): CallReport {
  const { agent, access } = call.context;
  const { target } = call.route;
  const report: CallReport = {
    method: call.method,
    name: call.route.name,
    repo: target?.slot.repo,
    checkout: target?.checkout,
    server: target?.server?.id,
    client: agent.clientName,
    profile: access.profile,
    agent: shownAgentId(agent.id),
    outcome: outcomeOf(result),
    ms: Math.round((performance.now() - call.startedAt) * 10) / 10,
  };
  if (report.outcome !== "error") return report;
  const { code, text } = "error" in result ? thrownError(result.error) : errorIn(result.reply);
  const { name } = call.params;
  const requested = target
    ? undefined
    : { name: isText(name) ? name.slice(0, MAX_NAME_LENGTH) : undefined, repo: intendedRepo(call, fleet) };
  return { ...report, error: { code, text: text.slice(0, MAX_ERROR_LENGTH) }, requested };
}

function outcomeOf(result: Ending): CallReport["outcome"] {
  if ("error" in result) return tagOf(result.error).code === "cancelled" ? "cancelled" : "error";
  const { reply } = result;
  if (asksForInput(reply)) return "question";
  return reply.result && !reply.result.isError ? "ok" : "error";
}

function thrownError(error: unknown): { code: string; text: string } {
  if (error instanceof ServerError) return errorIn({ error: error.error });
  return { code: tagOf(error).code, text: messageOf(error) };
}

/** A hosted server's own errors have no tag, so they get one of two codes by their form. */
function errorIn(reply: Reply): { code: string; text: string } {
  const code = tagIn(reply)?.code;
  if (reply.error) return { code: code ?? "server_error", text: asText(reply.error.message) };
  return { code: code ?? "tool_error", text: firstTextOf(reply) };
}

export function firstTextOf(reply: Reply): string {
  if (reply.result && reply.bulk) return firstTextInBulk(reply.bulk);
  const content = reply.result?.content;
  const texts = Array.isArray(content) ? content.map((block) => fieldsOf(block).text) : [];
  return texts.find((text) => isText(text)) ?? "";
}

/** The bulk may be huge and is never parsed, so only its start is searched. */
function firstTextInBulk(bulk: Buffer[]): string {
  const length = bulk.reduce((sum, chunk) => sum + chunk.length, 0);
  const start = Buffer.concat(bulk, Math.min(length, MAX_ERROR_LENGTH)).toString();
  return JSON.parse(`"${FIRST_TEXT.exec(start)?.[1] ?? ""}"`);
}

/** The configured repository that the arguments, the URL or the agent's directory point to. No disk is read. */
export function intendedRepo({ params, context: { access, directory } }: Call, { repos }: Fleet): string | undefined {
  const args = fieldsOf(params.arguments);
  const pinned = access.endpoint.kind === "pinned" ? access.endpoint.repo : undefined;
  const agentPath = directory.source === "roots" ? undefined : directory.paths[0];
  const nameOrPath = args.gateway_repo ?? args.repo ?? pinned ?? agentPath;
  if (typeof nameOrPath !== "string") return undefined;
  if (repos.has(nameOrPath)) return nameOrPath;
  const roots = [...repos].flatMap(([name, { plan }]) => (plan.checkout ? { name, root: plan.checkout.root } : []));
  const containing = roots.filter(({ root }) => `${nameOrPath}/`.startsWith(`${root}/`));
  return containing.sort((a, b) => b.root.length - a.root.length)[0]?.name;
}
