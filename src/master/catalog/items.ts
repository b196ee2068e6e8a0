import { z } from "zod";
import type { BuiltinTool } from "../../builtins/builtin-tool.js";
import { SEARCH_TOOLS } from "../../builtins/tool-search.js";
import { BUILTIN_TOOLS } from "../../builtins/tools.js";
import type { ServerSettings } from "../../config/servers/servers.js";
import type { HeaderParam } from "../../protocol/header-params.js";
import { asText, type Fields, fieldsOf, sortKeys } from "../../protocol/messages.js";
import type { Offer } from "../../protocol/offer.js";
import { clip } from "../../util/wording.js";
import { shapeProblem } from "./definition-check.js";
import { listedName } from "./names.js";
import type { Providers } from "./providers.js";
import type { OwnNames } from "./schemas/argument-names.js";
import { type RepairedTool, repairTool } from "./schemas/repair.js";

export type Kind = "tools" | "prompts";

/** One tool or prompt, as one provider has it. */
export interface Item {
  name: string;
  /** The provider's definition, with its schemas repaired, and with the provider's own name for it. */
  definition: Fields;
  ownNames?: OwnNames;
  /** Two items have the same signature if their schemas are equal. */
  signature: string;
  server?: ServerSettings;
  builtin?: BuiltinTool;
  /** A filter that applies to this provider and viewer has the tool under `ask`. */
  needsApproval?: boolean;
}

/** One listed name, and who answers to it. */
export interface Entry {
  name: string;
  /** The provider whose definition is shown: the viewer's own, if it has one. */
  first: Item;
  providers: Providers<Item>;
  /** Set when one shared server answers every call, so that no repository is needed. */
  sharedProvider?: Item;
  /** Set for a top-level `session` server, which also answers an agent that is outside every repository. */
  providerWithoutRepo?: Item;
  /** The argument that names the repository, if the entry takes one. */
  routeArgument?: string;
  headerParams: HeaderParam[];
}

type Checked = RepairedTool & Pick<Item, "signature">;

const MAX_TOOL_NAMES_LENGTH = 300;

/** Each offer is checked once, since many repositories may share it. */
const checkedOffers = new WeakMap<Fields[], Checked[]>();

const BUILTIN_ITEMS = builtinItems(BUILTIN_TOOLS);
export const SEARCH_ITEMS = builtinItems(SEARCH_TOOLS);

export function isReadOnly(tool: Fields): boolean {
  return fieldsOf(tool.annotations).readOnlyHint === true;
}

/** What one repository offers, by listed name. An invalid item or a second one of a name is left out, with a warning. */
export function collectItems(
  kind: Kind,
  servers: ServerSettings[],
  offerOf: (server: ServerSettings) => Offer | undefined,
  warn: (message: string) => void,
): Map<string, Item> {
  const items = new Map((kind === "tools" ? BUILTIN_ITEMS : []).map((item) => [item.name, item]));
  for (const server of servers) {
    const checked = check(kind, offerOf(server)?.[kind] ?? []);
    for (const { definition, ownNames, signature, problem } of checked) {
      const name = listedName(server.prefix, asText(definition.name));
      const holder = items.get(name);
      const clash =
        holder &&
        `"${name}" is already the name of ${holder.server ? `one of "${holder.server.name}"` : "a built-in tool"}. Give one server another "prefix"`;
      if (!problem && !clash) items.set(name, { name, definition, ownNames, signature, server });
      else
        warn(
          `Server "${server.name}": its ${kind.slice(0, -1)} "${asText(definition.name).slice(0, 100)}" is left out: ${problem ?? clash}`,
        );
    }
    const loosened = checked.flatMap(({ definition, isLoosened, problem }) =>
      isLoosened && !problem ? asText(definition.name) : [],
    );
    if (loosened.length > 0)
      warn(
        `Server "${server.name}": a model's API would refuse a rule in these tools' schemas, so it is listed as a description, and only the server checks it: ${clip(loosened.join(", "), MAX_TOOL_NAMES_LENGTH)}`,
      );
  }
  return items;
}

function builtinItems(tools: Record<string, BuiltinTool>): Item[] {
  return Object.entries(tools).map(([name, builtin]) => {
    const { description, input, annotations } = builtin;
    return {
      name,
      builtin,
      signature: name,
      definition: { name, description, inputSchema: flatSchema(input), annotations },
    };
  });
}

function check(kind: Kind, definitions: Fields[]): Checked[] {
  const checked =
    checkedOffers.get(definitions) ??
    definitions.map((offered) => {
      const repaired: RepairedTool = kind === "tools" ? repairTool(offered) : { definition: offered };
      const { definition, problem } = repaired;
      return {
        ...repaired,
        signature: problem
          ? ""
          : JSON.stringify([offered.inputSchema, offered.outputSchema, offered.arguments], sortKeys),
        problem: problem ?? shapeProblem(kind === "tools" ? "Tool" : "Prompt", definition),
      };
    });
  checkedOffers.set(definitions, checked);
  return checked;
}

/** A built-in tool's JSON Schema, without the keywords that cost tokens and tell a model nothing. */
function flatSchema(input: z.ZodObject): Fields {
  const {
    $schema: _dialect,
    additionalProperties: _closed,
    ...schema
  } = z.toJSONSchema(input, {
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.propertyNames) delete jsonSchema.propertyNames;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return schema;
}
