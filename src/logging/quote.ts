import { Redactor } from "./redactor.js";

const MAX_LENGTH = 300;

/** Makes text from another machine safe to show: one short line, without control characters or the secrets that it was sent. */
export function quoteRemote(text: string, secrets: (string | undefined)[] = []): string {
  const redactor = new Redactor();
  redactor.learn(secrets.filter((secret) => secret !== undefined));
  const line = redactor
    .redact(text)
    .replace(/[\s\p{Cc}\p{Cf}]+/gu, " ")
    .trim();
  if (line.length <= MAX_LENGTH) return line;
  // The master redacts the secrets that only it knows, and would miss one that is cut in two.
  return `${line.slice(0, MAX_LENGTH).replace(/[!#-&(-+\--~\p{Surrogate}]*$/u, "")}…`;
}
