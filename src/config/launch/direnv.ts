import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { quoteEnd } from "../../supervision/run-in-group.js";
import { Failure } from "../../util/failure.js";
import { shellWord } from "../../util/wording.js";
import {
  type Changes,
  isOfOtherCheckout,
  outputOf,
  parseAnswer,
  type RunTool,
  type ToolSite,
  type ToolVariables,
  untrusted,
} from "./env-tool.js";

interface Envrc {
  file: string;
  /** "edited" is a file that was allowed as it was before. */
  trust: "allowed" | "edited" | "none";
}

/** bash stops at such a line, and direnv still reports success with what came before it. */
const SYNTAX_ERROR = /\d: (syntax error|unexpected EOF)/;
const PROGRESS = /^.*direnv: (loading|export) .*$/gm;

/** `earlier` is what mise has set, which the `.envrc` builds on. Undefined where direnv has nothing to give. */
export async function direnvVariables(site: ToolSite, earlier: Changes): Promise<ToolVariables | undefined> {
  const { checkout, main, run } = site;
  const envrc = await findEnvrc(checkout, run);
  if (!envrc) return undefined;
  const { file, trust } = envrc;
  if (trust !== "none" && (await isOfOtherCheckout(file, checkout))) {
    const situation = `direnv would load ${file}, which is another checkout's. Give ${checkout} its own .envrc`;
    throw untrusted("direnv", situation, `direnv allow ${shellWord(checkout)}`);
  }
  const allow = `direnv allow ${shellWord(file)}`;
  if (trust === "edited") throw untrusted("direnv", `${file} has changed since direnv was told to trust it`, allow);
  if (trust === "none") {
    const inMain = main === undefined ? undefined : await findEnvrc(main, run);
    if (!inMain || inMain.trust === "none") return undefined;
    throw untrusted("direnv", `direnv trusts the main checkout, but not ${file}`, allow);
  }
  const result = await run(checkout, ["export", "json"], earlier);
  const changes = parseAnswer<string | null>("direnv", checkout, outputOf("direnv", checkout, result));
  if (SYNTAX_ERROR.test(result.stderr)) throw new Failure(`direnv could not read ${file}${quoteEnd(result.stderr)}`);
  const withoutBookkeeping = Object.entries(changes).filter(([name]) => !name.startsWith("DIRENV_"));
  const said = result.stderr.replace(PROGRESS, "").trim();
  const complaint = said ? `direnv said${quoteEnd(said)}` : undefined;
  return { source: `direnv (${file})`, changes: Object.fromEntries(withoutBookkeeping), complaint };
}

/** Reads the text form of `direnv status`, since versions before 2.33 have no other. It runs no `.envrc`. */
async function findEnvrc(folder: string, run: RunTool): Promise<Envrc | undefined> {
  const status = outputOf("direnv", folder, await run(folder, ["status"]));
  const field = (name: string) => new RegExp(`^Found RC ${name} (.*)$`, "m").exec(status)?.[1];
  const [file, allowed, allowPath] = [field("path"), field("allowed"), field("allowPath")];
  if (file === undefined) return undefined;
  // Since 2.33, 0 means allowed, 1 not allowed and 2 denied.
  if (allowed === "true" || allowed === "0") return { file, trust: "allowed" };
  const wasAllowed = allowed !== "2" && allowPath !== undefined && (await isListed(file, dirname(allowPath)));
  return { file, trust: wasAllowed ? "edited" : "none" };
}

/** direnv keeps a record for each content that it was told to trust, which holds the file's path. */
async function isListed(file: string, recordFolder: string): Promise<boolean> {
  for (const name of await readdir(recordFolder).catch(() => [])) {
    const record = await readFile(join(recordFolder, name), "utf8").catch(() => "");
    if (record.trim() === file) return true;
  }
  return false;
}
