import { basename, dirname } from "node:path";
import {
  clientVariables,
  findClientOnlyReference,
  isBareReference,
  replaceClientVariables,
} from "../../config/client-variables.js";
import { shellScriptsOf } from "../../config/command-line.js";
import { mapTexts } from "../../config/entry-texts.js";
import { escapeVariables } from "../../config/load.js";
import type { PlainEntry } from "../../config/plain-entry.js";
import { FILE_REFERENCE, usesRepoVariables } from "../../config/variables.js";
import { resolveUserPath } from "../../state/locations.js";
import { Failure } from "../../util/failure.js";
import { pluginRootOf } from "./origin.js";

/** The names that plugins and extensions have for their own folder. */
const PLUGIN_ROOT_NAMES = ["CLAUDE_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath", "__dirname"];

/**
 * Rewrites a client's variables as ours, for a project in `subfolder` of its checkout.
 * Throws a `Failure` for a variable that only the client can fill in.
 */
export function translateVariables(entry: PlainEntry, file: string, subfolder = ""): PlainEntry {
  const name = basename(file);
  const expandsBareNames = /\/\.(gemini|qwen)\//.test(file);
  const expandsNothing = name.includes(".toml") || name.startsWith("claude_desktop_config");
  const replacements = clientVariables(escapeVariables(subfolder));
  for (const variable of PLUGIN_ROOT_NAMES) replacements.set(variable, escapeVariables(pluginRootOf(file)));
  if (expandsNothing && shellScriptsOf(entry).length > 0) replacements.delete("PWD");

  const translate = (text: string, key: string) => {
    const clientOnly = findClientOnlyReference(text);
    if (clientOnly) throw new Failure(`only the editor can fill in ${clientOnly}`);
    const hasBareNames = expandsBareNames || (key !== "args" && isBareReference(text));
    const braced = hasBareNames ? text.replace(/\$([A-Za-z_]\w*)/g, "$${$1}") : text;
    return replaceClientVariables(braced, replacements)
      .replace(/\$\{input:([^}]*)\}/g, (_, id) => `\${${variableName(id)}}`)
      .replace(FILE_REFERENCE, (whole, path) =>
        /^[~/$]/.test(path) ? whole : `{file:${resolveUserPath(path, dirname(file))}}`,
      );
  };
  // mcp-remote and shells expand such a variable themselves, from the environment that the entry gives them.
  const isExpandedByServer = (variable: string) => {
    const ownValue = entry.env?.[variable];
    return expandsNothing || (ownValue !== undefined && !new RegExp(`[{:$]${variable}\\b`).test(ownValue));
  };
  const escapeForServer = (text: string) =>
    text.replace(/\$\{(\w+)[^}]*\}/g, (whole, variable) =>
      isExpandedByServer(variable) && !usesRepoVariables(whole) ? escapeVariables(whole) : whole,
    );

  return mapTexts(entry, (text, key) =>
    key === "args" ? escapeForServer(translate(text, key)) : translate(text, key),
  );
}

/** Makes a variable's name from any text: `api-key` and `apiKey` become API_KEY. */
export function variableName(text: string): string {
  const words = text.replace(/([a-z])([A-Z])/g, "$1_$2").match(/[A-Za-z0-9]+/g) ?? [];
  return words
    .join("_")
    .toUpperCase()
    .replace(/^(?=\d|$)/, "_");
}
