import { resolveUserPath } from "../state/locations.js";
import { messageOf } from "../util/failure.js";
import { readTextFile } from "../util/text-file.js";
import { looksSecret, secretParts } from "./environment.js";
import { refusalFor, type Secrets } from "./secrets-file.js";
import { expand, FILE_REFERENCE, type RepoVariables } from "./variables.js";

/** Expands the strings of one repository or server entry, and notes the first reason why it cannot run. */
export class EntryExpander {
  problem?: string;

  constructor(
    private readonly secrets: Secrets,
    /** Collects every value that must be kept out of logs. */
    private readonly secretValues: Set<string>,
    private readonly repo: RepoVariables | undefined,
    /** The folder at which a relative `{file:PATH}` starts. */
    private readonly folder: string,
  ) {}

  text(key: string, template: string): string {
    // Splitting at the references gives text and paths in turn. A file's text is not expanded again.
    return template
      .split(FILE_REFERENCE)
      .map((piece, index) => (index % 2 === 0 ? this.withVariables(key, piece) : this.textOfFile(key, piece)))
      .join("");
  }

  /** Expands an `env` or `headers` object. A value that comes from a variable is treated as a secret. */
  record(key: string, templates: Record<string, string>): Record<string, string> {
    const entries = Object.entries(templates).map(([name, template]) => {
      const value = this.text(`${key}.${name}`, template);
      const { used } = expand(template, this.secrets.variables, this.repo);
      if (used.length > 0 || looksSecret(name, value)) this.hide(name, value);
      return [name, value];
    });
    return Object.fromEntries(entries);
  }

  hide(name: string, value: string): void {
    for (const part of secretParts(name, value)) this.secretValues.add(part);
  }

  holdsSecret(text: string): boolean {
    return [...this.secretValues].some((secret) => secret.length > 5 && text.includes(secret));
  }

  fail(key: string, problem: string): void {
    this.problem ??= `${key}: ${problem}.`;
  }

  private textOfFile(key: string, path: string): string {
    const file = resolveUserPath(this.withVariables(key, path), this.folder);
    try {
      const text = readTextFile(file)?.text.trim();
      if (text === undefined) this.fail(key, `the file ${file} does not exist. Create it, or correct its path`);
      else if (text.includes("\0")) this.fail(key, `the file ${file} is not text`);
      else this.hide("", text);
      return text ?? "";
    } catch (error) {
      this.fail(key, messageOf(error).replace(/\.$/, ""));
      return "";
    }
  }

  private withVariables(key: string, template: string): string {
    const { variables, file } = this.secrets;
    const { text, used, problem } = expand(template, variables, this.repo);
    const refusal = refusalFor(this.secrets, template);
    if (refusal) this.fail(key, refusal);
    if (problem) this.fail(key, problem.replace(/the secrets file$/, `the secrets file, ${file}`));
    for (const name of used) {
      const value = variables.get(name) ?? "";
      if (looksSecret(name, value)) this.hide(name, value);
    }
    return text;
  }
}
