import type { SettingsStore } from "../config/settings-store.js";
import { HistoryWriter } from "../history/writer.js";
import type { Logger } from "../logging/log.js";
import type { Redactor } from "../logging/redactor.js";
import type { Catalog } from "./catalog/catalog.js";
import type { AccessPolicy } from "./context/access.js";
import { AgentInstances } from "./fleet/agent-instances.js";
import { AgentPresence } from "./fleet/agent-presence.js";
import { AgentStates } from "./fleet/agent-states.js";
import type { Fleet } from "./fleet/fleet.js";
import type { DescriptorGuard } from "./http/descriptors.js";
import { ErrorReplies } from "./mcp/error-replies.js";
import { LegacyHandler } from "./mcp/legacy-handler.js";
import { ListChanges } from "./mcp/list-changes.js";
import { ModernHandler } from "./mcp/modern-handler.js";
import { SessionPreferences } from "./mcp/session-preferences.js";
import { CallTracker } from "./routing/call-tracker.js";
import { CheckoutRouter } from "./routing/checkout-router.js";
import { Dispatcher } from "./routing/dispatcher.js";
import { Forwarder } from "./routing/forwarder.js";
import { KnownWorktrees } from "./routing/known-worktrees.js";
import { LastCallers } from "./routing/last-callers.js";
import { NamedCalls } from "./routing/named-calls.js";
import { Origins } from "./routing/origins.js";
import { Questions } from "./routing/questions.js";
import { ResourceIndexes } from "./routing/resource-indexes.js";
import { Resources } from "./routing/resources.js";
import { ServerRouter } from "./routing/server-router.js";
import { Subscriptions } from "./routing/subscriptions.js";
import { Viewers } from "./routing/viewers.js";
import { Activity } from "./steps/activity.js";
import { Approvals } from "./steps/approvals.js";
import { CallMetrics } from "./steps/call-metrics.js";
import { callSteps } from "./steps/call-steps.js";

export interface ServingParts {
  settings: SettingsStore;
  policy: AccessPolicy;
  fleet: Fleet;
  catalog: Catalog;
  descriptors: DescriptorGuard;
  redactor: Redactor;
  log: Logger;
  stateDir: string;
  signingKey: string;
}

export type Serving = ReturnType<typeof assembleServing>;

/** Assembles all that an MCP request meets between the HTTP layer and a worker: its era's handler, routing and the steps. */
export function assembleServing(parts: ServingParts) {
  const { settings, policy, fleet, catalog, redactor, log, stateDir, signingKey } = parts;
  const presence = new AgentPresence();
  const states = new AgentStates(stateDir, presence, log);
  const agentInstances = new AgentInstances(fleet, presence, states);
  const tracker = new CallTracker();
  const questions = new Questions(signingKey, tracker);

  const router = new CheckoutRouter(fleet, policy, new KnownWorktrees(stateDir, log));
  const servers = new ServerRouter(fleet, router, catalog.offers, states);
  const viewers = new Viewers(settings, catalog, router);
  const origins = new Origins(stateDir, log);
  const forwarder = new Forwarder(settings, fleet, catalog.offers, questions, agentInstances, states, origins);
  const lastCallers = new LastCallers();
  const routing = { catalog, router, servers, viewers, forwarder };
  const namedCalls = new NamedCalls({ ...routing, settings, fleet, redactor, lastCallers });
  const indexes = new ResourceIndexes(fleet, catalog, agentInstances);
  const resources = new Resources({ ...routing, indexes });

  const ofSteps = {
    tracker,
    questions,
    lastCallers,
    metrics: new CallMetrics(),
    activity: new Activity(),
    history: new HistoryWriter(stateDir, () => settings.current.history.days),
    approvals: new Approvals(log),
  };
  const steps = callSteps({ ...parts, ...ofSteps, onFailure: () => parts.descriptors.checkShortage() });
  const dispatcher = new Dispatcher({ fleet, catalog, viewers, namedCalls, resources, questions, tracker, steps });

  const subscriptions = new Subscriptions(fleet, catalog, resources, agentInstances);
  const errors = new ErrorReplies(redactor, log);
  const listChanges = new ListChanges(fleet, catalog, viewers, indexes);
  const preferences = new SessionPreferences(stateDir, log);
  const services = {
    catalog,
    viewers,
    dispatcher,
    questions,
    subscriptions,
    listChanges,
    errors,
    presence,
    preferences,
  };
  const modern = new ModernHandler(services);
  const legacy = new LegacyHandler(services, signingKey);
  return { ...ofSteps, presence, agentInstances, router, subscriptions, errors, modern, legacy };
}
