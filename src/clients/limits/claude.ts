// https://code.claude.com/docs/en/permissions and /managed-mcp
import { plainName } from "../../master/catalog/names.js";
import { matchesAny } from "../../master/context/tool-filter.js";
import { type Fields, fieldsOf } from "../../protocol/messages.js";
import { type Effect, listIn, type Rule, type RuledServer, rulesFor, textsIn, turnedOff } from "./rules.js";

export function claudeRules(settings: Fields, server: RuledServer): Rule[] {
  const { name, plugin } = server;
  const qualified = `mcp__${plainName(plugin === undefined ? name : `plugin_${plugin}_${name}`)}`;
  const permissions = (effect: Effect) =>
    textsIn(fieldsOf(settings.permissions)[effect]).flatMap((rule) => {
      const [, written = "", condition = "*"] = /^\s*(.*?)(?:\((.*)\))?\s*$/s.exec(rule) ?? [];
      const pattern = written === qualified ? `${qualified}__*` : written;
      // A question for every MCP tool is also asked for those that repomux hosts.
      if (effect === "ask" && /^(mcp_*)?\*$/.test(pattern)) return [];
      const isPlain = condition === "*" || condition === "";
      return rulesFor(pattern, `${qualified}__`, isPlain ? effect : "conditional", `permissions.${effect}`);
    });
  const isListed = (key: string) => listIn(settings[key]).some((item) => namesServer(item, server));
  return [
    ...guardingHooks(settings, qualified),
    ...permissions("ask"),
    ...permissions("deny"),
    ...["disabledMcpServers", "disabledMcpjsonServers", "deniedMcpServers"].flatMap((key) =>
      turnedOff(isListed(key), key),
    ),
    ...turnedOff(Array.isArray(settings.allowedMcpServers) && !isListed("allowedMcpServers"), "allowedMcpServers"),
  ];
}

function namesServer(item: unknown, { name, entry, plugin }: RuledServer): boolean {
  if (typeof item === "string") return item === name || item === `plugin:${plugin}:${name}`;
  const { serverName, serverCommand, serverUrl } = fieldsOf(item);
  if (serverCommand) return JSON.stringify(serverCommand) === JSON.stringify([entry.command, ...(entry.args ?? [])]);
  return serverName === name || (entry.url !== undefined && matchesAny(textsIn(serverUrl), [entry.url]));
}

/** A hook that may block a call is chosen by the tool's full name, which changes with the move. */
function guardingHooks(settings: Fields, qualified: string): Rule[] {
  const isForServer = (matcher: string) =>
    matcher.split("|").some((part) => part.includes(`${qualified}__`) || part.endsWith(qualified)) ||
    (finds(matcher, `${qualified}__any`) && !finds(matcher, `mcp__repomux__${qualified.slice("mcp__".length)}__any`));
  const matchers = listIn(fieldsOf(settings.hooks).PreToolUse).flatMap((hook) => textsIn(fieldsOf(hook).matcher));
  return matchers.some(isForServer) ? [{ tools: "*", effect: "conditional", key: "hooks.PreToolUse" }] : [];
}

function finds(matcher: string, name: string): boolean {
  try {
    return new RegExp(matcher).test(name);
  } catch {
    // "*" is no regular expression, and matches every name alike.
    return false;
  }
}
