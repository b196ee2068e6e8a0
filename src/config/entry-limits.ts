// A limit fails closed: one that is misspelt, or that has no counterpart here, turns off what it was meant to limit.
import { type Fields, fieldsOf, isFields } from "../protocol/messages.js";

/** An entry's `tools` as it is written. */
export interface WrittenFilter {
  allow?: string[];
  deny?: string[];
}

export interface EntryFilter {
  filter: WrittenFilter;
  /** The keys that it was read from. */
  usedKeys: string[];
  /** The parts of those keys that could not be read. */
  unread: string[];
}

const ALLOW_KEYS = ["includeTools", "enabled_tools", "enabledTools", "allowedTools"];
const DENY_KEYS = ["excludeTools", "disabled_tools", "disabledTools"];
/** Codex's modes in which it asks no more than it does by default. */
const UNRESTRICTED_MODES: unknown[] = [undefined, "auto", "approve"];

/** Keys that hold nothing back, in lower case and without punctuation. */
const HARMLESS_KEYS = new Set(
  [
    // Ours, which the schema reads.
    "command url type oauth prefix scope concurrency maxinstances protocol roots",
    // They describe the server.
    "name id title label displayname description tooldescription instructions icon icons iconpath version author",
    "homepage website repository docs documentation license category tags comment comments note notes todo",
    "metadata source gallery registry settings",
    // They spare the user a question.
    "alwaysallow autoapprove autoapprovedtools autoallow trust",
    // They say how a client starts, reaches or shows the server.
    "transport transporttype serverurl auth authprovidertype oauthresource requestoptions required autostart lifecycle",
    "interactive dev debug stderr watchpaths retries alwaysload defertools deferloading toolsearch toolprefix",
    "supportsparalleltoolcalls outputtokenlimit",
  ].flatMap((words) => words.split(" ")),
);
const HARMLESS_WHEN_FALSE = ["readonly", "sandbox", "sandboxenabled", "remote"];

/** Whether an entry may run although this key of it is not read. Any key that we do not know may be a limit. */
export function isHarmless(key: string, value: unknown): boolean {
  const word = key.toLowerCase().replace(/[^a-z]/g, "");
  const isComment = !/^[a-z]/i.test(key) || key.startsWith("x-");
  if (isComment || value === null || word.includes("timeout")) return true;
  return HARMLESS_KEYS.has(word) || (value === false && HARMLESS_WHEN_FALSE.includes(word));
}

/** Reads the tool filter of an entry, in our spelling or any client's. */
export function readEntryFilter(written: Fields): EntryFilter {
  const result: EntryFilter = { filter: {}, usedKeys: [], unread: [] };
  const add = (list: keyof WrittenFilter, key: string, value: unknown) => {
    const names = [value].flat();
    // Of two lists of what is allowed, one would widen the other.
    if (!names.every((name) => typeof name === "string") || (list === "allow" && result.filter.allow))
      return void result.unread.push(key);
    // Gemini takes "name(anything)" for the name.
    const patterns = [...(result.filter[list] ?? []), ...names.map((name) => name.replace(/\(.*/s, ""))];
    if (list === "allow" || patterns.length > 0) result.filter[list] = patterns;
  };

  for (const key of [...ALLOW_KEYS, ...DENY_KEYS, "tools"].filter((candidate) => written[candidate] != null)) {
    result.usedKeys.push(key);
    if (key !== "tools" || !isFields(written.tools)) add(DENY_KEYS.includes(key) ? "deny" : "allow", key, written[key]);
  }
  for (const [key, value] of Object.entries(fieldsOf(written.tools))) {
    // Codex has a table for each tool.
    if (isFields(value) && key !== "allow" && key !== "deny") {
      const { enabled, approval_mode: mode, ...others } = value;
      const hasOtherLimit = Object.entries(others).some(([name, other]) => !isHarmless(name, other));
      if (enabled === false) add("deny", key, key);
      else if (!UNRESTRICTED_MODES.includes(mode) || hasOtherLimit) result.unread.push(`tools.${key}`);
    } else if (key === "allow" || key === "deny") add(key, `tools.${key}`, value);
    else if (/^\w/.test(key)) result.unread.push(`tools.${key}`);
  }
  if (UNRESTRICTED_MODES.includes(written.default_tools_approval_mode))
    result.usedKeys.push("default_tools_approval_mode");
  return result;
}
