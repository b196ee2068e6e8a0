// The parts of a server's launch that only the worker can fill in, when it starts the server.

/** What a variable is when neither the entry's `envFile` nor the checkout sets it. */
export type GatewayVariable = { value: string; source: string } | { isSecretCommand: true } | { problem: string };

/** Where a checkout's environment comes from. */
export interface CheckoutEnv {
  files: string[];
  mise: boolean;
  direnv: boolean;
  /** The repository's configured path, whose checkout counts as the main one. */
  repoPath: string;
  /** What direnv and mise run with. Nothing in it comes from a checkout, which could otherwise grant itself trust. */
  toolEnv: Record<string, string>;
}

export interface LaunchVariables {
  /** The entry's key in the config, as in `mcpServers.db`. */
  key: string;
  /** Each variable that the launch has a reference to. */
  references: Record<string, GatewayVariable>;
  /** The variables that the top-level `env` or the repository's sets, each with that key. */
  configured: Record<string, string>;
  /** The variables that the entry's own `env` sets. */
  own: string[];
  /** A variable that the gateway lacks and no env file mentions. Status reports it, but a call still tries. */
  expectedProblem?: string;
  envFile?: string;
  /** Absent for a server that has no checkout. */
  checkoutEnv?: CheckoutEnv;
}

export type SecretMessageFromWorker =
  | { type: "secret-request"; requestId: number; name: string }
  /** Values from a checkout that no log may hold. The server is started only once the master has answered. */
  | { type: "secrets-found"; requestId: number; values: string[] };

export type SecretMessageToWorker = { type: "secret-answer"; requestId: number; value?: string; problem?: string };

// A NUL starts it, so it can neither be written in the config nor reach a process unfilled.
const REFERENCE = /\0\uFFFE([\w-]+)(?::-([^\uFFFF]*))?\uFFFF/g;

/** Stands for `${name}` or `${name:-fallback}` until the value is known. */
export function lateReference(name: string, fallback?: string): string {
  return `\0\uFFFE${name}${fallback === undefined ? "" : `:-${fallback}`}\uFFFF`;
}

export function lateNamesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].map(([, name = ""]) => name);
}

export function replaceLateReferences(text: string, textFor: (name: string, fallback?: string) => string): string {
  return text.replace(REFERENCE, (_, name: string, fallback?: string) => textFor(name, fallback));
}

/** Fills in `${repo.path}`, which is a NUL alone, and leaves the references. */
export function withCheckout(text: string, path: string): string {
  return text.replace(/\0(?!\uFFFE)/g, () => path);
}

/** The text as it is outside every checkout. References to secret commands stay, and an unset variable is empty. */
export function withGatewayValues(text: string, references: LaunchVariables["references"]): string {
  return replaceLateReferences(text, (name, fallback = "") => {
    const variable = references[name];
    if (variable && "isSecretCommand" in variable) return lateReference(name);
    return (variable && "value" in variable && variable.value) || fallback;
  });
}

/** Gives a secret command's output. Rejects with a `Failure` that says why there is none. */
export type SecretSource = (name: string) => Promise<string>;

/** Fills in a text whose only late references are to secret commands. */
export async function withSecrets(text: string, secretOf: SecretSource): Promise<string> {
  const values = new Map<string, string>();
  for (const name of lateNamesIn(text)) values.set(name, await secretOf(name));
  return replaceLateReferences(text, (name) => values.get(name) ?? "");
}

export async function recordWithSecrets(
  texts: Record<string, string>,
  secretOf: SecretSource,
): Promise<Record<string, string>> {
  const filled = Object.entries(texts).map(async ([name, text]) => [name, await withSecrets(text, secretOf)]);
  return Object.fromEntries(await Promise.all(filled));
}
