// Which entries of repositories' own files the user has trusted. It is in the state directory, out of their reach.

import { join } from "node:path";
import { sortKeys } from "../../protocol/messages.js";
import { findStateDir } from "../../state/locations.js";
import { ensureStateDir, stateFile } from "../../state/state-files.js";
import { withStateLock } from "../../state/state-lock.js";
import { digest } from "../../util/crypto.js";
import type { ToolFilter } from "../file/schema.js";

export interface TrustedEntry {
  /** Of the entry's content. */
  digest: string;
  /** Its tool filter together with its client's rules, which no longer apply once it is hosted here. */
  tools: ToolFilter;
  /** Why it must not run all the same. */
  off?: string;
}

/** By name. */
export type TrustedEntries = Record<string, TrustedEntry>;

interface TrustStore {
  /** By the file's path under the repository's configured path. */
  files?: Record<string, TrustedEntries | undefined>;
  /** Each of those files as it was when it was trusted. */
  texts?: Record<string, string | undefined>;
}

const storeFile = () => stateFile<TrustStore>(findStateDir(), "trusted-servers.json");

export function trustedEntriesOf(repoPath: string, file: string): TrustedEntries {
  return storeFile().read()?.files?.[join(repoPath, file)] ?? {};
}

export function trustedTextOf(repoPath: string, file: string): string | undefined {
  return storeFile().read()?.texts?.[join(repoPath, file)];
}

/** Replaces what is trusted of one file. Without `entries`, nothing of it is. */
export function saveTrust(repoPath: string, file: string, entries?: TrustedEntries, text?: string): Promise<void> {
  ensureStateDir(findStateDir());
  return withStateLock(findStateDir(), "trust", () => {
    const path = join(repoPath, file);
    const { files, texts } = storeFile().read() ?? {};
    // JSON leaves out a key whose value is undefined.
    storeFile().write({ files: { ...files, [path]: entries }, texts: { ...texts, [path]: text } });
  });
}

/** Layout and the order of keys make no difference. */
export function digestOfEntry(entry: unknown): string {
  return digest(JSON.stringify(entry, sortKeys), 64);
}
