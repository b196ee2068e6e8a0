import { nothingWasRun, outcomeUnknown } from "../../src/protocol/errors.js";
import { instanceKey } from "../../src/protocol/instance-key.js";
import { fieldsOf, META, metaOf, type Reply } from "../../src/protocol/messages.js";
import type { ServerSpec } from "../../src/protocol/server-spec.js";
import { InternalMethod, type WorkerRequest, type WorkerSettings } from "../../src/protocol/worker-link.js";
import type { Cancellation } from "../../src/util/cancellation.js";
import { isWithin } from "../../src/util/paths.js";
import type { Exchange } from "../runtime/calls.js";
import { tellMaster } from "../runtime/master-link.js";
import { withCheckoutNote } from "./checkout-note.js";
import { awaitEnd, HostedCall, isParkedState, takeParkedCall } from "./hosted-call.js";
import { Instance } from "./instance.js";
import { listResources } from "./list-resources.js";
import { forgetToken } from "./login/access-tokens.js";
import { forwardOnOwnState, hasLostState, lossOf } from "./own-state.js";

const FOR_EXISTING_INSTANCES: string[] = [
  InternalMethod.discover,
  InternalMethod.refreshOffer,
  InternalMethod.retireInstance,
];

/** All the hosted servers of one worker: an instance for each server, checkout and owner, made on first use. */
export class HostedServers {
  private readonly instances = new Map<string, Instance>();
  /** Instances that have been removed, and are finishing their calls. */
  private readonly leaving = new Set<Instance>();
  private isDraining = false;
  private isStopped = false;
  private reportIsDue = false;

  constructor(private settings: WorkerSettings) {}

  configure(settings: WorkerSettings): void {
    this.settings = settings;
    for (const [key, instance] of this.instances) {
      const spec = this.specOf(instance.id);
      if (spec && spec.launch.type !== "invalid" && spec.scope === instance.spec.scope) instance.update(spec);
      else void this.remove(key, instance, "was stopped, since its entry was removed, disabled or given another scope");
    }
    this.report();
  }

  async answer(server: string, request: WorkerRequest, exchange: Exchange): Promise<Reply> {
    const { method, params } = request;
    if (method === InternalMethod.awaitEnd) return awaitEnd(params.requestState, exchange.cancellation);
    if (isParkedState(params.requestState)) {
      const call = takeParkedCall(params.requestState);
      if (!call)
        throw outcomeUnknown(
          "question_unanswered",
          "The call that asked this question is over: it timed out, or its server was restarted.",
        );
      return withCheckoutNote(request, await call.resume(request, exchange));
    }
    if (method === InternalMethod.stopInstance) {
      await this.stopInstance(request, String(params.cause));
      return { result: {} };
    }
    // The master counts agents' instances, so only what it has admitted may make one.
    if (request.owner && FOR_EXISTING_INSTANCES.includes(method) && !this.instances.has(instanceKey(request)))
      return { result: {} };
    const instance = this.instanceFor(server, request);
    const { cancellation } = exchange;
    if (method === InternalMethod.discover) {
      if (params.replaceIfFailing) await replaceIfFailing(instance).finally(() => this.reportSoon());
      return instance.discover(request, cancellation);
    }
    if (method === InternalMethod.retireInstance) {
      instance.supervisor.backoff.reset();
      instance.supervisor.retire("was restarted on request");
      return { result: {} };
    }
    if (method === InternalMethod.refreshOffer) return instance.refreshOffer(request, cancellation);
    if (method === InternalMethod.subscribe) return subscribe(instance, request, cancellation);
    if (method === InternalMethod.listResources) {
      return instance.use(request, cancellation, (connection) => listResources(connection, cancellation));
    }
    const { spec, supervisor } = instance;
    if (!spec.hasRoots || request.hidesRoots) hideClientRoots(request);
    // The agent hears of its loss first, also if the program no longer starts.
    const serving = supervisor.state === "ready" ? supervisor.current : undefined;
    if (spec.launch.type === "stdio" && hasLostState(request, serving)) throw await lossOf(request, spec);
    const work = (call: HostedCall) =>
      instance.use(request, call.cancellation, (connection) =>
        forwardOnOwnState(spec, connection, request, call, exchange),
      );
    return withCheckoutNote(request, await new HostedCall(request).run(request, exchange, work));
  }

