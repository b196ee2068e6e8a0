import type { RequestId } from "../../src/protocol/messages.js";

/** A server that honours a cancellation says nothing either, so the doubt must end some time. */
const DOUBT_MS = 600_000;

/** Cancelled calls that a server never answered. It may be running them still, and may ask a question for one. */
export class Strays {
  private readonly clients = new Map<RequestId, string | undefined>();

  add(id: RequestId, client: string | undefined): void {
    this.clients.set(id, client);
    setTimeout(() => this.delete(id), DOUBT_MS).unref();
  }

  delete(id: RequestId): void {
    this.clients.delete(id);
  }

  mayBeOfAnotherThan(client: string | undefined): boolean {
    return [...this.clients.values()].some((other) => other === undefined || other !== client);
  }
}
