import { appResourceOf } from "./apps.js";
import { type Fields, fieldsOf, isText } from "./messages.js";

const MAX_LINKS = 1000;
const MAX_URI_LENGTH = 2048;

/** The resources that the result of a tool or a prompt points to, which its client may go on to read. */
export function linksIn(result: Fields): string[] {
  const { content, messages } = result;
  const blocks = Array.isArray(messages) ? messages.map((message) => fieldsOf(message).content) : content;
  const uris = (Array.isArray(blocks) ? blocks : [])
    .map(fieldsOf)
    .map((block) => (block.type === "resource_link" ? block.uri : fieldsOf(block.resource).uri));
  return [appResourceOf(result), ...uris]
    .filter((uri): uri is string => isText(uri) && uri.length <= MAX_URI_LENGTH)
    .slice(0, MAX_LINKS);
}
