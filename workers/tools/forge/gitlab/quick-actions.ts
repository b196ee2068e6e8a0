// GitLab runs a line such as "/merge" in a note or a description as a command, unless something stands before the slash.
// What its versions take for code differs, so no such line is left anywhere, in ways that Markdown does not show.

/** Any word may be a command in some version. A path such as /usr/bin cannot. */
const COMMAND_SLASH = /(?<=^\s*|\n)\/(?=[\w-]+(?:\s|$))/g;
const ESCAPED_SLASH = /(?<=^\s*|\n)\\\/(?=[\w-]+(?:\s|$))/g;
/** A fenced code block: its opening and its lines, the fence, and its closing. */
const CODE_BLOCK = /^( *(`{3,}|~{3,})[^`\n]*\n.*?)(^ *\2[`~]* *$)/gms;

export function escapeQuickActions(text: string): string {
  // GitLab drops these before it looks, so they could hide a command from the pattern.
  const plain = text.replace(/[\r\0]/g, "");
  // Code would show a backslash, but its lines lose as much indentation as its opening fence has.
  const indented = plain.replace(CODE_BLOCK, (block, code: string, _fence, closing) =>
    /^[`~]/.test(code) && code.match(COMMAND_SLASH) ? code.replace(/(?<=^|\n)(?=[^\n])/g, " ") + closing : block,
  );
  return indented.replace(COMMAND_SLASH, "\\/");
}

export function unescapeQuickActions(text: string): string {
  return text.replace(ESCAPED_SLASH, "/").replace(CODE_BLOCK, (block, code: string, _fence, closing) => {
    const original = code.replace(/(?<=^|\n) /g, "") + closing;
    return escapeQuickActions(original) === block ? original : block;
  });
}
