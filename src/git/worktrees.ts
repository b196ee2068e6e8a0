import { readdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { readMetadataFile } from "./pointer-file.js";

/** The folders that a repository lists as its linked worktrees, whether or not they still are. */
export async function recordedWorktreeRoots(commonDir: string): Promise<string[]> {
  const roots: string[] = [];
  for (const name of await readdir(join(commonDir, "worktrees")).catch(() => [])) {
    const record = join(commonDir, "worktrees", name);
    const dotGit = await readMetadataFile(join(record, "gitdir")).catch(() => "");
    if (dotGit) roots.push(dirname(resolve(record, dotGit)));
  }
  return roots;
}
