// The files of a commit, read without a fetch and under the rules that hold for files on disk.
import { Failure } from "../../../src/util/failure.js";
import type { ToolContext } from "../context.js";
import { git, parseEntries, partialCloneAdvice, requireCommit, type TreeEntry } from "../git/git.js";
import { listHidden, readFileAt } from "../git/history.js";
import { quote } from "../paths.js";
import { MAX_SOURCE_BYTES } from "../source-file.js";
import { forbiddenIn } from "./ignored.js";
import type { SkippedFiles } from "./wording.js";

export interface CommitFile {
  path: string;
  bytes: Buffer;
  /** It is ignored now, so it may be counted but not shown. */
  isIgnored: boolean;
}

const SYMLINK = "120000";
const SUBMODULE = "160000";
/** A batch is held in memory, and decoded in one turn of the event loop. */
const BATCH_BYTES = 4 * 1024 * 1024;

export class CommitFiles {
  private constructor(
    private readonly context: ToolContext,
    private readonly commit: string,
    /** The objects of the commit that a partial clone lacks. */
    private readonly missing: Set<string>,
  ) {}

  static async at(context: ToolContext, ref: string): Promise<CommitFiles> {
    const commit = await requireCommit(context, ref);
    const objects = await git(context, ["rev-list", "--objects", "--no-walk", "--missing=print", commit, "--"]);
    return new CommitFiles(context, commit, new Set(objects.match(/(?<=^\?)[0-9a-f]+$/gm)));
  }

  /** As in "3 files in commit 0123456789ab". */
  get where(): string {
    return `in commit ${this.commit.slice(0, 12)}`;
  }

  async read(path: string): Promise<Buffer> {
    const entry = (await this.list(path)).find((found) => found.path === path);
    if (entry && this.missing.has(entry.id))
      throw new Failure(`${quote(path)} ${this.where} has not been fetched.${await partialCloneAdvice(this.context)}`);
    return readFileAt(this.context, this.commit, path, "code_read");
  }

  /** The wanted files in the order of their paths. Those that cannot be read are added to `skipped`. */
  async *inBatches(isWanted: (path: string) => boolean, skipped: SkippedFiles): AsyncGenerator<CommitFile[]> {
    const { context } = this;
    const all = await this.list(".");
    const [hidden, isForbidden] = await Promise.all([listHidden(context, this.commit), forbiddenIn(context)]);
    const ignored = new Set(hidden);
    const entries = all.filter(({ path, mode, id }) => {
      if (mode === SYMLINK || isForbidden(path)) return false;
      // A glob picks files, and a submodule may hold any.
      if (mode !== SUBMODULE && !isWanted(path)) return false;
      const reason = mode === SUBMODULE ? "submodule" : this.missing.has(id) && "not fetched by this partial clone";
      if (reason) skipped.add(reason, path);
      return !reason;
    });
    const sizes = (await this.catFile("--batch-check=%(objectsize)", entries)).split("\n").map(Number);
    let batch: (TreeEntry & { size: number })[] = [];
    let batchBytes = 0;
    for (const [index, entry] of entries.entries()) {
      const size = sizes[index] ?? 0;
      if (size > MAX_SOURCE_BYTES) skipped.add("huge", entry.path);
      else {
        batch.push({ ...entry, size });
        batchBytes += size;
      }
      if (batchBytes < BATCH_BYTES && index < entries.length - 1) continue;
      // With an empty format, each content stands between two line breaks.
      const output = Buffer.from(await this.catFile("--batch=", batch), "latin1");
      let end = -1;
      yield batch.map(({ path, size }) => {
        end += size + 2;
        return { path, bytes: output.subarray(end - size, end), isIgnored: ignored.has(path) };
      });
      [batch, batchBytes] = [[], 0];
    }
  }

  private async list(path: string): Promise<TreeEntry[]> {
    return parseEntries(await git(this.context, ["ls-tree", "-r", "-z", this.commit, "--", path]));
  }

  /** Latin-1 maps each byte to one character, so the files' own bytes come back. */
  private catFile(option: string, entries: TreeEntry[]): Promise<string> {
    const input = entries.map(({ id }) => `${id}\n`).join("");
    return git(this.context, ["cat-file", "--buffer", option], { input, encoding: "latin1" });
  }
}
