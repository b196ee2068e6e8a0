import { type Dirent, readdirSync } from "node:fs";
import type { ToolContext } from "../context.js";
import { forEachYielding } from "./for-each-yielding.js";
import { hiddenIn, type Ignored } from "./ignored.js";

/** The regular files of the checkout but the `ignored` ones, in a third of the time that `rg --files` takes. */
export async function listOnDisk(context: ToolContext, ignored: Ignored) {
  const hidden = new Set(ignored.entries);
  const found = { paths: [] as string[], hasUnreadable: false };
  const entriesIn = (folder: string): Dirent[] => {
    try {
      return readdirSync(`${context.checkout}/${folder}`, { withFileTypes: true });
    } catch {
      found.hasUnreadable = true;
      return [];
    }
  };
  /** Each folder but the checkout's own, which is "", ends with a slash. */
  const listCheckout = async (root: string): Promise<void> => {
    const folders = [root];
    const nested: string[] = [];
    await forEachYielding(folders, (folder) => {
      const entries = entriesIn(folder);
      if (folder !== root && entries.some(({ name }) => name === ".git")) return nested.push(folder);
      for (const entry of entries) {
        const path = `${folder}${entry.name}${entry.isDirectory() ? "/" : ""}`;
        if (entry.name === ".git" || hidden.has(path.normalize()) || ignored.isForbidden(path)) continue;
        if (entry.isDirectory()) folders.push(path);
        else if (entry.isFile()) found.paths.push(path);
      }
    });
    await Promise.all(nested.map(listNested));
  };
  const listNested = async (folder: string) => {
    // Git lists an ignored submodule as it does a file.
    const name = folder.slice(0, -1);
    if (hidden.has(name.normalize())) return;
    for (const entry of await hiddenIn(context, name)) hidden.add(entry);
    if (!hidden.has(folder.normalize())) await listCheckout(folder);
  };
  await listCheckout("");
  return found;
}