  dropUnusedInstances(): void {
    for (const [key, instance] of this.instances) {
      if (!instance.checkFolder()) void this.remove(key, instance, "was stopped, since its checkout was removed");
      // Agents come and go without end, so the stopped instance of one is not kept.
      else if (
        instance.supervisor.state === "idle" &&
        (instance.owner || (instance.isProbe && !instance.supervisor.backoff.error))
      )
        void this.remove(key, instance, "was stopped");
    }
  }

  followLogin(login: string): void {
    forgetToken(login);
    for (const instance of this.instances.values()) instance.followLogin(login);
  }

  abandon(requestState: string): void {
    takeParkedCall(requestState)?.abandon();
  }

  /** The worker is going away, so subscriptions are no longer a reason to start anything. */
  stopKeepingAlive(): void {
    this.isDraining = true;
  }

  /** Stops every server now, whatever it is doing. */
  async stop(cause: string): Promise<void> {
    this.isDraining = true;
    this.isStopped = true;
    const supervisors = [...this.instances.values(), ...this.leaving].map(({ supervisor }) => supervisor);
    const exits = supervisors.map((supervisor) => supervisor.drain(cause));
    for (const supervisor of supervisors) for (const child of supervisor.children) child.stop(cause);
    await Promise.all(exits);
  }

  private async stopInstance(request: WorkerRequest, cause: string): Promise<void> {
    const key = instanceKey(request);
    const instance = this.instances.get(key);
    if (instance) await this.remove(key, instance, cause);
  }

  /** Resolves once the instance has finished its calls and exited. */
  private async remove(key: string, instance: Instance, cause: string): Promise<void> {
    this.instances.delete(key);
    this.leaving.add(instance);
    await instance.supervisor.drain(cause);
    this.leaving.delete(instance);
    this.reportSoon();
  }

  private specOf(id: string): ServerSpec | undefined {
    return this.settings.servers.find((spec) => spec.id === id);
  }

  private instanceFor(id: string, request: WorkerRequest): Instance {
    const key = instanceKey(request);
    let instance = this.instances.get(key);
    if (instance) return instance;
    const spec = this.specOf(id);
    if (!spec || this.isStopped)
      throw nothingWasRun("server_stopping", `Server "${id}" has just been stopped or removed from the config.`);
    if (spec.launch.type === "invalid")
      throw nothingWasRun(spec.launch.code ?? "server_disabled", `Server "${id}" is disabled: ${spec.launch.problem}`);
    const exposed = spec.privatePaths.find((path) => request.checkout && isWithin(path, request.checkout));
    if (exposed)
      throw nothingWasRun(
        "server_disabled",
        `Server "${id}" would run in ${request.checkout}, which holds the gateway's own ${exposed}, and could serve it. ` +
          `Move that out of the repository, or set "cwd": "." in the server's entry if the server is safe there.`,
      );
    instance = new Instance(spec, request.checkout, request.owner, {
      timeouts: () => this.settings.timeouts,
      isDraining: () => this.isDraining,
      onChange: () => this.reportSoon(),
    });
    this.instances.set(key, instance);
    return instance;
  }

  private reportSoon(): void {
    if (this.reportIsDue) return;
    this.reportIsDue = true;
    queueMicrotask(() => this.report());
  }

  private report(): void {
    this.reportIsDue = false;
    tellMaster({ type: "servers", servers: [...this.instances.values()].map((instance) => instance.status()) });
  }
}

/** A remote server that is away stays in service with an error, and only a new connection shows whether it is back. */
async function replaceIfFailing({ supervisor }: Instance): Promise<void> {
  const { state, current, backoff } = supervisor;
  if (state !== "ready" || !backoff.error) return;
  if (!current?.isUsed) return supervisor.replace("was replaced, since it had failed");
  // An agent's session may have outlasted the fault.
  await current.session?.ping();
  backoff.error = null;
}

async function subscribe(instance: Instance, request: WorkerRequest, cancellation: Cancellation): Promise<Reply> {
  instance.subscribedUris = request.params.uris as string[];
  if (instance.subscribedUris.length === 0 && instance.supervisor.state !== "ready") return { result: {} };
  return instance.use(request, cancellation, async ({ session }) => {
    await session?.subscriptions.update(instance.subscribedUris);
    return { result: {} };
  });
}

/** With `"roots": false`, a server must not get the client's roots in place of the checkout's either. */
function hideClientRoots({ params }: WorkerRequest): void {
  delete fieldsOf(metaOf(params)[META.clientCapabilities]).roots;
}
