import { splitCommandLine } from "../../config/entry/command-line.js";
import { editConfig, textToEdit } from "../../config/file/edit.js";
import { loadSettingsAndFolders, repoNamed } from "../../config/load.js";
import type { Locations } from "../../state/locations.js";
import { Failure } from "../../util/failure.js";
import { readTextFile } from "../../util/text-file.js";
import { isAsStrict, limitsOfFilter } from "../limits/rules.js";
import { type Candidate, findCandidates, type Skipped } from "./candidates.js";
import { carryLimits, whyOffInRepo } from "./carry-limits.js";
import { type EntryReport, EntryWriter, serverPath } from "./entry-writer.js";
import { withoutSubstitutions } from "./substitutions.js";
import { namesSetInCheckouts } from "./taken-names.js";
import { translateVariables } from "./translate.js";
import { whyNotForAllWorktrees } from "./worktrees.js";

interface ImportOptions {
  repo?: string;
  dryRun?: boolean;
  /** The gateway's, by which the entries' variables are judged. */
  environment: NodeJS.ProcessEnv;
}

export interface ImportedServer extends EntryReport {
  source: Candidate;
  /** Its name in our config. */
  as: string;
  repo?: string;
  /** False if the config already had this very server. */
  isNew: boolean;
  /** Why its client would lose something without its own entry. */
  whyItStays?: string;
}

export interface ImportReport {
  imported: ImportedServer[];
  skipped: Skipped[];
  /** Why a file could not be read. The others are still imported. */
  failures: Failure[];
  isConfigChanged?: boolean;
  secretsFile: string;
  /** The variables that were added to the secrets file. */
  secrets: string[];
}

/** Copies the servers of clients' files into the config. Those that cannot be copied do not stop the others. */
export async function importServers(
  locations: Locations,
  files: string[],
  options: ImportOptions,
): Promise<ImportReport> {
  const { configFile } = locations;
  const { environment } = options;
  const settings = await loadSettingsAndFolders(configFile, { environment });
  const chosen = options.repo === undefined ? undefined : repoNamed(settings, options.repo);
  const { secretsFile } = settings;
  const report: ImportReport = { imported: [], skipped: [], failures: [], secretsFile, secrets: [] };
  const candidates: Candidate[] = [];
  for (const file of files) {
    try {
      const found = await findCandidates(file, settings, locations, chosen);
      const placed = found.flatMap((one) => ("reason" in one ? [] : one));
      report.skipped.push(...found.filter((one) => "reason" in one));
      for (const candidate of placed) {
        const reason = await whyNotForAllWorktrees(candidate, placed);
        if (reason) report.skipped.push({ file, name: candidate.name, reason });
        else candidates.push(candidate);
      }
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      report.failures.push(error);
    }
  }
  if (candidates.length === 0) return report;

  const entries = candidates.map(({ entry }) => entry);
  const namesInCheckouts = await namesSetInCheckouts(settings.repos, entries);
  const plan = (text: string) => {
    const writer = new EntryWriter(settings, text, entries, namesInCheckouts, environment);
    // A project's own entry comes first, since it takes the place of a limit on its user-level namesake.
    for (const candidate of candidates.toSorted((a, b) => Number(!a.destination) - Number(!b.destination))) {
      try {
        report.imported.push(importCandidate(writer, candidate));
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        report.skipped.push({ file: candidate.file, name: candidate.name, reason: error.message });
      }
    }
    for (const server of report.imported) server.whyItStays = whyItStays(writer, server, settings.repos.length);
    report.secrets = writer.secretNames;
    report.isConfigChanged = writer.text !== text;
    return writer;
  };
  if (options.dryRun) plan(textToEdit(readTextFile(configFile)));
  else await editConfig(locations, (text) => plan(text).finish());
  return report;
}

function importCandidate(writer: EntryWriter, source: Candidate): ImportedServer {
  const { name, file, origin, destination, leftOut } = source;
  // VS Code's gallery names a server like "io.github.acme/files".
  const as = name.slice(name.lastIndexOf("/") + 1);
  const repo = destination?.name;
  const subfolder = origin?.repo === repo ? origin?.subfolder : "";
  const { tools: _tools, disabled: _disabled, ...unlimited } = source.entry;
  const { entry: plain, secretCommands } = withoutSubstitutions(as, unlimited, file);
  const entry = translateVariables(splitCommandLine(plain, [origin?.folder ?? "/"]), file, subfolder);

  const isNew = !writer.has(as, entry, source);
  const added = isNew ? writer.add(as, entry, source, secretCommands) : { notes: [], warnings: [] };
  const carried = carryLimits(writer, as, source, isNew);
  const unused = isNew && leftOut.length > 0 ? [`left out what repomux cannot use: ${leftOut.join(", ")}`] : [];
  const warnings = [...carried.warnings, ...unused, ...added.warnings];
  return { source, as, repo, isNew, notes: [...added.notes, ...carried.notes], warnings };
}

function whyItStays(writer: EntryWriter, { source, as, repo }: ImportedServer, repoCount: number): string | undefined {
  const { limits, repoLimits, keyPath } = source;
  const hosted = writer.entryAt(serverPath(as, repo));
  if (source.whyItStays) return source.whyItStays;
  if (!keyPath) return "repomux cannot edit that part of the file";
  const isOffEverywhere = repoCount > 0 && repoLimits.filter(([, { off }]) => off).length === repoCount;
  if (hosted?.disabled || isOffEverywhere) return "it is disabled here";
  if (!isAsStrict(limits, limitsOfFilter(hosted?.tools)))
    return "fewer of its tools run freely here than in that client";
  const [lostIn] = repoLimits.find(([, further]) => !further.off && whyOffInRepo(further, limits)) ?? [];
  return lostIn && `it is disabled in "${lostIn.name}"`;
}
