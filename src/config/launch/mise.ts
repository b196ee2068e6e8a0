import { shellWord } from "../../util/wording.js";
import { outputOf, parseChanges, type RunTool, type ToolSite, type ToolVariables, untrusted } from "./env-tool.js";

/** Without this, mise asks the network about every tool that is not installed. */
const OFFLINE = { MISE_OFFLINE: "1" };

/** Undefined where mise has nothing to give. */
export async function miseVariables({ checkout, main, run }: ToolSite): Promise<ToolVariables | undefined> {
  const trust = await trustOfNearestConfig(checkout, run);
  if (trust === undefined) return undefined;
  if (trust === "untrusted" && main !== undefined && (await trustOfNearestConfig(main, run)) === "trusted")
    throw untrusted(
      "mise",
      `mise trusts the main checkout, but not ${checkout}`,
      `mise trust -C ${shellWord(checkout)}`,
    );
  // Some files, such as .tool-versions, are listed as untrusted but need no trust. mise refuses the others itself.
  const result = await run(checkout, ["env", "--json"], OFFLINE);
  if (trust === "untrusted" && result.problem && /not trusted/.test(result.stderr)) return undefined;
  return { source: "mise", changes: parseChanges("mise", checkout, outputOf("mise", checkout, result)) };
}

/** mise lists each folder that has a config, from the outermost to the nearest. */
async function trustOfNearestConfig(folder: string, run: RunTool): Promise<string | undefined> {
  const listing = outputOf("mise", folder, await run(folder, ["trust", "--show"], OFFLINE));
  return [...listing.matchAll(/: (trusted|untrusted)$/gm)].at(-1)?.[1];
}
