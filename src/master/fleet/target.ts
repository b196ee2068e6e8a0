import { nothingWasRun, rejectedCall, ServerError } from "../../protocol/errors.js";
import { type InstanceOwner, instanceKey } from "../../protocol/instance-key.js";
import type { ServerSpec } from "../../protocol/server-spec.js";
import type { Control, ControlMethod, ControlRequest, ControlResult } from "../../protocol/worker-request.js";
import { MAX_START_WAIT_MS } from "../../supervision/supervisor.js";
import { Cancellation } from "../../util/cancellation.js";
import { awakeClock } from "../../util/clock.js";
import { merge } from "../../util/merge.js";
import type { Fleet } from "./fleet.js";
import type { IdleTime } from "./worker-lease.js";
import { findServer } from "./worker-plan.js";
import type { WorkerSlot } from "./worker-slot.js";

/** How long a background request may take once its server has started. */
const BACKGROUND_ANSWER_MS = 5000;

/** Where a call runs. */
export interface Target {
  readonly slot: WorkerSlot;
  /** Absent for a shared server. */
  readonly checkout?: string;
  /** Absent for a built-in tool. */
  readonly server?: ServerSpec;
  /** Absent for an instance that agents share. */
  readonly owner?: InstanceOwner;
  /** The profile of the `owner`. */
  readonly profile?: string;
  /** The call itself named no checkout. This one is the configured one, or comes from what the client reports. */
  readonly isInferred?: boolean;
  /** The agent's directory chose it, or a path relative to that. */
  readonly isByDirectory?: boolean;
  /** Set if the client's roots chose it, and so may choose another: the `accessKey` within which they did. */
  readonly followsRootsIn?: string;
}

export interface ServerTarget extends Target {
  readonly server: ServerSpec;
}

export interface OwnedTarget extends ServerTarget {
  readonly owner: InstanceOwner;
}

export function isOwned(target: Target): target is OwnedTarget {
  return target.owner !== undefined;
}

/** The instance of `server` that serves a checkout: the checkout's own, or the shared one. */
export function serverTarget(fleet: Fleet, server: ServerSpec, inCheckout: Target | undefined): ServerTarget {
  if (server.isGlobal || !inCheckout) return { slot: fleet.shared, server };
  return merge(inCheckout, { server });
}

/** A server as the settings now have it. A reload may have removed it or its repository. */
export function currentServer(fleet: Fleet, repo: string | undefined, id: string): ServerTarget | undefined {
  const slot = repo === undefined ? fleet.shared : fleet.repos.get(repo);
  const server = slot && findServer(slot.plan, id);
  return slot && server && { slot, server };
}

/** The target's checkout, unless that is its repository's configured one. */
export function worktreeOf({ slot, checkout }: Target): string | undefined {
  return checkout === slot.plan.checkout?.root ? undefined : checkout;
}

export function keyOfTarget({ slot, server, checkout, owner }: Target): string {
  return instanceKey({ repo: slot.repo, server: server?.id, checkout, owner });
}

export function assertServerEnabled({ name, launch }: ServerSpec): void {
  if (launch.type === "invalid")
    throw nothingWasRun(launch.code ?? "server_disabled", `Server "${name}" is disabled: ${launch.problem}`);
}

/** Sends a request of the gateway's own, which is safe to repeat and counts against no client's limits. */
export async function sendInBackground<Method extends ControlMethod>(
  { slot, server, checkout, owner }: ServerTarget,
  control: Control<Method>,
  cancellation = new Cancellation(),
  idleTime?: IdleTime,
): Promise<ControlResult<Method>> {
  const timeoutMs = (control.startTimeoutMs ?? MAX_START_WAIT_MS) + BACKGROUND_ANSWER_MS;
  const cancelTimer = awakeClock.after(timeoutMs, () =>
    cancellation.cancel(rejectedCall("timeout", `Server "${server.name}" did not answer in time.`)),
  );
  const lease = slot.lease(idleTime);
  try {
    const request: ControlRequest = { ...control, type: "control", server: server.id, checkout, owner };
    const { result, error } = await lease.send(request, { cancellation, notify() {} }, true);
    if (error) throw new ServerError(error);
    return result as ControlResult<Method>;
  } finally {
    lease.release();
    cancelTimer();
  }
}
