import { ErrorCode } from "../../protocol/errors.js";
import { encodeHeaderValue, NAME_FIELDS, paramHeaders } from "../../protocol/header-params.js";
import {
  asText,
  type Fields,
  fieldsOf,
  isText,
  META,
  type Message,
  metaOf,
  type RequestId,
} from "../../protocol/messages.js";
import type { GatewayLink } from "./gateway-link.js";
import type { HttpHeaders } from "./http.js";
import {
  deliver,
  ownRequest,
  postOnce,
  type RelayedRequest,
  type SerializedMessage,
  serialize,
} from "./relayed-request.js";

/** Relays the requests of a client of 2026-07-28, adding the headers that HTTP needs and stdio does not have. */
export class ModernCalls {
  /** Tools by name. Few tools mirror an argument in a header, so they are fetched only after a header mismatch. */
  private tools = new Map<unknown, Fields>();
  private isStreamOpen = false;

  constructor(private readonly link: GatewayLink) {}

  async request(call: RelayedRequest): Promise<SerializedMessage> {
    const { method } = call.message;
    if (method === "subscriptions/listen") return this.listen(call);
    if (method === "tools/call" && !this.isStreamOpen) void this.stayConnected(call);
    const sentHeaders = JSON.stringify(this.headersOf(call));
    const answer = await this.deliver(call);
    if (method !== "tools/call" || answer.message.error?.code !== ErrorCode.headerMismatch) return answer;
    await this.fetchTools(call);
    // If the headers were already right, the error is a hosted server's. The call may have run, so it is not repeated.
    return JSON.stringify(this.headersOf(call)) === sentHeaders ? answer : this.deliver(call);
  }

  /** An open stream shows the gateway that this agent is still there, and its client need not open one. */
  private async stayConnected({ message }: RelayedRequest): Promise<void> {
    const { [META.protocolVersion]: version, [META.clientInfo]: info } = metaOf(message.params);
    const _meta = { [META.protocolVersion]: version, [META.clientInfo]: info, [META.clientCapabilities]: {} };
    const listen = serialize({ id: "relay", method: "subscriptions/listen", params: { notifications: {}, _meta } });
    this.isStreamOpen = true;
    await this.listen(ownRequest(listen)).catch(() => {});
    this.isStreamOpen = false;
  }

  /** Reopens the subscription after each gateway restart, so that the client sees a single, unbroken one. */
  private async listen(call: RelayedRequest): Promise<SerializedMessage> {
    const { cancellation, message } = call;
    let isAcknowledged = false;
    const emit = (serialized: SerializedMessage) => {
      if (serialized.message.method !== "notifications/subscriptions/acknowledged") return call.emit(serialized);
      if (!isAcknowledged) call.emit(serialized);
      else for (const missed of possiblyMissedNotifications(serialized.message, message.id)) call.emit(missed);
      isAcknowledged = true;
    };
    const first = this.deliver({ ...call, emit });
    await first.catch(() => {});
    if (!isAcknowledged) return first;
    await this.link.keepOpen(cancellation, (gateway) =>
      postOnce(this.link, gateway, { ...call, emit }, this.headersOf(call)),
    );
    throw cancellation.reason;
  }

  private async fetchTools({ message, cancellation }: RelayedRequest): Promise<void> {
    const list = serialize({ id: message.id, method: "tools/list", params: { _meta: metaOf(message.params) } });
    const { tools } = (await this.deliver(ownRequest(list, cancellation))).message.result ?? {};
    if (Array.isArray(tools)) this.tools = new Map(tools.map((tool) => [tool.name, tool]));
  }

  private deliver(call: RelayedRequest): Promise<SerializedMessage> {
    const headers = this.headersOf(call);
    return deliver(this.link, call, async () => headers);
  }

  private headersOf({ message: { method, params = {} } }: RelayedRequest): HttpHeaders {
    const name = params[NAME_FIELDS.get(method) ?? "\0"];
    return {
      "mcp-protocol-version": encodeHeaderValue(asText(metaOf(params)[META.protocolVersion])),
      "mcp-method": encodeHeaderValue(method),
      ...(isText(name) && { "mcp-name": encodeHeaderValue(name) }),
      ...(method === "tools/call" && paramHeaders(this.tools.get(name), params.arguments)),
    };
  }
}

/** Lists a notification for everything that the client subscribed to, since any of it may have changed meanwhile. */
function possiblyMissedNotifications(acknowledgement: Message, subscriptionId: RequestId): SerializedMessage[] {
  const { resourceSubscriptions: uris, ...lists } = fieldsOf(acknowledgement.params?.notifications);
  const kinds = Object.keys(lists).flatMap((key) => /^(\w+)ListChanged$/.exec(key)?.[1] ?? []);
  const notification = (name: string, params?: Fields) =>
    serialize({
      method: `notifications/${name}`,
      params: { ...params, _meta: { [META.subscriptionId]: subscriptionId } },
    });
  return [
    ...kinds.map((kind) => notification(`${kind}/list_changed`)),
    ...(Array.isArray(uris) ? uris : []).map((uri) => notification("resources/updated", { uri })),
  ];
}
