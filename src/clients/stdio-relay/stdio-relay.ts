import { ErrorCode, failureReply, nothingWasRun, taggedRpcError, tagOf } from "../../protocol/errors.js";
import { tidyClientBody } from "../../protocol/leniency.js";
import { MAX_NOTIFICATION_BACKLOG, MAX_RUNNING_CALLS, MAX_WAITING_CALLS } from "../../protocol/limits.js";
import { isFields, isText, META, type Message, metaOf, type RequestId } from "../../protocol/messages.js";
import type { BackpressureWriter } from "../../util/backpressure-writer.js";
import { Cancellation } from "../../util/cancellation.js";
import { parseExact, stringifyExact } from "../../util/exact-json.js";
import { messageOf } from "../../util/failure.js";
import type { GatewayLink } from "./gateway-link.js";
import { LegacySession } from "./legacy-session.js";
import { ModernCalls } from "./modern-calls.js";
import { type RequestMessage, type SerializedMessage, serialize } from "./relayed-request.js";

const MAX_OPEN_REQUESTS = MAX_RUNNING_CALLS + MAX_WAITING_CALLS;

interface OpenRequest {
  id: RequestId;
  method: string;
  isModern: boolean;
  cancellation: Cancellation;
}

/** Passes one stdio client's messages to the gateway and back. Each request gets one response, unless cancelled. */
export class StdioRelay {
  private readonly legacy: LegacySession;
  private readonly modern: ModernCalls;
  private readonly openRequests = new Set<OpenRequest>();
  private readonly pendingLines = new Set<Promise<void>>();

  constructor(
    private readonly link: GatewayLink,
    private readonly writer: BackpressureWriter,
  ) {
    this.legacy = new LegacySession(link, (serialized) => this.emit(serialized));
    this.modern = new ModernCalls(link);
  }

  receive(text: string): void {
    if (text.trim() === "") return;
    const work = this.handleLine(text).then((answer) => {
      if (answer) this.write(answer);
      this.pendingLines.delete(work);
    });
    this.pendingLines.add(work);
  }

  refuse(id: RequestId | undefined, message: string): void {
    this.write(errorText(id, ErrorCode.invalidRequest, message));
  }

  /** Call this when the client's input ends. Resolves when every message that it sent has been handled. */
  async finish(): Promise<void> {
    for (const { method, cancellation } of this.openRequests)
      if (method === "subscriptions/listen") cancellation.cancel(new Error("The client has left."));
    await Promise.all(this.pendingLines);
  }

  /** Ends the client's MCP session, if it has one, and tells the gateway to stop this agent's own servers. */
  async close(): Promise<void> {
    for (const { isModern, cancellation } of this.openRequests)
      if (isModern) cancellation.cancel(new Error("The client has left."));
    await this.legacy.end();
    await this.link.sendOnce({ method: "DELETE" });
  }

  private async handleLine(text: string): Promise<string | undefined> {
    let parsed: unknown;
    try {
      parsed = tidyClientBody(parseExact(text));
    } catch {
      return errorText(undefined, ErrorCode.parseError, "This line is not JSON. Send one message per line.");
    }
    if (!Array.isArray(parsed) || parsed.length === 0) return this.handleMessage(parsed, text);
    // A batch (2025-03-26) is split up, so that each of its requests can wait or fail by itself.
    const answers = (await Promise.all(parsed.map((member) => this.handleMessage(member)))).filter(Boolean);
    return answers.length > 0 ? `[${answers.join(",")}]` : undefined;
  }

  private async handleMessage(value: unknown, text?: string): Promise<string | undefined> {
    if (!isMessage(value)) return errorText(idOf(value), ErrorCode.invalidRequest, "This is not a JSON-RPC message.");
    const { id, method } = value;
    if (id !== undefined && method !== undefined) return this.request({ ...value, id, method }, text);
    if (method === "notifications/cancelled" && !this.cancelRequest(value.params?.requestId)) return undefined;
    await this.legacy.sendOneWay({ message: value, text: text ?? stringifyExact(value) });
    return undefined;
  }

  private async request(message: RequestMessage, text?: string): Promise<string | undefined> {
    const { id, method, params } = message;
    const isModern = method !== "initialize" && metaOf(params)[META.protocolVersion] !== undefined;
    const cancellation = new Cancellation();
    const request = { id, method, isModern, cancellation };
    const emit = (serialized: SerializedMessage) => void (cancellation.reason || this.emit(serialized));
    this.openRequests.add(request);
    try {
      if (this.openRequests.size > MAX_OPEN_REQUESTS)
        throw nothingWasRun("overloaded", `This client has ${MAX_OPEN_REQUESTS} requests open, which is the limit.`);
      const call = { message, text: text ?? stringifyExact(message), cancellation, emit };
      const answer = await (isModern ? this.modern : this.legacy).request(call);
      return cancellation.reason ? undefined : answer.text;
    } catch (error) {
      if (cancellation.reason) return undefined;
      const { result, error: rpcError } = failureReply(method, messageOf(error), tagOf(error));
      const resultType = isModern ? "complete" : undefined;
      return serialize({ id, error: rpcError, result: result && { ...result, resultType } }).text;
    } finally {
      this.openRequests.delete(request);
    }
  }

  /**
   * Closes the connection of a request that the client cancelled. Returns whether the gateway also needs the
   * notification: a disconnect cancels a call only in 2026-07-28.
   */
  private cancelRequest(id: unknown): boolean {
    const cancelled = [...this.openRequests].filter((request) => request.id === id);
    for (const { cancellation } of cancelled) cancellation.cancel(new Error("The client cancelled the call."));
    return cancelled.some(({ isModern }) => !isModern);
  }

  private emit({ message, text }: SerializedMessage): void {
    const isDroppable = message.method === "notifications/progress" || message.method === "notifications/message";
    if (!isDroppable || this.writer.backlog < MAX_NOTIFICATION_BACKLOG) this.write(text);
  }

  private write(text: string): void {
    // A message must be one line. A raw line break in JSON is only whitespace, so replacing it changes nothing.
    this.writer.write(`${text.replace(/[\r\n]/g, " ")}\n`);
  }
}

function isMessage(value: unknown): value is Message {
  if (!isFields(value) || value.jsonrpc !== "2.0") return false;
  if (value.method === undefined) return "result" in value || "error" in value;
  return isText(value.method) && (value.id === undefined || idOf(value) !== undefined);
}

function idOf(value: unknown): RequestId | undefined {
  return isFields(value) && (typeof value.id === "string" || typeof value.id === "number") ? value.id : undefined;
}

function errorText(id: RequestId | undefined, code: number, message: string): string {
  const error = taggedRpcError(code, message, { code: "invalid_request", ran: "no" });
  return stringifyExact({ jsonrpc: "2.0", id: id ?? null, error });
}
