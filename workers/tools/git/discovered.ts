// How an answer about the working tree can differ, because the repository's own programs are not run.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { clip, plural } from "../../../src/util/wording.js";
import type { CheckoutContext } from "../context.js";
import { quote } from "../paths.js";
import { git } from "./git.js";
import { ownProgramsIn } from "./own-programs.js";
import { listConfig } from "./runner.js";

const GITLINK = /(?<=(?:^|\0)160000 \w+ \d\t)[^\0]+/g;
const MAX_NAMES_LENGTH = 200;

/** Each as a clause. None in a repository that the config names. */
export async function skippedInDiscovered(context: CheckoutContext): Promise<string[]> {
  if (!context.repo.isDiscovered) return [];
  const [filters, index] = await Promise.all([skippedFilters(context), git(context, ["ls-files", "-z", "--stage"])]);
  const { length } = (index.match(GITLINK) ?? []).filter((path) => existsSync(join(context.checkout, path, ".git")));
  return [...filters, ...(length > 0 ? [`edits inside ${plural(length, "submodule")} were not looked at`] : [])];
}

export async function skippedFilters(context: CheckoutContext): Promise<string[]> {
  const { filters } = ownProgramsIn(context.repo.isDiscovered ? (await listConfig(context)).stdout : "");
  if (filters.length === 0) return [];
  const names = clip(filters.map(quote).join(", "), MAX_NAMES_LENGTH);
  return [`its own filters (${names}) were not run, so a filtered file may show as changed`];
}

/** A line with the cause and the fix, if anything was skipped. */
export async function notesOnDiscovered(
  context: CheckoutContext,
  findSkipped = skippedInDiscovered,
): Promise<string[]> {
  const skipped = await findSkipped(context);
  if (skipped.length === 0) return [];
  const fix = 'A user who trusts it can list it under "repositories" in the config, with `repomux add`.';
  return [`This repository was only discovered: ${skipped.join("; ")}. ${fix}`];
}
