import { realpath } from "node:fs/promises";
import { relative } from "node:path";
import { isWithin } from "../../src/util/paths.js";
import type { ToolContext } from "./context.js";

/** The gateway's secrets file, if a link to dotfiles puts it in the checkout. No tool serves it, whatever git says. */
export async function secretsFileIn({ repo, checkout }: ToolContext): Promise<string[]> {
  const realOrGiven = (path: string) => realpath(path).catch(() => path);
  const [file, main] = await Promise.all([realOrGiven(repo.secretsFile), realOrGiven(repo.path)]);
  // Once it is committed, every worktree has a copy under the same path.
  const root = [checkout, main].find((folder) => isWithin(file, folder));
  return root ? [relative(root, file)] : [];
}
