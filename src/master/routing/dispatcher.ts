import { ErrorCode, invalidParams, nothingWasRun, RpcFailure } from "../../protocol/errors.js";
import { fieldsOf, type Reply } from "../../protocol/messages.js";
import { merge } from "../../util/merge.js";
import type { Catalog } from "../catalog/catalog.js";
import type { Kind } from "../catalog/items.js";
import type { Fleet } from "../fleet/fleet.js";
import { type Call, type QuestionState, type Route, refusedRoute } from "./call.js";
import type { CallTracker } from "./call-tracker.js";
import { canFailOver, leaveToAnotherReplica } from "./failover.js";
import type { NamedCalls } from "./named-calls.js";
import type { Questions } from "./questions.js";
import type { Resources } from "./resources.js";
import { compose, type Step } from "./step.js";
import type { Viewers } from "./viewers.js";

export interface DispatcherParts {
  fleet: Fleet;
  catalog: Catalog;
  viewers: Viewers;
  namedCalls: NamedCalls;
  resources: Resources;
  questions: Questions;
  tracker: CallTracker;
  steps: Step[];
}

/** Answers the lists, and takes every other request that both eras share through routing and then the steps. */
export class Dispatcher {
  private readonly runSteps;

  constructor(private readonly parts: DispatcherParts) {
    this.runSteps = compose(parts.steps);
  }

  /** Rejects with an error that the MCP layer turns into an answer. */
  async dispatch(call: Call): Promise<Reply> {
    const { namedCalls, resources } = this.parts;
    const { method } = call;
    if (canFailOver(call.headers) && (await this.isForAnotherReplica(call))) throw leaveToAnotherReplica();
    switch (method) {
      case "tools/call":
        return this.run(call, (admitted) => namedCalls.route("tools", admitted));
      case "prompts/get":
        return this.run(call, (admitted) => namedCalls.route("prompts", admitted));
      case "resources/read":
        return this.run(call, (admitted) => resources.routeRead(admitted));
      case "completion/complete": {
        const completer = fieldsOf(call.params.ref).type === "ref/prompt" ? namedCalls : resources;
        return this.run(call, (admitted) => completer.routeCompletion(admitted));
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
        throw new RpcFailure(ErrorCode.methodNotFound, "unknown_method", `Method not found: ${method.slice(0, 100)}`);
    }
  }

  private async isForAnotherReplica({ params: { requestState } }: Call): Promise<boolean> {
    const { fleet, questions } = this.parts;
    if (requestState === undefined) return fleet.isDraining;
    const { id } = await questions.verify(requestState);
    return id !== "" && !questions.awaits(id);
  }

  private async list(kind: Kind, { params, context }: Call): Promise<Reply> {
    const { catalog, viewers } = this.parts;
    // The list has one page, since many clients never ask for a second.
    if (params.cursor) throw invalidParams("That cursor is not from this list, which has only one page.");
    const viewer = await viewers.prepareList(context);
    return { result: { [kind]: catalog.listing(kind, viewer).definitions } };
  }

  private async run(arrived: Call, findRoute: (call: Call) => Promise<Route>): Promise<Reply> {
    const { running } = this.parts.tracker;
    const { cancellation } = arrived.channel;
    const startedAt = performance.now();
    let call = arrived;
    running.add(cancellation);
    try {
      const routing = this.admit(arrived).then((admitted) => {
        call = admitted;
        return findRoute(call);
      });
      const route = await cancellation.race(routing).catch(refusedRoute);
      return await this.runSteps(merge(call, { route, startedAt }));
    } finally {
      running.delete(cancellation);
    }
  }

  /** A draining gateway still takes the answer to a question, since the drain waits for that call. */
  private async admit(call: Call): Promise<Call> {
    const { requestState } = call.params;
    if (requestState !== undefined) return asAnswerTo(await this.parts.questions.verify(requestState), call);
    if (this.parts.fleet.isDraining)
      throw nothingWasRun("gateway_stopping", "The gateway is stopping. Try again once it is back.");
    return call;
  }
}

function asAnswerTo(question: QuestionState, call: Call): Call {
  if (call.context.directory.source === "header") return { ...call, question };
  const directory = { source: "client", paths: question.directories ?? [] } as const;
  return { ...call, question, context: { ...call.context, directory } };
}
