import type { Logger } from "../../logging/log.js";
import type { Redactor } from "../../logging/redactor.js";
import { asText, type Fields, sortKeys } from "../../protocol/messages.js";
import { describeToolChange, type ToolChange } from "../../protocol/status.js";
import { stateFile } from "../../state/state-files.js";
import { digest } from "../../util/crypto.js";
import { stringifyExact } from "../../util/exact-json.js";
import { clip } from "../../util/wording.js";

interface StoredChange extends ToolChange {
  /** Digests of where it was seen. An update reaches each checkout in turn, and is still one change. */
  places: string[];
  isDismissed?: true;
}

const MAX_CHANGES = 50;
const MAX_PLACES = 2000;
/** Shared by the definitions of one change, before and after. */
const MAX_DEFINITIONS_LENGTH = 128 * 1024;

/** How servers' tools have changed, each compared with what the same server offered before in the same place. */
export class ToolChanges {
  private readonly file;
  /** Oldest first. */
  private changes: StoredChange[];

  constructor(
    stateDir: string,
    private readonly redactor: Redactor,
    private readonly log: Logger,
  ) {
    this.file = stateFile<{ changes: StoredChange[] }>(stateDir, "tool-changes.json", { fsync: false });
    this.changes = this.file.read()?.changes ?? [];
  }

  get undismissed(): ToolChange[] {
    return this.changes.flatMap(({ places: _places, isDismissed, ...change }) => (isDismissed ? [] : change));
  }

  note(server: string, where: string, before: Fields[], after: Fields[]): void {
    const difference = differenceOf(definitionsByName(before), definitionsByName(after));
    if (Object.values(difference).every(({ length }) => length === 0)) return;
    const id = digest(
      stringifyExact([server, difference, after.filter(({ name }) => difference.added.includes(asText(name)))]),
    );
    const place = digest(where, 8);
    const known = this.changes.find((change) => change.id === id);
    if (known && !known.places.includes(place)) {
      known.places = [...known.places, place].slice(-MAX_PLACES);
    } else {
      const room = MAX_DEFINITIONS_LENGTH / (2 * difference.changed.length);
      const kept = (definition: string) => clip(this.redactor.redact(definition), Math.max(room, 8));
      const changed = difference.changed.map(({ name, ...sides }) => ({
        name,
        before: kept(sides.before),
        after: kept(sides.after),
      }));
      this.add({ id, server, time: new Date().toISOString(), ...difference, changed, places: [place] });
    }
    this.save();
  }

  dismiss(id: string): void {
    for (const change of this.changes) if (change.id === id) Object.assign(change, { isDismissed: true, changed: [] });
    this.save();
  }

  private add(change: StoredChange): void {
    this.log.warn(describeToolChange(change));
    this.changes = [...this.changes.filter(({ id }) => id !== change.id), change];
    if (this.changes.length <= MAX_CHANGES) return;
    // A server that keeps changing must not push out another's change.
    const oldest =
      this.changes.find(({ isDismissed }) => isDismissed) ??
      this.changes.slice(0, -1).find(({ server }) => server === change.server);
    this.changes.splice(oldest ? this.changes.indexOf(oldest) : 0, 1);
  }

  private save(): void {
    this.file.writeOrWarn({ changes: this.changes }, this.log);
  }
}

function definitionsByName(tools: Fields[]): Map<string, string> {
  return new Map(tools.map((tool) => [asText(tool.name), stringifyExact(tool, sortKeys, 2)]));
}

function differenceOf(before: Map<string, string>, after: Map<string, string>) {
  const changed = [...after].flatMap(([name, now]) => {
    const earlier = before.get(name);
    return earlier === undefined || earlier === now ? [] : { name, before: earlier, after: now };
  });
  return {
    added: [...after.keys()].filter((name) => !before.has(name)),
    removed: [...before.keys()].filter((name) => !after.has(name)),
    changed,
  };
}
