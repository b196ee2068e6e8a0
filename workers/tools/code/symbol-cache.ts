import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { utimes } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pruneCache } from "../../../src/state/prune-cache.js";
import { StateFile } from "../../../src/state/state-files.js";
import { digest } from "../../../src/util/crypto.js";
import { VERSION } from "../../../src/util/installation.js";
import type { ParsedFile } from "../../symbols/definition.js";
import { type Language, readQuery } from "../../symbols/languages.js";

type Entry = { checksum: string; parsed: ParsedFile };

const FORMAT = 2;
/**
 * Keys spread evenly over 256 folders, so a bound on each bounds the whole, and no step reads the whole. The entry of
 * a large file would empty such a folder, so those have one of their own. Together they hold 512 MiB.
 */
const MAX_FOLDER_BYTES = 1.75 * 1024 ** 2;
const LARGE = { folder: "large", fromSourceBytes: 256 * 1024, maxBytes: 64 * 1024 ** 2 };

const GRAMMARS_VERSION: string = createRequire(import.meta.url)("@vscode/tree-sitter-wasm/package.json").version;

/**
 * What was parsed from each file, by its content, for all workers, worktrees and restarts. It only saves time:
 * a damaged entry counts as missing, and a failed write is ignored.
 */
export class SymbolCache {
  private readonly extractorVersions = new Map<Language, string>();

  constructor(private readonly stateDir: string) {}

  /** The key covers everything that the result depends on: the content, the grammar, the query and our version. */
  keyOf(language: Language, content: Buffer): string {
    const extractorVersion =
      this.extractorVersions.get(language) ??
      digest([VERSION, GRAMMARS_VERSION, language.grammar, language.ignoredText, readQuery(language)].join());
    this.extractorVersions.set(language, extractorVersion);
    const hash = createHash("sha256").update(extractorVersion).update(content).digest("hex");
    return `${content.length >= LARGE.fromSourceBytes ? LARGE.folder : hash.slice(0, 2)}/${hash.slice(2)}`;
  }

  get(key: string): ParsedFile | undefined {
    const file = this.fileOf(key);
    const { checksum, parsed } = new StateFile<Entry>(file, FORMAT, { isCache: true }).read() ?? {};
    if (!parsed || checksum !== checksumOf(key, parsed)) return undefined;
    const now = new Date();
    utimes(file, now, now).catch(() => {});
    return parsed;
  }

  set(key: string, parsed: ParsedFile): void {
    const file = this.fileOf(key);
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      // The checksum shows an entry that was cut off, and an atomic write would take ten times as long.
      writeFileSync(file, JSON.stringify({ format: FORMAT, checksum: checksumOf(key, parsed), parsed }), {
        mode: 0o600,
      });
      pruneCache(dirname(file), { maxBytes: dirname(key) === LARGE.folder ? LARGE.maxBytes : MAX_FOLDER_BYTES });
    } catch {
      // A full disk must not fail a search.
    }
  }

  private fileOf(key: string): string {
    return join(this.stateDir, "symbols", `${key}.json`);
  }
}

function checksumOf(key: string, parsed: ParsedFile): string {
  return digest(key + JSON.stringify(parsed));
}
