import { statSync } from "node:fs";

const ofThisTurn = new Map<string, number | undefined>();

/**
 * Tells a folder from one that was made again at its path. Undefined if there is none.
 * The calls of one turn of the event loop arrived together, so they share one system call.
 */
export function inodeOf(path: string): number | undefined {
  if (ofThisTurn.size === 0) setImmediate(() => ofThisTurn.clear());
  if (!ofThisTurn.has(path)) ofThisTurn.set(path, readInode(path));
  return ofThisTurn.get(path);
}

function readInode(path: string): number | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })?.ino;
  } catch {
    return undefined;
  }
}
