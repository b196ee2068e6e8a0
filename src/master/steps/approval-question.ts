// What a person is shown of a call that waits for them, and what their client's answer means.
import { escapeInvisible } from "../../logging/display-text.js";
import type { Redactor } from "../../logging/redactor.js";
import { rejectedCall } from "../../protocol/errors.js";
import { fieldsOf, type Notification } from "../../protocol/messages.js";
import type { ApprovalStatus } from "../../protocol/status.js";
import { stringifyExact } from "../../util/exact-json.js";
import { shownAgentId } from "../context/request-context.js";
import type { RoutedCall } from "../routing/step.js";

const MAX_ARGUMENTS_LENGTH = 2 ** 20;
/** With full access, Codex declines every form that has a field, and asks nobody. */
const DECLINES_UNASKED = "codex-mcp-client";

export function describeCall({ route, context }: RoutedCall, redactor: Redactor): Omit<ApprovalStatus, "id"> {
  const { name = "", target, args = {} } = route;
  const json = stringifyExact(args);
  if (json.length > MAX_ARGUMENTS_LENGTH)
    throw rejectedCall(
      "request_too_large",
      `${name} needs approval, and arguments over 1 MiB cannot be shown for that.`,
    );
  return {
    tool: name,
    repo: target?.slot.repo ?? null,
    checkout: target?.checkout ?? null,
    client: context.agent.clientName,
    agent: shownAgentId(context.agent.id) ?? null,
    profile: context.access.profile,
    arguments: escapeInvisible(redactor.redactCredentials(json)),
    time: new Date().toISOString(),
  };
}

/**
 * The form has a field without a default, which only a person fills in. A client that is set to ask nothing may accept
 * an empty form by itself, as Codex does: https://github.com/openai/codex/pull/17164
 */
export function approvalQuestion({ tool, checkout, arguments: args }: ApprovalStatus): Notification {
  const properties = { approve: { type: "boolean", title: "Run this call" } };
  return {
    method: "elicitation/create",
    params: {
      message: `Run ${tool}${checkout ? ` in ${checkout}` : ""} with these arguments?\n${args}`,
      requestedSchema: { type: "object", properties, required: ["approve"] },
    },
  };
}

/** Undefined if the dialog was dismissed or never shown. "declined" is a no that may not be a person's. */
export function verdictIn(response: unknown, clientName: string): boolean | "declined" | undefined {
  const { action, content } = fieldsOf(response);
  const { approve } = fieldsOf(content);
  if (action === "decline") return clientName === DECLINES_UNASKED && "declined";
  return action === "accept" && typeof approve === "boolean" ? approve : undefined;
}
