// What the handlers of the two eras have in common.

import type { IncomingHttpHeaders } from "node:http";
import { APPS_EXTENSION } from "../../protocol/apps.js";
import { fieldsOf, isText } from "../../protocol/messages.js";
import { VERSION } from "../../util/installation.js";
import type { Catalog } from "../catalog/catalog.js";
import { agentKeyOf, type RequestContext } from "../context/request-context.js";
import type { AgentPresence } from "../fleet/agent-presence.js";
import type { Dispatcher } from "../routing/dispatcher.js";
import type { Questions } from "../routing/questions.js";
import type { Subscriptions } from "../routing/subscriptions.js";
import type { Viewers } from "../routing/viewers.js";
import type { ErrorReplies } from "./error-replies.js";
import type { ListChanges, ListKind } from "./list-changes.js";
import type { Responder } from "./responder.js";
import type { SessionPreferences } from "./session-preferences.js";

export interface McpServices {
  catalog: Catalog;
  viewers: Viewers;
  dispatcher: Dispatcher;
  questions: Questions;
  subscriptions: Subscriptions;
  listChanges: ListChanges;
  errors: ErrorReplies;
  presence: AgentPresence;
  preferences: SessionPreferences;
}

/** What a client says of itself: in each request in 2026, and at `initialize` before that. */
export interface ClientClaims extends Pick<RequestContext, "era" | "capabilities" | "directory"> {
  clientName: string;
  /** Unique to one session of an older client. */
  sessionNonce?: string;
}

/** One HTTP request to an MCP route. */
export interface Inbound {
  context: RequestContext;
  headers: IncomingHttpHeaders;
  responder: Responder;
}

export const SERVER_INFO = { name: "repomux", version: VERSION };

/** Every capability is always declared: a reload may add a server, and a client ignores changes to what was not declared. */
export const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
  extensions: { [APPS_EXTENSION]: {} },
};

/** For a stream that lasts until its client leaves or the gateway stops. It shows that its agent is there. */
export function watchLists(
  { listChanges, presence }: McpServices,
  { responder, context }: Inbound,
  onListChange: (kind: ListKind) => void,
): void {
  // The client must not send a call on this connection afterwards, since the gateway is then about to close it.
  responder.setHeader("connection", "close");
  const stopWatching = listChanges.watch({ context, onListChange });
  const streamClosed = presence.streamOpened(agentKeyOf(context));
  responder.onClose(() => {
    stopWatching();
    streamClosed();
  });
}

export function clientNameOf(clientInfo: unknown): string {
  const { name } = fieldsOf(clientInfo);
  return isText(name) && name ? name.slice(0, 40).replace(/[^ -~]|["\\]/g, "?") : "unknown";
}
