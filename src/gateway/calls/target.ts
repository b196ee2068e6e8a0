import type { Reply } from "../../protocol/messages.js";
import type { ServerSpec, WorkerRequest } from "../../protocol/worker-link.js";
import type { Fleet } from "../../supervisor/fleet.js";
import type { WorkerSlot } from "../../supervisor/worker-slot.js";
import type { Cancellation } from "../../system/cancellation.js";

/** Where a call runs. */
export interface Target {
  slot: WorkerSlot;
  /** Absent for a shared server. */
  checkout?: string;
  /** Absent for a built-in tool. */
  server?: ServerSpec;
  /** The caller named no checkout, so this is the configured one. */
  isFallback?: boolean;
}

export interface ServerTarget extends Target {
  server: ServerSpec;
}

/** The instance of `server` that serves a checkout: the checkout's own, or the shared one. */
export function serverTarget(fleet: Fleet, server: ServerSpec, place: Target | undefined): ServerTarget {
  if (server.scope === "shared" || !place) return { slot: fleet.shared, server };
  return { slot: place.slot, checkout: place.checkout, isFallback: place.isFallback, server };
}

export function instanceKey({
  slot,
  server,
  checkout,
}: Pick<Target, "slot" | "checkout"> & { server?: { id: string } }): string {
  return JSON.stringify([slot.repo, server?.id, checkout]);
}

/** A request of the gateway's own, which is safe to repeat and which no client's limits cover. */
export function sendInBackground(
  { slot, server, checkout }: ServerTarget,
  request: WorkerRequest,
  cancellation: Cancellation,
): Promise<Reply> {
  return slot.send({ ...request, server: server.id, checkout }, { cancellation, notify() {}, isRepeatable: true });
}
