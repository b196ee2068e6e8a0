// Only the master runs secret commands, so that one prompt serves every worker.
import type { SecretMessageFromWorker, SecretMessageToWorker } from "../../src/protocol/launch-variables.js";
import { Failure } from "../../src/util/failure.js";
import { tellMaster } from "./master-link.js";

export class SecretCommandFailure extends Failure {}

const pending = new Map<number, (answer: SecretMessageToWorker) => void>();
let lastRequestId = 0;

export async function secretOf(name: string): Promise<string> {
  const { value, problem } = await ask({ type: "secret-request", requestId: ++lastRequestId, name });
  if (value === undefined) throw new SecretCommandFailure(problem);
  return value;
}

/** Resolves once the master keeps these values out of logs and errors. */
export async function reportSecrets(values: string[]): Promise<void> {
  if (values.length > 0) await ask({ type: "secrets-found", requestId: ++lastRequestId, values });
}

export function receiveSecret(answer: SecretMessageToWorker): void {
  pending.get(answer.requestId)?.(answer);
  pending.delete(answer.requestId);
}

function ask(request: SecretMessageFromWorker): Promise<SecretMessageToWorker> {
  tellMaster(request);
  return new Promise((resolve) => pending.set(request.requestId, resolve));
}
