// One invalid tool makes some clients drop the whole list, so it is dropped here instead.
import { specTypeSchemas } from "@modelcontextprotocol/server";
import type { Fields } from "../../protocol/messages.js";
import { rounded } from "../../util/exact-json.js";

export function shapeProblem(
  type: "Tool" | "Prompt" | "Resource" | "ResourceTemplate",
  definition: Fields,
): string | undefined {
  if (definition.name === "" && (type === "Tool" || type === "Prompt")) return "its name is empty";
  const [issue] = specTypeSchemas[type]["~standard"].validate(rounded(definition)).issues ?? [];
  return issue && `${issue.path?.map(String).join(".")}: ${issue.message}`;
}
