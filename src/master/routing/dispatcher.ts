import type { Logger } from "../../logging/log.js";
import type { Redactor } from "../../logging/redactor.js";
import { ErrorCode, invalidParams, nothingWasRun, RpcFailure } from "../../protocol/errors.js";
import { fieldsOf, type Reply } from "../../protocol/messages.js";
import type { Catalog } from "../catalog/catalog.js";
import type { Kind } from "../catalog/items.js";
import { RootsRequired } from "../context/request-context.js";
import type { Fleet } from "../fleet/fleet.js";
import { type Call, type CallResult, type QuestionState, replyOf } from "./call.js";
import { reportOf } from "./call-report.js";
import type { CallTracker } from "./call-tracker.js";
import type { NamedCalls } from "./named-calls.js";
import type { OpenQuestions } from "./open-questions.js";
import type { Resources } from "./resources.js";
import { replyWithoutSecrets } from "./secret-guard.js";
import type { Viewers } from "./viewers.js";

export interface DispatcherParts {
  fleet: Fleet;
  catalog: Catalog;
  viewers: Viewers;
  namedCalls: NamedCalls;
  resources: Resources;
  questions: OpenQuestions;
  tracker: CallTracker;
  redactor: Redactor;
  log: Logger;
}

/** Hands each method that both eras share to the part that answers it, and reports how each call ended. */
export class Dispatcher {
  constructor(private readonly parts: DispatcherParts) {}

  /** Rejects with an error that the MCP layer turns into an answer. */
  async dispatch(call: Call): Promise<Reply> {
    const { namedCalls, resources } = this.parts;
    switch (call.method) {
      case "tools/call":
        return this.track(call, (admitted) => namedCalls.call("tools", admitted));
      case "prompts/get":
        return this.track(call, (admitted) => namedCalls.call("prompts", admitted));
      case "resources/read":
        return this.track(call, (admitted) => resources.read(admitted));
      case "completion/complete": {
        const completer = fieldsOf(call.params.ref).type === "ref/prompt" ? namedCalls : resources;
        return this.track(call, (admitted) => completer.complete(admitted));
      }
      case "tools/list":
        return this.list("tools", call);
      case "prompts/list":
        return this.list("prompts", call);
      case "resources/list":
        return resources.list("resources", call);
      case "resources/templates/list":
        return resources.list("resourceTemplates", call);
      default:
        throw new RpcFailure(
          ErrorCode.methodNotFound,
          "unknown_method",
          `Method not found: ${call.method.slice(0, 100)}`,
        );
    }
  }

  private async list(kind: Kind, { params, context }: Call): Promise<Reply> {
    const { catalog, viewers } = this.parts;
    // The list has one page, since many clients never ask for a second.
    if (params.cursor) throw invalidParams("That cursor is not from this list, which has only one page.");
    const viewer = await viewers.prepareList(context);
    return { result: { [kind]: catalog.listing(kind, viewer).definitions } };
  }

  private async track(call: Call, run: (call: Call) => Promise<CallResult>): Promise<Reply> {
    const { running } = this.parts.tracker;
    const startedAt = performance.now();
    running.add(call.channel.cancellation);
    const result: CallResult = await this.admit(call)
      .then(run)
      .catch((error: unknown) => ({ route: {}, error }));
    running.delete(call.channel.cancellation);
    // The client will send the call again with its roots, and it is reported then.
    const isAskingForRoots = "error" in result && result.error instanceof RootsRequired;
    if (!isAskingForRoots) this.report(call, result, performance.now() - startedAt);
    const reply = replyOf(result);
    const isBuiltin = call.method === "tools/call" && result.route.server === undefined;
    return replyWithoutSecrets(reply, isBuiltin, this.parts.redactor);
  }

  /** A draining gateway still takes the answer to a question, since the drain waits for that call. */
  private async admit(call: Call): Promise<Call> {
    const { requestState } = call.params;
    if (requestState !== undefined) return asAnswerTo(await this.parts.questions.verify(requestState), call);
    if (this.parts.fleet.isDraining)
      throw nothingWasRun("gateway_stopping", "The gateway is stopping. Try again once it is back.");
    return call;
  }

  /** The log line names its fields one by one, so that an error's text cannot reach the log. */
  private report(call: Call, result: CallResult, elapsedMs: number): void {
    const { fleet, log, tracker } = this.parts;
    const report = reportOf(call, result, elapsedMs, fleet);
    const { method, checkout, client, profile, agent, outcome, error, ms, requested } = report;
    const { name = requested?.name, repo = requested?.repo } = report;
    log.debug(
      { repo, checkout, client, profile, agent, outcome, code: error?.code, ms },
      name ? `${method} ${name}` : method,
    );
    tracker.emit("call", report);
  }
}

function asAnswerTo(question: QuestionState, call: Call): Call {
  if (call.context.directory.source === "header") return { ...call, question };
  const directory = { source: "client", paths: question.directories ?? [] } as const;
  return { ...call, question, context: { ...call.context, directory } };
}
