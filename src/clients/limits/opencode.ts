// https://opencode.ai/docs/permissions: `tools` and `permission` in version 1, and `permissions` in version 2.
import { plainName } from "../../master/catalog/names.js";
import { type Fields, fieldsOf, isFields } from "../../protocol/messages.js";
import { type Effect, listIn, type Rule, type RuledServer, rulesFor } from "./rules.js";

const EFFECTS = new Map<unknown, Effect>([
  [true, "allow"],
  [false, "deny"],
  ["allow", "allow"],
  ["deny", "deny"],
  ["ask", "ask"],
]);

export function opencodeRules(settings: Fields, { name }: RuledServer): Rule[] {
  const prefix = `${plainName(name)}_`;
  const agents = Object.entries({
    ...fieldsOf(settings.mode),
    ...fieldsOf(settings.agent),
    ...fieldsOf(settings.agents),
  });
  // The gateway cannot tell one of opencode's agents from another.
  const ofAgents = agents.flatMap(([agent, own]) =>
    rulesIn(fieldsOf(own), prefix, true)
      .filter(({ effect }) => effect !== "allow")
      .map(({ tools, key }): Rule => ({ tools, effect: "conditional", key: `agent.${agent}.${key}` })),
  );
  const general = rulesIn(settings, prefix, false);
  const isDenied = ({ tools }: Rule) => general.findLast((rule) => rule.tools === tools)?.effect === "deny";
  return [...general, ...ofAgents.filter((rule) => !isDenied(rule))];
}

function rulesIn({ tools, permission, permissions }: Fields, prefix: string, isOfAgent: boolean): Rule[] {
  const read = (key: string, pattern: string, value: unknown) => {
    const effect = effectOf(value);
    // A rule for every tool goes on applying to those that repomux hosts.
    if (!effect || (pattern === "*" && (isOfAgent || effect === "ask" || effect === "conditional"))) return [];
    if (!pattern.includes("?")) return rulesFor(pattern, prefix, effect, key);
    return effect === "allow" ? [] : rulesFor(pattern.replaceAll("?", "*"), prefix, "conditional", key);
  };
  const byPattern = (key: string, map: unknown) =>
    Object.entries(typeof map === "string" ? { "*": map } : fieldsOf(map)).flatMap(([pattern, value]) =>
      read(key, pattern, value),
    );
  return [
    ...byPattern("tools", tools),
    ...byPattern("permission", permission),
    ...listIn(permissions)
      .map(fieldsOf)
      .flatMap(({ action, resource = "*", effect }) =>
        read("permissions", String(action), { [String(resource)]: effect }),
      ),
  ];
}

/** A value is an effect, or has one for each pattern of what the tool is used on. */
function effectOf(value: unknown): Effect | undefined {
  if (!isFields(value)) return EFFECTS.get(value);
  if (Object.keys(value).join() === "*") return EFFECTS.get(value["*"]);
  return Object.values(value).some((effect) => effect === "deny" || effect === "ask") ? "conditional" : undefined;
}
