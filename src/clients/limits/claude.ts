// https://code.claude.com/docs/en/permissions and /managed-mcp
import { plainName } from "../../master/catalog/names.js";
import { type Fields, fieldsOf } from "../../protocol/messages.js";
import { matchesAny } from "../../util/patterns.js";
import { type Effect, listIn, type Rule, type RuledServer, rulesFor, textsIn, turnedOff } from "./rules.js";

export function claudeRules(settings: Fields, server: RuledServer): Rule[] {
  const { name, plugin } = server;
  const qualified = `mcp__${plainName(plugin === undefined ? name : `plugin_${plugin}_${name}`)}`;
  const permissions = (list: string, effect: Effect) =>
    textsIn(fieldsOf(settings.permissions)[list]).flatMap((rule) => {
      const [, written = "", condition = "*"] = /^\s*(.*?)(?:\((.*)\))?\s*$/s.exec(rule) ?? [];
      const pattern = written === qualified ? `${qualified}__*` : written;
      // A question for every MCP tool is also asked for those that repomux hosts.
      if (effect === "confirm" && /^(mcp_*)?\*$/.test(pattern)) return [];
      const isPlain = condition === "*" || condition === "";
      return rulesFor(pattern, `${qualified}__`, isPlain ? effect : "conditional", `permissions.${list}`);
    });
  const declined = server.isHosted ? [] : ["disabledMcpServers", "disabledMcpjsonServers"];
  const isListed = (key: string) => listIn(settings[key]).some((item) => namesServer(item, server));
  return [
    ...guardingHooks(settings, qualified),
    ...permissions("ask", "confirm"),
    ...permissions("deny", "deny"),
    ...[...declined, "deniedMcpServers"].flatMap((key) => turnedOff(isListed(key), key)),
    ...turnedOff(Array.isArray(settings.allowedMcpServers) && !isListed("allowedMcpServers"), "allowedMcpServers"),
  ];
}

/** For each account, Claude Desktop lists the tools that are switched off, or else maps each to its switch. */
export function claudeDesktopRules({ owners }: Fields, { name }: RuledServer): Rule[] {
  const switchedOff = (tools: unknown) =>
    Array.isArray(tools) ? textsIn(tools) : Object.entries(fieldsOf(tools)).flatMap(([id, isOn]) => (isOn ? [] : id));
  return Object.values(fieldsOf(owners))
    .flatMap(switchedOff)
    .flatMap((id) => rulesFor(id, `local:${name}:`, "deny", "owners"));
}

function namesServer(item: unknown, { name, entry, plugin }: RuledServer): boolean {
  if (typeof item === "string") return item === name || item === `plugin:${plugin}:${name}`;
  const { serverName, serverCommand, serverUrl } = fieldsOf(item);
  if (serverCommand) return JSON.stringify(serverCommand) === JSON.stringify([entry.command, ...(entry.args ?? [])]);
  return serverName === name || (entry.url !== undefined && matchesAny(textsIn(serverUrl), [entry.url]));
}

/** Where a matcher names MCP tools: the plain text, a choice of words after it, and the rest. */
const MCP_IN_MATCHER = /(mcp(?:[\w-](?![?*{]))*)(?:\((?:\?:)?([\w|-]+)\)(?![?*{]))?(?=(.*))/gs;

/**
 * A hook that may block a call is chosen by the tool's full name, which changes with the move. A matcher that names MCP
 * tools counts unless it plainly is for another server, or takes any text where "repomux__" is put in.
 */
function guardingHooks(settings: Fields, qualified: string): Rule[] {
  const prefix = `${qualified}__`;
  const mayStopMatching = ([, start = "", choices = "", rest = ""]: string[]) => {
    if (/^mcp_{0,2}$/.test(start) && !choices && /^(\.[*+]|\||$)/.test(rest)) return false;
    return choices.split("|").some((word) => prefix.startsWith(start + word) || (start + word).startsWith(prefix));
  };
  const matchers = listIn(fieldsOf(settings.hooks).PreToolUse).flatMap((hook) => textsIn(fieldsOf(hook).matcher));
  const isLost = matchers.some((matcher) => [...matcher.matchAll(MCP_IN_MATCHER)].some(mayStopMatching));
  return isLost ? [{ tools: "*", effect: "conditional", key: "hooks.PreToolUse" }] : [];
}
