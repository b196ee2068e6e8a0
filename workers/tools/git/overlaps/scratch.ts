// A git folder of our own, which borrows the repository's objects. Snapshots and merges write only there.
import { copyFile, mkdir, mkdtemp, readdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { exists } from "../../../../src/git/checkout.js";
import { readOrEmpty } from "../../../../src/git/pointer-file.js";
import type { CheckoutContext, ToolContext } from "../../context.js";
import { git } from "../git.js";
import { findCommonDir } from "../worktrees.js";

/** A length that no marker in a file's own text has. */
export const MARKER_LENGTH = 43;
/** Far longer than any call takes, so a folder of that age was left by a worker that was killed. */
const LEFT_BEHIND_MS = 600_000;
/** With no config there is no merge driver, which could write anywhere. */
const WITHOUT_CONFIG = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_COUNT: "0" };

export class Scratch {
  private indexCount = 0;

  private constructor(private readonly folder: string) {}

  /** The folder is removed when `work` has ended. */
  static async during<T>(context: ToolContext, work: (scratch: Scratch) => Promise<T>): Promise<T> {
    const parent = join(context.stateDir, "scratch");
    await mkdir(parent, { recursive: true, mode: 0o700 });
    await removeLeftBehind(parent);
    const scratch = new Scratch(await mkdtemp(join(parent, "overlaps-")));
    try {
      await scratch.borrowFrom(context);
      return await work(scratch);
    } finally {
      await rm(scratch.folder, { recursive: true, force: true });
    }
  }

  /** Git knows nothing of the repository but its objects, and the attributes in the checkout. */
  apart({ repo, checkout, cancellation }: CheckoutContext, env: Record<string, string> = {}): CheckoutContext {
    const gitEnv = { ...WITHOUT_CONFIG, GIT_DIR: this.folder, GIT_WORK_TREE: checkout, ...env };
    // There is no config here to distrust, and to override a merge driver would define it.
    return { repo: { ...repo, isDiscovered: false }, checkout, cancellation, gitEnv };
  }

  /** The variables with which git writes a new index, and any objects, here. */
  newIndex(): Record<string, string> {
    return {
      GIT_INDEX_FILE: join(this.folder, `index-${this.indexCount++}`),
      GIT_OBJECT_DIRECTORY: join(this.folder, "objects"),
    };
  }

  /** Git LFS keeps a copy of each file that it filters. */
  get lfsStorage(): string {
    return join(this.folder, "lfs");
  }

  private async borrowFrom(context: CheckoutContext): Promise<void> {
    const { folder } = this;
    const [commonDir, format] = await Promise.all([
      findCommonDir(context),
      git(context, ["rev-parse", "--show-object-format"]),
    ]);
    const init = ["init", "--bare", "--template=", `--object-format=${format.trim()}`, folder];
    await git({ ...this.apart(context), gitEnv: WITHOUT_CONFIG }, init);
    await writeFile(join(folder, "objects/info/alternates"), `${join(commonDir, "objects")}\n`);
    const attributes = await readOrEmpty(join(commonDir, "info/attributes"));
    await mkdir(join(folder, "info"));
    await writeFile(join(folder, "info/attributes"), `${attributes}\n* conflict-marker-size=${MARKER_LENGTH}\n`);
    if (await exists(join(commonDir, "shallow"))) await copyFile(join(commonDir, "shallow"), join(folder, "shallow"));
  }
}

async function removeLeftBehind(parent: string): Promise<void> {
  for (const name of await readdir(parent)) {
    // Another call may be removing it.
    const info = await stat(join(parent, name)).catch(() => undefined);
    if (info && Date.now() - info.mtimeMs > LEFT_BEHIND_MS)
      await rm(join(parent, name), { recursive: true, force: true });
  }
}
