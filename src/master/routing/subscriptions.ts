import { invalidParams, RpcFailure, ServerError } from "../../protocol/errors.js";
import { instanceKey } from "../../protocol/instance-key.js";
import { asText, isText, type Notification } from "../../protocol/messages.js";
import { isUnderUri, NotificationCoalescer } from "../../protocol/notification-coalescer.js";
import type { Catalog } from "../catalog/catalog.js";
import { type Access, accessKey } from "../context/access.js";
import type { RequestContext } from "../context/request-context.js";
import type { AgentInstances } from "../fleet/agent-instances.js";
import type { Fleet } from "../fleet/fleet.js";
import { currentServer, keyOfTarget, type ServerTarget, sendInBackground } from "../fleet/target.js";
import type { WorkerSlot } from "../fleet/worker-slot.js";
import { splitUri } from "./resource-uris.js";
import type { Resources } from "./resources.js";

export interface Subscriber {
  notify(notification: Notification): void;
}

/** The subscriptions to one instance of a server. */
interface Source {
  target: ServerTarget;
  /** Each subscriber with its access, which is checked again for each update, since a profile can be edited. */
  subscribersByUri: Map<string, Map<Subscriber, Access>>;
  /** Syncs go out one at a time, so that the last one sent is the one that stands. */
  lastSync: Promise<unknown>;
  updates: NotificationCoalescer;
  /** Set while the worker is kept running for its subscribers. */
  letWorkerGo?: () => void;
}

const MAX_URIS_PER_SERVER = 10_000;
const MAX_URIS_PER_SUBSCRIBER = 1000;
const MAX_URI_LENGTH = 4096;

/** Who wants to hear of which resource. A server is subscribed once for all, and again whenever its worker starts. */
export class Subscriptions {
  private readonly sources = new Map<string, Source>();
  private readonly urisBySubscriber = new WeakMap<Subscriber, Set<string>>();

  constructor(
    private readonly fleet: Fleet,
    private readonly catalog: Catalog,
    private readonly resources: Resources,
    private readonly agentInstances: AgentInstances,
  ) {
    fleet.on("ready", (slot) => this.resubscribe(slot));
    fleet.on("repoChanged", () => this.resubscribe());
    fleet.on("workerEvent", ({ repo }, event) => {
      if (event.type !== "notification" || event.notification.method !== "notifications/resources/updated") return;
      this.sources.get(instanceKey({ ...event, repo }))?.updates.add(event.notification);
    });
  }

  /** Resolves once the server has the subscription. A server that is down gets it when it is back. */
  async add(subscriber: Subscriber, uri: unknown, context: RequestContext): Promise<void> {
    if (!isText(uri)) throw invalidParams('"uri" must be text.');
    if (uri.length > MAX_URI_LENGTH) throw invalidParams(`"uri" is over the limit of ${MAX_URI_LENGTH} characters.`);
    const owner = await this.resources.ownerOf(uri, context);
    const uris = this.urisBySubscriber.get(subscriber) ?? new Set();
    if (uris.size >= MAX_URIS_PER_SUBSCRIBER && !uris.has(uri))
      throw invalidParams(`One client can subscribe to at most ${MAX_URIS_PER_SUBSCRIBER} resources.`, "overloaded");
    this.urisBySubscriber.set(subscriber, uris.add(uri));
    try {
      await this.addTo(owner, subscriber, uri, context.access);
    } catch (error) {
      const isRefused = error instanceof RpcFailure || error instanceof ServerError;
      if (!isRefused) return;
      await this.remove(subscriber, uri);
      throw error;
    }
  }

  has(subscriber: Subscriber, uri: string): boolean {
    return this.urisBySubscriber.get(subscriber)?.has(uri) ?? false;
  }

