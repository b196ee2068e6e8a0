import { type AgentClient, clientNamed } from "../clients/config-files/table.js";
import { Failure, UsageFailure } from "../util/failure.js";

/** Looks up every name before anything is changed, so that a misspelt one leaves all files alone. */
export function clientsNamed(names: string[]): AgentClient[] {
  return [...new Set(names)].map(clientNamed);
}

/** Runs `action` for each client. One whose file cannot be edited does not stop the others, but fails the command. */
export async function forEachClient(
  clients: AgentClient[],
  action: (client: AgentClient) => Promise<void>,
): Promise<void> {
  const failures: Failure[] = [];
  for (const client of clients) {
    try {
      await action(client);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      failures.push(error);
    }
  }
  throwAll(failures);
}

export function throwAll(failures: Failure[]): void {
  if (failures.length === 0) return;
  const message = failures.map((failure) => failure.message).join("\n");
  throw failures.every((failure) => failure instanceof UsageFailure) ? new UsageFailure(message) : new Failure(message);
}
