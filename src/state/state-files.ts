import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type WriteFileAtomic from "write-file-atomic";
import { parseExact, stringifyExact } from "../util/exact-json.js";
import { Failure, isDiskFull, messageOf } from "../util/failure.js";
import { overwrite } from "./in-place.js";

const require = createRequire(import.meta.url);

/** The files that a gateway needs as a whole, each with the format that this version writes. */
const FORMATS = {
  "agent-instances.json": 1,
  "credentials.json": 1,
  "dashboard.json": 1,
  "last-valid-config.json": 1,
  "links.json": 1,
  "profile-tokens.json": 1,
  "repository-names.json": 1,
  "run.json": 1,
  "sessions.json": 1,
  "tool-changes.json": 1,
  "trusted-servers.json": 1,
  "worktrees.json": 1,
};

interface WriteOptions {
  /** False skips the wait for the disk. Use it for a file that is cheap to lose in a power cut, such as a cache. */
  fsync?: boolean;
}

export function ensureStateDir(stateDir: string): void {
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    chmodSync(stateDir, 0o700);
    // The directory holds tokens, and some people's whole home is a repository.
    const ignoreFile = join(stateDir, ".gitignore");
    if (!existsSync(ignoreFile)) writeFileSync(ignoreFile, "*\n", { mode: 0o600 });
  } catch (error) {
    if (isDiskFull(error)) throw error;
    throw new Failure(
      `Cannot use the state directory ${stateDir}: ${messageOf(error)}. Fix its owner, or set REPOMUX_STATE_DIR.`,
    );
  }
}

/** Replaces a file so that a reader, even after a power cut, sees the old content or the new and never a part. */
export function writeAtomically(
  file: string,
  content: string | Uint8Array,
  mode = 0o600,
  { fsync = true }: WriteOptions = {},
): void {
  // Loaded on first use, because most workers never write a file.
  const writeFileAtomic: typeof WriteFileAtomic = require("write-file-atomic");
  // The library's exit hook undoes Node's ignoring of this signal, so a write past `ulimit -f` would end the process.
  if (process.listenerCount("SIGXFSZ") === 0) process.on("SIGXFSZ", () => {});
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // The library's own write ignores a short count, so a full disk would leave a cut file. `writeFileSync` throws.
  // https://github.com/coder/xum/pull/4282
  writeFileAtomic.sync(file, "", { mode, fsync, tmpfileCreated: (temporary) => writeFileSync(temporary, content) });
}

interface StateFileOptions extends WriteOptions {
  /** A cache is rebuilt, whichever version wrote it. */
  isCache?: boolean;
  /** Spaces at the end of the file, into which `writeOrOverwrite` can grow on a full disk. */
  spareBytes?: number;
}

/**
 * A JSON file in the state directory, stamped with its format version. Unless it is a cache, one of a newer format is
 * neither read, written nor removed: each of these throws, since what the newer repomux stored would be lost.
 */
export class StateFile<T extends object> {
  constructor(
    readonly path: string,
    private readonly format: number,
    private readonly options: StateFileOptions = {},
  ) {}

  /** Undefined when the file is missing, damaged or of an older format. */
  read(): T | undefined {
    const { format, ...content } = this.parse();
    if (format > this.format && !this.options.isCache) {
      throw new Failure(
        `${this.path} was written by a newer repomux (format ${format}, and this version knows ${this.format}), ` +
          "so it is left as it is. Install the newer repomux, or move that file away to do without what it holds.",
      );
    }
    return format === this.format ? (content as T) : undefined;
  }

  write(content: T): void {
    this.assertNotNewer();
    writeAtomically(this.path, this.textOf(content) + " ".repeat(this.options.spareBytes ?? 0), 0o600, this.options);
  }

  /** For content that must be stored even where no new file can be. A power cut may then leave the file damaged. */
  writeOrOverwrite(content: T): void {
    try {
      this.write(content);
    } catch {
      this.assertNotNewer();
      overwrite(this.path, this.textOf(content));
    }
  }

  /** For a file that the gateway can go on without, as on a full disk. */
  writeOrWarn(content: T, log: { warn(message: string): void }): void {
    try {
      this.write(content);
    } catch (error) {
      log.warn(`Cannot save ${this.path}: ${messageOf(error)}`);
    }
  }

  remove(): void {
    this.assertNotNewer();
    rmSync(this.path, { force: true });
  }

  assertNotNewer(): void {
    if (!this.options.isCache) this.read();
  }

  private textOf(content: T): string {
    return `${stringifyExact({ format: this.format, ...content })}\n`;
  }

  private parse(): { format: number } {
    try {
      return { ...(parseExact(readFileSync(this.path, "utf8")) as { format: number }) };
    } catch {
      return { format: 0 };
    }
  }
}

export function stateFile<T extends object>(
  stateDir: string,
  name: keyof typeof FORMATS,
  options?: WriteOptions,
): StateFile<T> {
  return new StateFile(join(stateDir, name), FORMATS[name], options);
}

/** A gateway checks this before it starts, so that it does not fail halfway or at some later call. */
export function assertNoNewerState(stateDir: string): void {
  for (const [name, format] of Object.entries(FORMATS)) new StateFile(join(stateDir, name), format).assertNotNewer();
}
