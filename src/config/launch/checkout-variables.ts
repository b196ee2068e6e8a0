// Reads what a checkout, and an entry's `envFile`, add to a server's environment.
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { type CheckoutEnv, type LaunchVariables, withCheckout } from "../../protocol/launch-variables.js";
import { resolveUserPath } from "../../state/locations.js";
import { type GroupRun, runInGroup } from "../../supervision/run-in-group.js";
import { Failure } from "../../util/failure.js";
import { findProgram } from "../../util/find-program.js";
import { direnvVariables } from "./direnv.js";
import type { Changes, ToolSite } from "./env-tool.js";
import { miseVariables } from "./mise.js";
import { explainMissingFiles, mainCheckoutOf } from "./missing-files.js";

/** A value of null removes the variable. */
export type Layer = Map<string, { value: string | null; source: string }>;

export interface Environment {
  ofCheckout: Layer;
  /** What direnv printed. It reports success even if a command of the `.envrc` has failed. */
  complaint?: string;
}

export interface Layers extends Environment {
  ofEnvFile: Layer;
}

export const NO_CHECKOUT: Environment = { ofCheckout: new Map() };

export type ToolLimits = Pick<GroupRun, "seconds" | "keeper" | "cancellation">;

/** `files`, then mise, then direnv. Throws a `Failure` that says what is in the way. */
export async function readCheckoutEnv(
  settings: CheckoutEnv,
  checkout: string,
  limits: ToolLimits,
): Promise<Environment> {
  const { files, toolEnv, repoPath } = settings;
  const layer: Layer = new Map();
  for (const file of files.map((name) => resolveUserPath(name, checkout))) {
    // Python projects often have a virtual environment named ".env".
    if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) continue;
    add(layer, file, (await readFile(file, { ...toolEnv, PWD: checkout }, layer)) ?? {});
  }
  const siteFor = async (tool: "mise" | "direnv"): Promise<ToolSite | undefined> => {
    const program = settings[tool] ? findProgram(tool, "/", toolEnv.PATH) : undefined;
    if (!program) return undefined;
    const run: ToolSite["run"] = (cwd, args, changes) =>
      runInGroup(program, args, { ...limits, cwd, env: withChanges({ ...toolEnv, PWD: cwd }, changes) });
    return { checkout, main: await mainCheckoutOf(checkout, repoPath), run };
  };
  const miseSite = await siteFor("mise");
  const mise = miseSite && (await miseVariables(miseSite));
  // mise always gives PATH, which would hide the one from `files`.
  if (mise && mise.changes.PATH === toolEnv.PATH) delete mise.changes.PATH;
  const direnvSite = await siteFor("direnv");
  const direnv = direnvSite && (await direnvVariables(direnvSite, mise?.changes ?? {}));
  for (const tool of [mise, direnv]) if (tool) add(layer, tool.source, tool.changes);
  return { ofCheckout: layer, complaint: direnv?.complaint };
}

/** Adds the entry's `envFile`, whose values can refer to the checkout's variables. */
export async function withEnvFile(
  environment: Environment,
  { key, envFile, checkoutEnv }: LaunchVariables,
  checkout: string | undefined,
): Promise<Layers> {
  if (envFile === undefined) return { ...environment, ofEnvFile: new Map() };
  const file = resolve(withCheckout(envFile, checkout ?? ""));
  const base = { ...(checkoutEnv?.toolEnv ?? { HOME: homedir() }), ...(checkout && { PWD: checkout }) };
  const values = await readFile(file, base, environment.ofCheckout);
  if (values) return { ...environment, ofEnvFile: add(new Map(), file, values) };
  const explanation = checkout && checkoutEnv && (await explainMissingFiles([file], checkout, checkoutEnv.repoPath));
  throw new Failure(`${key}.envFile: ${file} does not exist. ${explanation || "Create it, or correct its path."}`);
}

async function readFile(file: string, base: Record<string, string>, earlier: Layer) {
  // Most workers never read such a file, and so do without its libraries.
  const { readEnvFile } = await import("./env-file.js");
  const changes = [...earlier].map(([name, { value }]) => [name, value]);
  return readEnvFile(file, withChanges(base, Object.fromEntries(changes)));
}

function add(layer: Layer, source: string, changes: Changes): Layer {
  for (const [name, value] of Object.entries(changes)) layer.set(name, { value, source });
  return layer;
}

function withChanges(env: Record<string, string>, changes: Changes = {}): Record<string, string> {
  const entries = Object.entries({ ...env, ...changes });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null));
}
