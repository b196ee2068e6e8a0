import type { Gateway } from "../master/gateway.js";
import type { RoutedCall } from "../master/routing/step.js";
import { isChosenInstance, type ServerChoice } from "../master/server-control.js";
import type { RestartImpact } from "./snapshot.js";

const MAX_SHOWN_CALLS = 8;

/** The running calls that this restart would put under the drain deadline. */
export function restartImpact(
  { serving: { tracker }, settings }: Gateway,
  { repo, server, instance }: ServerChoice,
): RestartImpact {
  const isAffected = ({ route: { target } }: RoutedCall) => {
    if (!target) return false;
    if (server === undefined) return repo === undefined || target.slot.repo === repo;
    return target.slot.repo === repo && target.server?.id === server && isChosenInstance(target, instance);
  };
  const affected = [...tracker.routed].filter(isAffected);
  const calls = affected.slice(0, MAX_SHOWN_CALLS).map(({ route, method, context, startedAt }) => ({
    name: route.name ?? method,
    repo: route.target?.slot.repo,
    client: context.agent.clientName,
    runningMs: performance.now() - startedAt,
  }));
  return { calls, callCount: affected.length, drainSeconds: settings.current.timeouts.drain };
}
