import { LRUCache } from "lru-cache";
import type { SettingsStore } from "../../config/settings-store.js";
import type { Redactor } from "../../logging/redactor.js";
import { nothingWasRun } from "../../protocol/errors.js";
import { asksForInput, canAnswer, fieldsOf, type Reply, sortKeys } from "../../protocol/messages.js";
import { Cancellation } from "../../util/cancellation.js";
import { awakeClock } from "../../util/clock.js";
import { digest } from "../../util/crypto.js";
import { stringifyExact } from "../../util/exact-json.js";
import { Failure } from "../../util/failure.js";
import { pollUntil } from "../../util/waiting.js";
import { agentKeyOf } from "../context/request-context.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Questions } from "../routing/questions.js";
import type { RoutedCall, Step } from "../routing/step.js";
import { approvalQuestion, describeCall, verdictIn } from "./approval-question.js";
import type { Approval, Approvals } from "./approvals.js";

export interface ApprovalParts {
  settings: SettingsStore;
  fleet: Fleet;
  approvals: Approvals;
  questions: Questions;
  redactor: Redactor;
}

/** Many clients give up on a call after 60 s. */
const WAIT_MS = 45_000;
const MAX_CONTINUABLE_CALLS = 1024;
const QUESTION_KEY = "repomux-approval";

/** Holds a call to a tool under `tools.ask` until a person has said yes. */
export function requireApproval(parts: ApprovalParts): Step {
  // A 2026 client repeats a call to answer its server's question. The one yes covers that round, once.
  const continuable = new LRUCache<string, true>({ max: MAX_CONTINUABLE_CALLS });

  const runOnceApproved: Step = async (call, next) => {
    const key = keyOf(call);
    const isContinued = call.question && continuable.delete(`${key} ${call.params.requestState}`);
    const question = isContinued ? undefined : await obtainYes(call, key, parts);
    if (question) return question;
    const reply = await next(isContinued ? call : fromTheStart(call));
    if (asksForInput(reply)) continuable.set(`${key} ${reply.result.requestState}`, true);
    return reply;
  };
  return (call, next) => (call.route.needsApproval ? runOnceApproved(call, next) : next(call));
}

/** Resolves with nothing after a yes, or with the question that a 2026 client has to answer first. */
async function obtainYes(call: RoutedCall, key: string, parts: ApprovalParts): Promise<Reply | undefined> {
  const { approvals, questions, settings, redactor } = parts;
  const { context, channel, params } = call;
  const routedBy = settings.current;
  const approval = approvals.take(key, agentKeyOf(context), describeCall(call, redactor));
  const { id, tool } = approval.shown;
  const question = approvalQuestion(approval.shown);
  const receive = (response: unknown) => {
    const verdict = verdictIn(response, context.agent.clientName);
    approval.isDeclined = verdict === "declined";
    if (typeof verdict === "boolean" && approval.isApproved === undefined)
      approvals.answer(id, verdict, "in the client");
  };
  const wasAsked = call.question?.subject === digest(key) && call.question.state === id;
  if (wasAsked) receive(fieldsOf(params.inputResponses)[QUESTION_KEY]);
  const mayAsk = !wasAsked && approval.isApproved === undefined && canAnswer(context.capabilities, question);
  const inputRequests = { [QUESTION_KEY]: question };
  if (mayAsk && !channel.session) {
    approvals.leave(approval);
    const requestState = await questions.requestStateFor(call, key, id);
    return { result: { resultType: "input_required", inputRequests, requestState } };
  }

  const waitEnded = new Cancellation();
  if (mayAsk && channel.session)
    void questions
      .ask(call, channel.session, inputRequests, waitEnded)
      .then(({ responses }) => receive(responses[QUESTION_KEY]));
  await waitForAnswer(approval, call, waitEnded, parts);

  if (approval.isApproved === undefined && approval.isDeclined) {
    approvals.leave(approval);
    throw declined(approval);
  }
  // The route was chosen by the config of its time, and an older client that was cut off will send its call again.
  if (
    approval.isApproved === undefined ||
    (approval.isApproved && (settings.current !== routedBy || channel.isCut?.()))
  ) {
    approvals.leave(approval);
    throw stillPending(approval);
  }
  approvals.remove(approval);
  if (approval.isApproved) return undefined;
  throw nothingWasRun("approval_denied", `The user has denied this call to ${tool}. Do not try it in another way.`);
}

async function waitForAnswer(
  approval: Approval,
  { channel: { cancellation } }: RoutedCall,
  waitEnded: Cancellation,
  { approvals, fleet }: ApprovalParts,
): Promise<void> {
  const stopFollowing = cancellation.onCancel((reason) => waitEnded.cancel(reason));
  const isAnswered = () => approval.isApproved !== undefined || !!approval.isDeclined;
  await pollUntil(() => isAnswered() || !!waitEnded.reason || fleet.isDraining, WAIT_MS);
  stopFollowing();
  waitEnded.cancel(new Failure("No longer needed."));
  if (!cancellation.reason && !fleet.isDraining) return;
  approvals.remove(approval);
  throw (
    cancellation.reason ?? nothingWasRun("gateway_stopping", "The gateway stopped while this call waited for approval.")
  );
}

/** The request stays open, or a client that declines by itself could never run the call. */
function declined({ shown: { id, tool } }: Approval): Error {
  return nothingWasRun(
    "approval_denied",
    `This call to ${tool} was declined in the client. Do not try it in another way. If the client did not ask the user, ` +
      `they can still answer ${placeToAnswer(id)}. Repeat it only after their yes, with the same arguments.`,
  );
}

function placeToAnswer(id: string): string {
  return `request ${id} on the repomux dashboard or under "repomux approvals"`;
}

function stillPending({ shown: { id, tool }, isApproved }: Approval): Error {
  const advice = isApproved
    ? "It has been approved. Repeat it now, with the same arguments."
    : `Only the user may approve it: ask them to answer ${placeToAnswer(id)}. Then repeat it, with the same arguments.`;
  return nothingWasRun("approval_pending", `This call to ${tool} needs a person's approval. ${advice}`);
}

/** A server's hash is part of it, so that a yes does not pass to another program under the same name. */
function keyOf({ context, route: { name, target, args } }: RoutedCall): string {
  const place = [target?.slot.repo, target?.checkout, target?.server?.hash];
  return digest(stringifyExact([context.access.profile, agentKeyOf(context), name, place, args], sortKeys), 64);
}

/** The wait does not count towards the call's deadline, and no server sees the round in which it was approved. */
function fromTheStart(call: RoutedCall): RoutedCall {
  const { requestState: _state, inputResponses: _responses, ...params } = call.params;
  return { ...call, params, question: undefined, context: { ...call.context, arrivedAt: awakeClock.now() } };
}
