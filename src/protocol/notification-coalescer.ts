import { Coalescer } from "../util/coalescer.js";
import { asText, type Notification } from "./messages.js";

const MAX_WAITING = 256;

/** An update may be to a part of the resource that was subscribed to, such as a file in a folder. */
export function isUnderUri(uri: string, parent: string): boolean {
  if (uri === parent) return true;
  const boundary = uri.slice(parent.length - 1, parent.length + 1);
  return uri.startsWith(parent) && /[/#?]/.test(boundary);
}

/**
 * Bounds the notifications of one server that belong to no call, and loses no change to a resource. Repeats are merged.
 * When too many different ones wait, an update to a part of a resource becomes an update to the subscribed resource.
 */
export class NotificationCoalescer {
  private readonly coalescer = new Coalescer();

  constructor(
    private readonly subscribedUris: () => Iterable<string>,
    private readonly send: (notification: Notification) => void,
  ) {}

  add(notification: Notification): void {
    const { method, params } = notification;
    const subject = asText(params?.uri ?? params?.elicitationId ?? "");
    if (subject === "" || this.coalescer.waiting < MAX_WAITING) {
      this.schedule(subject, notification);
    } else if (method === "notifications/resources/updated") {
      for (const parent of this.subscribedUris())
        if (isUnderUri(subject, parent)) this.schedule(parent, { method, params: { uri: parent } });
    }
  }

  private schedule(subject: string, notification: Notification): void {
    this.coalescer.schedule(`${notification.method} ${subject}`, () => this.send(notification));
  }
}
