// What two snapshots have both changed since they parted.
import type { SharedFile } from "../../../../src/builtins/overlaps.js";
import { Failure } from "../../../../src/util/failure.js";
import type { CheckoutContext } from "../../context.js";
import { shownPath } from "../../paths.js";
import { entriesOf, git, tryGit } from "../git.js";
import { type Change, takeChange } from "../log-entries.js";
import { findConflicts } from "./conflicts.js";
import type { Snapshot } from "./snapshot.js";

/** A rename is found under both its names. */
type Changes = Map<string, Change>;

const VERBS: Record<string, string> = { A: "added", D: "deleted", M: "modified", T: "changed in type" };

/** Most worktrees part at the same few commits, so what git has worked out once is kept for the call. */
export class Comparer {
  private readonly bases = new Map<string, Promise<string[]>>();
  private readonly changes = new Map<string, Promise<Changes>>();

  /** `context` is apart from the repository. */
  async sharedFiles(context: CheckoutContext, ours: Snapshot, theirs: Snapshot): Promise<SharedFile[]> {
    const heads = [ours.head, theirs.head].sort();
    const [base = "", ...otherBases] = await once(this.bases, heads.join(), () => findBases(context, heads));
    if (base === ours.commit || base === theirs.commit) return [];
    const changesOf = ({ commit }: Snapshot) =>
      once(this.changes, base + commit, () => readChanges(context, base, commit));
    const [here, there] = await Promise.all([changesOf(ours), changesOf(theirs)]);
    const shared = [...here.keys()].filter((name) => there.has(name));
    // After merges in both directions, the changes since one base do not show all that can conflict.
    const mayConflict = shared.length > 0 || otherBases.length > 0 || mayClash(here, there) || mayClash(there, here);
    if (!mayConflict) return [];

    const oldNameOf = (name: string) => (here.get(name) ?? there.get(name))?.names[0];
    const conflictsByFile = new Map<string, string[]>();
    for (const { paths, description } of await findConflicts(context, ours.commit, theirs.commit)) {
      const path = paths.map(oldNameOf).find(Boolean) ?? paths[0] ?? "";
      conflictsByFile.set(path, [...(conflictsByFile.get(path) ?? []), description]);
    }
    const files = new Set([...conflictsByFile.keys(), ...shared.flatMap((name) => oldNameOf(name) ?? [])]);
    return [...files].map((path) => {
      const changeIn = (own: Changes, other: Changes) => own.get(path) ?? own.get(other.get(path)?.names[1] ?? "");
      const sides = [
        describeChange(changeIn(here, there), path, ours, "here"),
        describeChange(changeIn(there, here), path, theirs, "there"),
      ];
      const detail = [...new Set(conflictsByFile.get(path)), sides.filter(Boolean).join(", ")]
        .filter(Boolean)
        .join("; ");
      return { path, detail, isConflict: conflictsByFile.has(path) };
    });
  }
}

/** Without a file in common, a new name can still lie in a folder that the other side has renamed, or made a file of. */
function mayClash(adding: Changes, other: Changes): boolean {
  const hasStatus = (changes: Changes, letters: string) =>
    [...changes.values()].some(({ status }) => letters.includes(status));
  const isBelowFile = (name: string) => [...name.matchAll(/\//g)].some(({ index }) => other.has(name.slice(0, index)));
  return hasStatus(adding, "AR") && (hasStatus(other, "DR") || [...adding.keys()].some(isBelowFile));
}

function once<T>(known: Map<string, Promise<T>>, key: string, work: () => Promise<T>): Promise<T> {
  const result = known.get(key) ?? work();
  known.set(key, result);
  return result;
}

async function findBases(context: CheckoutContext, heads: string[]): Promise<string[]> {
  const { stdout, stderr } = await tryGit(context, ["merge-base", "--all", ...heads]);
  if (!stdout) throw new Failure(stderr || "they share no history in this clone");
  return stdout.trim().split("\n");
}

async function readChanges(context: CheckoutContext, base: string, commit: string): Promise<Changes> {
  const changes: Changes = new Map();
  const fields = entriesOf(await git(context, ["diff-tree", "-r", "-z", "-M", base, commit])).reverse();
  for (let header = fields.pop(); header !== undefined; header = fields.pop()) {
    const change = takeChange(header, fields);
    for (const name of change.names) changes.set(name, change);
  }
  return changes;
}

function describeChange(change: Change | undefined, path: string, { uncommitted }: Snapshot, side: string): string {
  if (!change) return "";
  const [oldName = "", newName = ""] = change.names;
  const renamed = oldName === path ? `renamed to ${shownPath(newName)}` : `renamed from ${shownPath(oldName)}`;
  return `${VERBS[change.status] ?? renamed} ${side}${change.names.some((name) => uncommitted.has(name)) ? " (uncommitted)" : ""}`;
}
