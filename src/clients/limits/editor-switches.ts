// The switches in one database of VS Code or Cursor, as rules. Neither editor documents them.
import { type Fields, fieldsOf } from "../../protocol/messages.js";
import { listIn, type Rule, textsIn, turnedOff } from "./rules.js";

const USER_SERVER_ID = /^mcp\.config\.usrlocal\.(.*)$/;
const PROJECT_SERVER_ID = /^mcp\.config\.(?!usr)\w+\.(.*)$/;
/** A tool's id is `mcp_SERVER_TOOL`, and VS Code cuts both the server's name and the whole. */
const MAX_SERVER_IN_ID = 13;
const MAX_TOOL_ID = 64;

/** `allStates` are those of every window, since the name that a server gives itself is noted only where it has run. */
export function vscodeWindowRules(state: Fields, name: string, isOfProject: boolean, allStates: Fields[]): Rule[] {
  const isServer = ([id]: unknown[]) =>
    (isOfProject ? PROJECT_SERVER_ID : USER_SERVER_ID).exec(String(id))?.[1] === name;
  const isOffIn = (switches: unknown[][]) => switches.some((pair) => isServer(pair) && !pair[1]);
  const ownNames = allStates
    .flatMap(({ mcpToolCache }) => pairsIn(fieldsOf(mcpToolCache).serverTools).filter(isServer))
    .flatMap(([, cached]) => textsIn(fieldsOf(cached).serverName));

  const key = "chat/selectedTools";
  const { toolSetEntries, toolEntries, disabledToolSets, disabledTools } = fieldsOf(state[key]);
  const switchesIn = (pairs: unknown, off: unknown) => [...pairsIn(pairs), ...textsIn(off).map((id) => [id, false])];
  const toolsThatAre = (effect: "allow" | "deny") =>
    switchesIn(toolEntries, disabledTools)
      .filter(([, isOn]) => isOn === (effect === "allow"))
      .flatMap(([id]) => [name, ...ownNames].flatMap((server) => toolOfId(String(id), server)))
      .map((tools): Rule => ({ tools, effect, key }));
  // A server with only some tools ticked is stored as off, with those tools on.
  return [
    ...turnedOff(isOffIn(switchesIn(toolSetEntries, disabledToolSets)), key),
    ...toolsThatAre("allow"),
    ...toolsThatAre("deny"),
    ...turnedOff(isOffIn(pairsIn(state["mcp.enablement"])), "mcp.enablement"),
  ];
}

/** Servers that share a name are numbered in the order of their start, so each gets the switches of all. */
function toolOfId(id: string, server: string): string[] {
  const plain = server.toLowerCase().replace(/[^\w.-]+|\./g, "_");
  const prefixes = [
    `mcp_${plain.slice(0, MAX_SERVER_IN_ID)}_`,
    ...[..."23456789"].flatMap((number) =>
      [MAX_SERVER_IN_ID, MAX_SERVER_IN_ID - 1].map((length) => `mcp_${plain.slice(0, length)}${number}_`),
    ),
  ];
  const prefix = prefixes.find((one) => id.startsWith(one));
  return prefix ? [id.slice(prefix.length) + (id.length === MAX_TOOL_ID ? "*" : "")] : [];
}

/** `projects` are the names that the folder of a project's server may have. */
export function cursorWindowRules(state: Fields, name: string, projects: string[]): Rule[] {
  const ids = projects.length > 0 ? projects.map((project) => `project-${project}-${name}`) : [`user-${name}`];
  const isServer = (id: string) => ids.includes(id.replace(/^project-\d+/, "project"));
  const tools = Object.values(state)
    .flatMap((value) => textsIn(fieldsOf(value).mcpDisabledTools))
    .flatMap((id): Rule[] => {
      const [server = "", tools] = id.split("|");
      return tools && isServer(server) ? [{ tools, effect: "deny", key: "mcpDisabledTools" }] : [];
    });
  const lists = ["cursor/disabledGlobalMcpServers", "cursor/disabledMcpServers"];
  return [...tools, ...lists.flatMap((key) => turnedOff(textsIn(state[key]).some(isServer), key))];
}

const pairsIn = (value: unknown) => listIn(value).map(listIn);
