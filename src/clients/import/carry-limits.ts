// Writes a client's limits into the config. They only ever tighten what is there.
import type { RepoSettings } from "../../config/settings.js";
import { listedName, plainName } from "../../master/catalog/names.js";
import { filterOf, isAsStrict, type Limits, limitsOfFilter, strictest, textsIn } from "../limits/rules.js";
import type { Candidate } from "./candidates.js";
import { type EntryWriter, serverPath } from "./entry-writer.js";

export interface Carried {
  notes: string[];
  warnings: string[];
}

/**
 * Applies the candidate's limits to the entry `name`, which the config has by now. One that was hosted before this
 * import stays on where its client has it off, since that is how people stop a client from running its own copy.
 */
export function carryLimits(writer: EntryWriter, name: string, candidate: Candidate, wasHosted: boolean): Carried {
  const { limits, repoLimits, destination } = candidate;
  const path = serverPath(name, destination?.name);
  const entry = writer.entryAt(path) ?? {};
  const carried: Carried = { notes: [], warnings: [] };
  const present = limitsOfFilter(entry.tools);
  if (!isAsStrict(present, limits)) {
    const filter = filterOf(strictest([present, limits]));
    writer.set([...path, "tools"], filter);
    if (filter?.allow) carried.notes.push(`It offers only: ${filter.allow.join(", ") || "no tool"}`);
    if (filter?.deny) carried.notes.push(`It does not offer: ${filter.deny.join(", ")}`);
  }
  const off = wasHosted ? undefined : limits.off;
  if (off || limits.lost.length > 0) writer.set([...path, "disabled"], true);
  if (off) carried.notes.push(`It is disabled, because ${off}`);
  else carried.warnings.push(...limits.lost.map((reason) => `it is disabled, because ${reason}`));

  const applicable = repoLimits.filter(([, further]) => !(wasHosted && further.off));
  for (const [repo, further] of applicable) carried.notes.push(...limitInRepo(writer, name, repo, further, limits));
  // A remote server is otherwise reached without regard to where the agent works.
  if (applicable.length > 0 && entry.url && !entry.scope) writer.set([...path, "scope"], "session");
  return carried;
}

/** Why a repository cannot offer the server with these further limits, since its filter can only deny more. */
export function whyOffInRepo(further: Limits, general: Limits): string | undefined {
  const narrowsAllowed = !isAsStrict(general, { ...further, deny: [] });
  return further.off ?? further.lost[0] ?? (narrowsAllowed ? "its client allows only some tools there" : undefined);
}

function limitInRepo(
  writer: EntryWriter,
  name: string,
  repo: RepoSettings,
  further: Limits,
  general: Limits,
): string[] {
  // An entry of the repository's own takes the top-level one's place.
  if (writer.entryAt(serverPath(name, repo.name))) return [];
  const off = whyOffInRepo(further, general);
  if (off) {
    writer.set(serverPath(name, repo.name), { disabled: true }, repo);
    return [`It is disabled in "${repo.name}", because ${off}`];
  }
  const path = ["repositories", repo.name, "tools", "deny"];
  const [prefix = name] = textsIn(writer.valueAt([...serverPath(name), "prefix"]));
  const patterns = further.deny.map((tools) =>
    tools.includes("*") ? [plainName(prefix), tools].filter(Boolean).join("__") : listedName(prefix, tools),
  );
  writer.set(path, [...new Set([...textsIn(writer.valueAt(path)), ...patterns])], repo);
  return [`In "${repo.name}" it does not offer: ${further.deny.join(", ")}`];
}
