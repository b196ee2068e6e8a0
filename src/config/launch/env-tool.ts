// What direnv and mise have in common.
import { dirname } from "node:path";
import { nearestCheckout } from "../../git/checkout.js";
import type { GroupResult } from "../../supervision/run-in-group.js";
import { Failure } from "../../util/failure.js";
import { isWithin } from "../../util/paths.js";

/** Runs the tool in a folder, with more variables if there are any. */
export type RunTool = (folder: string, args: string[], env?: Changes) => Promise<GroupResult>;

/** A variable that is null is removed. */
export type Changes = Record<string, string | null>;

export interface ToolSite {
  checkout: string;
  /** The main checkout, if `checkout` is another worktree of it. */
  main?: string;
  run: RunTool;
}

export interface ToolVariables {
  source: string;
  changes: Changes;
  complaint?: string;
}

export function outputOf(tool: string, folder: string, { stdout, problem }: GroupResult): string {
  if (problem) throw new Failure(`${tool} in ${folder} ${problem}`);
  return stdout;
}

export function parseAnswer<Value>(tool: string, folder: string, json: string): Record<string, Value> {
  try {
    return JSON.parse(json || "{}");
  } catch {
    // The parser's message would quote the values.
    throw new Failure(`${tool} in ${folder} did not answer with JSON. Check that it works there.`);
  }
}

/** Both tools look upwards, so in a worktree that lies inside another checkout they find that one's files. */
export async function isOfOtherCheckout(file: string, checkout: string): Promise<boolean> {
  const [own, owner] = [await nearestCheckout(checkout), await nearestCheckout(dirname(file))];
  return (
    owner !== undefined && owner.commonDir === own?.commonDir && owner.root !== own.root && isWithin(file, owner.root)
  );
}

/** Running without the variables is how a worktree reaches the wrong database, so the start is refused instead. */
export function untrusted(tool: string, situation: string, command: string): Failure {
  return new Failure(
    `${situation}. If you trust it, run: ${command}\n` +
      `To do without ${tool}, set "checkoutEnv": { "${tool}": false } for the repository.`,
  );
}
