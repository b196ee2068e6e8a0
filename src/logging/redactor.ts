/** A shorter secret is not redacted, because it would match ordinary words and numbers. */
const MIN_SECRET_LENGTH = 6;
const MAX_SHORT_LIVED_SECRETS = 8;

/** Removes known secrets from text that came from somewhere else, such as a child's stderr. */
export class Redactor {
  private readonly secrets = new Set<string>();
  private readonly shortLived = new Map<string, string[]>();
  private ordinary = new Set<string>();
  private pattern?: RegExp;
  /** Grows whenever more is redacted than before. */
  version = 0;

  /** Adds secrets. None is ever removed, because a draining process may still print an old one. */
  learn(secrets: Iterable<string>): void {
    for (const secret of secrets) this.secrets.add(secret);
    this.compile();
  }

  /** Names the learnt values that are only settings, such as `production`, which `redactCredentials` spares. */
  spare(ordinaryValues: string[]): void {
    this.ordinary = new Set(ordinaryValues);
  }

  /** Adds secrets that keep being replaced, such as a login's tokens. Only an owner's latest ones are kept. */
  learnShortLived(owner: string, secrets: string[]): void {
    const known = this.shortLived.get(owner) ?? [];
    if (secrets.every((secret) => known.includes(secret))) return;
    this.shortLived.set(owner, [...new Set([...secrets, ...known])].slice(0, MAX_SHORT_LIVED_SECRETS));
    this.compile();
  }

  redact(text: string): string {
    return this.pattern ? text.replace(this.pattern, "[redacted]") : text;
  }

  /** For what an agent reads or writes, where hiding an everyday word would change the meaning. */
  redactCredentials(text: string, minLength = 0): string {
    const hide = (found: string) => (found.length < minLength || this.ordinary.has(found) ? found : "[redacted]");
    return this.pattern ? text.replace(this.pattern, hide) : text;
  }

  private compile(): void {
    this.version++;
    const forms = new Set(
      [...this.secrets, ...[...this.shortLived.values()].flat()].flatMap((secret) => printedForms(secret)),
    );
    const longestFirst = [...forms].sort((a, b) => b.length - a.length);
    if (longestFirst.length > 0) this.pattern = new RegExp(longestFirst.map(escapeRegExp).join("|"), "g");
  }
}

/** Output is logged line by line, and may hold a secret as JSON or in a URL. */
export function printedForms(secret: string, minLength = MIN_SECRET_LENGTH): string[] {
  const lines = secret.split(/\r?\n/).filter(({ length }) => length >= minLength);
  return lines.flatMap((line) => [
    line,
    JSON.stringify(line).slice(1, -1),
    // PHP escapes slashes too.
    JSON.stringify(line).slice(1, -1).replaceAll("/", "\\/"),
    /\p{Surrogate}/u.test(line) ? line : encodeURIComponent(line),
  ]);
}

export function escapeRegExp(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
}