  /** Without a URI, it ends all of that subscriber's subscriptions. */
  async remove(subscriber: Subscriber, uri?: string): Promise<void> {
    if (!this.urisBySubscriber.has(subscriber)) return;
    if (uri === undefined) this.urisBySubscriber.delete(subscriber);
    else this.urisBySubscriber.get(subscriber)?.delete(uri);
    const syncs = [...this.sources.values()].map((source) => {
      const { subscribersByUri } = source;
      const sizeBefore = subscribersByUri.size;
      for (const [subscribedUri, subscribers] of subscribersByUri) {
        if (uri === undefined || uri === subscribedUri) subscribers.delete(subscriber);
        if (subscribers.size === 0) subscribersByUri.delete(subscribedUri);
      }
      return subscribersByUri.size < sizeBefore && this.sync(source);
    });
    await Promise.allSettled(syncs);
  }

  private async addTo(target: ServerTarget, subscriber: Subscriber, uri: string, access: Access): Promise<void> {
    const key = keyOfTarget(target);
    const source: Source = this.sources.get(key) ?? {
      target,
      subscribersByUri: new Map(),
      lastSync: Promise.resolve(),
      updates: new NotificationCoalescer(
        () => ownUrisOf(source),
        (notification) => this.deliver(source, notification),
      ),
    };
    const { subscribersByUri } = source;
    if (subscribersByUri.size >= MAX_URIS_PER_SERVER)
      throw invalidParams(`Server "${target.server.name}" has too many subscriptions.`, "overloaded");
    this.sources.set(key, source);
    subscribersByUri.set(uri, (subscribersByUri.get(uri) ?? new Map()).set(subscriber, access));
    await this.sync(source);
  }

  private deliver(source: Source, notification: Notification): void {
    const uri = asText(notification.params?.uri);
    const isAllowed = new Map<string, boolean>();
    const matching = [...source.subscribersByUri].flatMap(([given, subscribers]) => {
      const { prefix, uri: subscribedUri } = splitUri(given);
      if (!isUnderUri(uri, subscribedUri)) return [];
      return [...subscribers].map(([subscriber, access]) => [subscriber, { access, prefix }] as const);
    });
    for (const [subscriber, { access, prefix }] of new Map(matching)) {
      const audience = accessKey(access);
      if (!isAllowed.has(audience))
        isAllowed.set(audience, this.catalog.reaches(access, source.target.slot.repo, source.target.server.id));
      if (isAllowed.get(audience))
        subscriber.notify({ ...notification, params: { ...notification.params, uri: prefix + uri } });
    }
  }

  resubscribe(only?: WorkerSlot): void {
    for (const source of this.sources.values())
      if (!only || source.target.slot.repo === only.repo) this.sync(source).catch(() => {});
  }

  /** A source stays until its last sync is over, so that a new subscription queues behind those syncs. */
  private sync(source: Source): Promise<unknown> {
    const sync = source.lastSync.then(() => this.sendUris(source));
    const settled = Promise.allSettled([sync]).then(() => {
      const isLast = source.lastSync === settled;
      if (isLast && source.subscribersByUri.size === 0) this.sources.delete(keyOfTarget(source.target));
    });
    source.lastSync = settled;
    return sync;
  }

  private async sendUris(source: Source): Promise<void> {
    const uris = ownUrisOf(source);
    // A reload may have removed the repository or server, and a later one may bring it back.
    const current = currentServer(this.fleet, source.target.slot.repo, source.target.server.id);
    const target = current && { ...source.target, ...current };
    source.letWorkerGo?.();
    source.letWorkerGo = uris.length > 0 ? target?.slot.keepRunning() : undefined;
    if (!target || (uris.length === 0 && target.slot.supervisor.state !== "ready")) return;
    const era = this.catalog.offers.known(target.server)?.era;
    const request = { method: "subscribe", params: { uris }, era } as const;
    // Ending the last subscription starts no instance, so it needs no room for one.
    if (uris.length === 0) await sendInBackground(target, request);
    else await this.agentInstances.sendInBackground(target, request);
  }
}

/** The subscribed URIs, as their server knows them. */
function ownUrisOf({ subscribersByUri }: Source): string[] {
  return [...new Set([...subscribersByUri.keys()].map((given) => splitUri(given).uri))];
}
