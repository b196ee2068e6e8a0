import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type WriteFileAtomic from "write-file-atomic";
import { Failure, isDiskFull, messageOf } from "../util/failure.js";

const require = createRequire(import.meta.url);

export interface WriteOptions {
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
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // The library's own write ignores a short count, so a full disk would leave a cut file. `writeFileSync` throws.
  writeFileAtomic.sync(file, "", { mode, fsync, tmpfileCreated: (temporary) => writeFileSync(temporary, content) });
}

/** A JSON file in the state directory, stamped with its format version. */
export class StateFile<T extends object> {
  constructor(
    readonly path: string,
    private readonly format: number,
    private readonly writeOptions: WriteOptions = {},
  ) {}

  /** Undefined when the file is missing, damaged or of another format. */
  read(): T | undefined {
    try {
      const { format, ...content } = JSON.parse(readFileSync(this.path, "utf8"));
      return format === this.format ? content : undefined;
    } catch {
      return undefined;
    }
  }

  write(content: T): void {
    writeAtomically(this.path, `${JSON.stringify({ format: this.format, ...content })}\n`, 0o600, this.writeOptions);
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
    rmSync(this.path, { force: true });
  }
}
