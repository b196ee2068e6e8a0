// Puts a server's launch together from its entry and its checkout's variables. Nothing here reads a file.

import { resolve } from "node:path";
import {
  type LaunchVariables,
  lateNamesIn,
  replaceLateReferences,
  withCheckout,
  withGatewayValues,
} from "../../protocol/launch-variables.js";
import type { Launch } from "../../protocol/server-spec.js";
import { expandHome } from "../../state/locations.js";
import { Failure } from "../../util/failure.js";
import { isBaseVariable, looksSecret, secretParts } from "../variables/environment.js";
import { mayBePassword } from "../variables/ordinary-values.js";
import type { Layer, Layers } from "./checkout-variables.js";

export interface SourcedText {
  text: string;
  source: string;
}

const GATEWAY = "the gateway";

export class LaunchFiller {
  constructor(
    private readonly launch: Launch,
    readonly variables: LaunchVariables,
    readonly checkout: string | undefined,
    readonly layers: Layers,
  ) {}

  /** Every variable of a local server, not yet filled in, in the order of precedence that the manual gives. */
  get environment(): Map<string, SourcedText> {
    const { launch, variables, layers } = this;
    const environment = new Map<string, SourcedText>();
    if (launch.type !== "stdio") return environment;
    const setFromLaunch = (name: string, source: string) =>
      environment.set(name, { text: launch.env[name] ?? "", source });
    const setFromLayer = (layer: Layer) => {
      for (const [name, { value, source }] of layer) {
        if (value === null) environment.delete(name);
        else environment.set(name, { text: value, source });
      }
    };
    for (const name of Object.keys(launch.env)) setFromLaunch(name, GATEWAY);
    setFromLayer(layers.ofCheckout);
    for (const [name, key] of Object.entries(variables.configured)) setFromLaunch(name, key);
    setFromLayer(layers.ofEnvFile);
    for (const name of variables.own) setFromLaunch(name, `${variables.key}.env`);
    return environment;
  }

  /** The variables that the launch still refers to, now that some have been overridden. */
  get referencedNames(): string[] {
    const { launch } = this;
    const texts =
      launch.type === "stdio"
        ? [launch.command, ...launch.args, launch.cwd, ...[...this.environment.values()].map(({ text }) => text)]
        : [launch.url, ...Object.values(launch.headers), ...Object.values(launch.env)];
    return [...new Set(texts.flatMap(lateNamesIn))];
  }

  /** The variables that the entry asks for, by a reference or as `docker run -e NAME` does, and the checkout lacks. */
  get namesLeftToGateway(): string[] {
    const { ofCheckout, ofEnvFile, complaint } = this.layers;
    const passed = [...this.environment].filter(([, { source }]) => source === GATEWAY).map(([name]) => name);
    return [...this.referencedNames, ...passed].filter((name) => {
      const { value = null } = ofEnvFile.get(name) ?? ofCheckout.get(name) ?? {};
      // A command that fails in an `.envrc` leaves its variable empty.
      return !isBaseVariable(name) && (value === null || (value === "" && complaint !== undefined));
    });
  }

  get secretCommandNames(): string[] {
    return this.referencedNames.filter((name) => "isSecretCommand" in this.lookUp(name));
  }

  /** The texts from the checkout and the `envFile` that no log may hold. */
  get secretsOfLayers(): string[] {
    const { launch, layers } = this;
    const named = Object.entries(launch.type === "stdio" ? launch.env : launch.headers);
    // A value is also a secret if the entry passes it on under a secret's name.
    const namesOf = (name: string) => [
      name,
      ...named.filter(([, text]) => lateNamesIn(text).includes(name)).map(([as]) => as),
    ];
    return [...layers.ofCheckout, ...layers.ofEnvFile].flatMap(([name, { value }]) =>
      value && (mayBePassword(name, value) || namesOf(name).some((each) => looksSecret(each, value)))
        ? secretParts(name, value)
        : [],
    );
  }

  get isUrlChangedByLayers(): boolean {
    const { launch, variables } = this;
    if (launch.type === "stdio") return false;
    const references = Object.fromEntries(lateNamesIn(launch.url).map((name) => [name, this.lookUp(name)]));
    return withGatewayValues(launch.url, references) !== withGatewayValues(launch.url, variables.references);
  }

  /** Where `${name}` comes from. */
  lookUp(name: string): LaunchVariables["references"][string] {
    const { value = null, source = "" } = this.layers.ofEnvFile.get(name) ?? this.layers.ofCheckout.get(name) ?? {};
    if (value !== null) return { value, source };
    return this.variables.references[name] ?? { problem: `the variable ${name} is not set.` };
  }

  /** `secrets` has the output of each secret command. Throws for a variable that is not set. */
  fill(secrets: ReadonlyMap<string, string>): Launch {
    const { launch, checkout = "" } = this;
    const fill = (text: string) => this.fillText(text, secrets);
    if (launch.type !== "stdio") {
      const encodedPath = checkout.split("/").map(encodeURIComponent).join("/");
      const headers = Object.entries(launch.headers).map(([name, text]) => [name, fill(text)]);
      const filled = { url: this.fillText(launch.url, secrets, encodedPath), headers: Object.fromEntries(headers) };
      const problem = remoteProblem(filled);
      if (problem) throw new EntryProblem(`${this.variables.key}.${problem.key}: ${problem.text}.`);
      const env = Object.entries(launch.env).map(([name, text]) => [name, fill(text)]);
      return { ...launch, ...filled, env: Object.fromEntries(env) };
    }
    return {
      ...launch,
      command: expandHome(fill(launch.command)),
      args: launch.args.map(fill).map((arg) => (arg.startsWith("~/") ? expandHome("~") + arg.slice(1) : arg)),
      env: Object.fromEntries([...this.environment].map(([name, { text }]) => [name, fill(text)])),
      cwd: resolve(checkout, expandHome(fill(launch.cwd))),
    };
  }

  fillText(text: string, secrets: ReadonlyMap<string, string>, path = this.checkout ?? ""): string {
    const filled = replaceLateReferences(text, (name, fallback) => {
      const variable = this.lookUp(name);
      if ("isSecretCommand" in variable) return secrets.get(name) ?? "";
      if ("value" in variable) return variable.value || (fallback ?? "");
      if (fallback === undefined) throw new EntryProblem(variable.problem);
      return fallback;
    });
    return withCheckout(filled, path);
  }
}

/** The entry cannot be used as it is written, as opposed to a checkout whose environment cannot be read. */
export class EntryProblem extends Failure {}

/** What is wrong with a remote server's address or headers, and under which key of its entry. */
export function remoteProblem(launch: {
  url: string;
  headers: Record<string, string>;
}): { key: string; text: string } | undefined {
  const url = URL.parse(launch.url);
  if (!url || !/^https?:$/.test(url.protocol))
    return { key: "url", text: "expected an address that starts with http:// or https://" };
  if (url.username || url.password)
    return { key: "url", text: 'cannot hold a user or password. Send an "Authorization" header instead' };
  const [name] = Object.entries(launch.headers).find(([, value]) => /[\r\n\u0100-\uffff]/.test(value)) ?? [];
  return name === undefined ? undefined : { key: `headers.${name}`, text: "must be one line of plain text" };
}
