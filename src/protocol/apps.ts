// MCP Apps: a tool names a `ui://` resource, which the client shows as a page that can call its server's tools.
import { type Fields, fieldsOf, isFields, isText, metaOf } from "./messages.js";

export const APPS_EXTENSION = "io.modelcontextprotocol/ui";

/** The `extensions` capability of a client that shows apps. The extension defines only this content type. */
export const APPS_CAPABILITY = { [APPS_EXTENSION]: { mimeTypes: ["text/html;profile=mcp-app"] } };

export function showsApps(capabilities: unknown): boolean {
  return isFields(fieldsOf(fieldsOf(capabilities).extensions)[APPS_EXTENSION]);
}

/**
 * The page that a tool or its result names.
 * Servers on the first draft of MCP Apps and on OpenAI's Apps SDK use the flat keys.
 */
export function appResourceOf(toolOrResult: Fields): string | undefined {
  const meta = metaOf(toolOrResult);
  const uri = fieldsOf(meta.ui).resourceUri ?? meta["ui/resourceUri"] ?? meta["openai/outputTemplate"];
  return isText(uri) ? uri : undefined;
}

/** Whether a tool is meant for an app's page alone, so that no model calls it. */
export function isAppOnly(tool: Fields): boolean {
  const { visibility } = fieldsOf(metaOf(tool).ui);
  return Array.isArray(visibility) && !visibility.includes("model");
}
