// Makes calls fit to read. Their text comes from agents and servers, so nothing in it may stay invisible.
import type { CallRecord } from "../history/record.js";
import { displayText, escapeInvisible, withTilde } from "../logging/display-text.js";
import { isFields, parseJson } from "../protocol/messages.js";
import { parseExact, stringifyExact } from "../util/exact-json.js";
import { clip } from "../util/wording.js";
import type { ApprovalStatus, CallView, Position } from "./snapshot.js";

const MAX_SUMMARY_LENGTH = 300;

export function callView({ record, position }: { record: CallRecord; position?: Position }): CallView {
  const { arguments: args, error, result } = record;
  return {
    ...record,
    ...namesOf(record),
    position,
    summary: args === null ? "" : summaryOf(args),
    arguments: args && indented(args),
    error: error && displayText(error, error.length),
    result: result && displayText(result, result.length),
  };
}

export function approvalView(approval: ApprovalStatus): ApprovalStatus {
  return { ...approval, ...namesOf(approval), arguments: indented(approval.arguments) };
}

function namesOf({ tool, client, checkout }: CallRecord | ApprovalStatus) {
  return {
    tool: escapeInvisible(tool),
    client: escapeInvisible(client),
    checkout: checkout && escapeInvisible(withTilde(checkout)),
  };
}

/** JSON that was broken by being cut or redacted stays as it is. */
function indented(json: string): string {
  const value = parseJson(json, parseExact);
  return (value === undefined ? json : stringifyExact(value, undefined, 2)).split("\n").map(escapeInvisible).join("\n");
}

/** The short members come first, so that a file's content never pushes its path out of the row. */
function summaryOf(json: string): string {
  const value = parseJson(json, parseExact);
  const members = isFields(value)
    ? Object.entries(value).map(([name, member]) => withTilde(`${name}: ${stringifyExact(member)}`))
    : [json];
  return escapeInvisible(clip(members.sort((a, b) => a.length - b.length).join(", "), MAX_SUMMARY_LENGTH));
}
