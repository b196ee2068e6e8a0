// Makes an entry that was written for an agent client mean here what it meant there.

import { isNetworkVariable } from "../../util/authorities.js";
import type { Secrets } from "../variables/secrets-file.js";
import { expand, referencesIn } from "../variables/variables.js";
import {
  clientVariables,
  replaceClientVariables,
  resolveOwnVariables,
  unexpandedReferenceWarnings,
} from "./client-variables.js";
import { splitCommandLine } from "./command-line.js";
import { type EntryTexts, mapTexts, textsOf } from "./entry-texts.js";
import { passedVariables } from "./passed-variables.js";

export interface EntrySurroundings {
  secrets: Pick<Secrets, "values" | "variables">;
  /** False for a top-level shared server, which belongs to no checkout. */
  hasCheckout: boolean;
  /** The folders in which a relative command may lie. */
  folders: string[];
  /** The names in the top-level `env` and the repository's, which the server gets anyway. */
  inheritedNames: string[];
}

export interface AdaptedEntry<Entry> {
  entry: Entry;
  /** The variables from the gateway's environment or secrets file that the server needs besides the base set. */
  passedEnv: Record<string, string>;
  /** How the entry still differs from what it was in its client. */
  warnings: string[];
}

export function adaptEntry<Entry extends EntryTexts>(
  written: Entry,
  { secrets, hasCheckout, folders, inheritedNames }: EntrySurroundings,
): AdaptedEntry<Entry> {
  const { variables, values } = secrets;
  const replacements = clientVariables();
  for (const name of Object.keys(values)) replacements.delete(name);
  if (!hasCheckout) replacements.delete("PWD");
  const translated = mapTexts(splitCommandLine(written, folders), (text) => replaceClientVariables(text, replacements));
  const entry = resolveOwnVariables(translated, variables);

  const passed = passedVariables(entry, variables);
  const isProvided = (name: string) => Object.hasOwn(entry.env ?? {}, name) || inheritedNames.includes(name);
  const warnings = [
    ...unexpandedReferenceWarnings(entry, variables),
    ...passed.missing
      .filter((name) => !isProvided(name))
      .map((name) => `the container is meant to get ${name}, which is not set. Add ${name}=... to the secrets file`),
  ];
  if (entry.url) {
    const referenced = textsOf(translated).flatMap(({ text }) => referencesIn(text).map(({ name }) => name));
    for (const name of Object.keys(entry.env ?? {}))
      if (!isNetworkVariable(name) && !referenced.includes(name))
        warnings.push(`env.${name} has no effect, since a remote server takes only proxy and certificate variables`);
  }
  const usesGatewayPwd = textsOf(entry).some(({ text }) => expand(text, variables).used.includes("PWD"));
  if (usesGatewayPwd && !("PWD" in values))
    warnings.push(`\${PWD} is the gateway's own directory in a shared server. For the checkout, remove its "scope"`);
  return { entry, passedEnv: passed.values, warnings };
}

/** An `adaptEntry` for one reading of the config, which adapts an entry once for all repositories where it means the same. */
export function memoizedAdapter<Entry extends EntryTexts>(secrets: EntrySurroundings["secrets"]) {
  const adapted = new Map<string, AdaptedEntry<Entry>>();
  return (written: Entry, surroundings: Omit<EntrySurroundings, "secrets">): AdaptedEntry<Entry> => {
    const { folders, hasCheckout, inheritedNames } = surroundings;
    const key = JSON.stringify([splitCommandLine(written, folders), hasCheckout, inheritedNames]);
    const result = adapted.get(key) ?? adaptEntry(written, { ...surroundings, secrets });
    adapted.set(key, result);
    return result;
  };
}
