import {
  type GatewayVariable,
  lateNamesIn,
  lateReference,
  replaceLateReferences,
  withGatewayValues,
} from "../../protocol/launch-variables.js";
import { resolveUserPath } from "../../state/locations.js";
import { messageOf } from "../../util/failure.js";
import { readTextFile } from "../../util/text-file.js";
import { looksSecret, secretParts } from "../variables/environment.js";
import { refusalFor, type Secrets } from "../variables/secrets-file.js";
import { expand, explainUnset, FILE_REFERENCE, type RepoVariables } from "../variables/variables.js";

/**
 * When a text's variables get their values. At "load" they all must have one. For "use", those of secret commands
 * stay references. For "launch" they all do, since a checkout or an `envFile` may set them.
 */
export type Timing = "load" | "use" | "launch";

/** Expands the strings of one repository or server entry, and notes the first reason why it cannot run. */
export class EntryExpander {
  problem?: string;
  /** Each variable that a text still refers to. */
  readonly references: Record<string, GatewayVariable> = {};

  constructor(
    /** Among its `variables`, the value of a secret command is a late reference. */
    private readonly secrets: Secrets,
    /** Collects every value that must be kept out of logs. */
    private readonly secretValues: Set<string>,
    private readonly repo: RepoVariables | undefined,
    /** The folder at which a relative `{file:PATH}` starts. */
    private readonly folder: string,
    private readonly timing: Timing,
  ) {}

  text(key: string, template: string, timing = this.timing): string {
    // Splitting at the references gives text and paths in turn. A file's text is not expanded again.
    return template
      .split(FILE_REFERENCE)
      .map((piece, index) => (index % 2 === 0 ? this.withVariables(key, piece, timing) : this.textOfFile(key, piece)))
      .join("");
  }

  /** Expands an `env` or `headers` object. A value that comes from a variable is treated as a secret. */
  record(key: string, templates: Record<string, string>): Record<string, string> {
    const entries = Object.entries(templates).map(([name, template]) => {
      const text = this.text(`${key}.${name}`, template);
      const { used, problem } = expand(template, this.secrets.variables, this.repo);
      const value = this.outsideCheckout(text);
      if (!problem && (used.length > 0 || looksSecret(name, value))) this.hide(name, value);
      return [name, text];
    });
    return Object.fromEntries(entries);
  }

  /** Why a template cannot be expanded from the gateway's variables, if so. */
  unsetIn(template: string): string | undefined {
    return expand(template, this.secrets.variables, this.repo).problem;
  }

  /** For values that were taken from the gateway's variables as they are, and so may be secret commands'. */
  noteReferences(text: string): void {
    for (const name of lateNamesIn(text)) this.references[name] = { isSecretCommand: true };
  }

  /** An expanded text as it is where no checkout sets its variables. */
  outsideCheckout(text: string): string {
    return withGatewayValues(text, this.references);
  }

  hide(name: string, value: string): void {
    if (lateNamesIn(value).length > 0) return;
    for (const part of secretParts(name, value)) this.secretValues.add(part);
  }

  holdsSecret(text: string): boolean {
    if (lateNamesIn(text).length > 0) return true;
    return [...this.secretValues].some((secret) => secret.length > 5 && text.includes(secret));
  }

  fail(key: string, problem: string): void {
    this.problem ??= `${key}: ${problem}.`;
  }

  private textOfFile(key: string, path: string): string {
    const file = resolveUserPath(this.withVariables(key, path, "load"), this.folder);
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

  private withVariables(key: string, template: string, timing: Timing): string {
    const { variables } = this.secrets;
    const { text, used, problem } = expand(template, variables, this.repo);
    // At launch the checkout may set a variable whose line in the secrets file is refused.
    const neededNow = timing === "launch" ? expand(template, variables, this.repo, () => " ").text : template;
    const refusal = refusalFor(this.secrets, neededNow);
    if (refusal) this.fail(key, refusal);
    for (const name of used) {
      const value = variables.get(name) ?? "";
      if (looksSecret(name, value)) this.hide(name, value);
    }
    if (timing === "launch") return this.deferred(key, template);
    if (problem) this.fail(key, this.namingSecretsFile(problem));
    this.noteReferences(text);
    if (timing === "use") return text;
    return replaceLateReferences(text, (name) => {
      this.fail(key, `is needed before any command runs, so it cannot use secretCommands.${name}`);
      return "";
    });
  }

  private deferred(key: string, template: string): string {
    const { text, problem } = expand(template, this.secrets.variables, this.repo, (name, fallback) => {
      this.references[name] ??= this.gatewayVariable(key, name);
      return lateReference(name, this.secrets.refusals.has(name) ? undefined : fallback);
    });
    if (problem) this.fail(key, this.namingSecretsFile(problem));
    return text;
  }

  private gatewayVariable(key: string, name: string): GatewayVariable {
    const { variables, values, file, refusals } = this.secrets;
    const value = variables.get(name);
    if (value === lateReference(name)) return { isSecretCommand: true };
    if (refusals.has(name)) return { problem: `${key}: ${refusals.get(name)}.` };
    if (value !== undefined) return { value, source: Object.hasOwn(values, name) ? file : "the gateway's environment" };
    const inCheckout = 'If each checkout has its own, set it with direnv or mise, or list its file in "checkoutEnv"';
    return { problem: `${key}: ${this.namingSecretsFile(explainUnset(name))}. ${inCheckout}.` };
  }

  private namingSecretsFile(problem: string): string {
    return problem.replace(/the secrets file$/, () => `the secrets file, ${this.secrets.file}`);
  }
}
