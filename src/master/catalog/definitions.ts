// A provider's definition, as a client sees it.
import { type Fields, fieldsOf } from "../../protocol/messages.js";
import type { Entry, Kind } from "./items.js";

const ROUTE_DESCRIPTION = "Your working directory (absolute path), or a repository name";
const MAX_NAMED_REPOS = 20;

export function routeArgumentFor(kind: Kind, definition: Fields): string {
  const own =
    kind === "tools"
      ? Object.keys(fieldsOf(fieldsOf(definition.inputSchema).properties))
      : argumentsOf(definition).map(({ name }) => name);
  return own.includes("repo") ? "gateway_repo" : "repo";
}

export function describeEntry(
  kind: Kind,
  { name, first, providers, sharedProvider, providerWithoutRepo, routeArgument }: Entry,
  repos: string[],
): Fields {
  const definition: Fields = { ...first.definition, name };
  const isTopLevel = sharedProvider && sharedProvider.server?.id === sharedProvider.server?.name;
  if (providers.size < repos.length && !isTopLevel && !providerWithoutRepo) {
    definition.description = [definition.description, `(Only in ${offeredIn(providers, repos)}.)`]
      .filter(Boolean)
      .join(" ");
  }
  if (!routeArgument) return definition;
  if (kind === "prompts") {
    const added = { name: routeArgument, description: ROUTE_DESCRIPTION, required: false };
    return { ...definition, arguments: [...argumentsOf(definition), added] };
  }
  const schema = fieldsOf(definition.inputSchema);
  const properties = {
    ...fieldsOf(schema.properties),
    [routeArgument]: { type: "string", description: ROUTE_DESCRIPTION },
  };
  return { ...definition, inputSchema: { ...schema, properties } };
}

/** The repositories that offer something, by naming them or, where that is much shorter, the others. */
export function offeredIn(providers: Entry["providers"], repos: string[]): string {
  const others = repos.filter((name) => !providers.has(name));
  if (providers.size > MAX_NAMED_REPOS && others.length < providers.size)
    return `repositories other than ${others.join(", ")}`;
  return `${providers.size === 1 ? "repository" : "repositories"} ${providers.keys().join(", ")}`;
}

function argumentsOf(prompt: Fields): Fields[] {
  return Array.isArray(prompt.arguments) ? prompt.arguments : [];
}
