/** A count with its noun: "1 file", "2 files". */
export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

/** The first few names, and how many more there are. */
export function listOf(names: string[], maxNames = 5): string {
  const rest = names.length - maxNames;
  return names.slice(0, maxNames).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** Shortens a text to `length` characters. Both ends stay, since a long command or message often ends in its outcome. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const tail = Math.floor(length / 4);
  // Copying through a buffer replaces half a surrogate pair, and frees the long text, which a slice would keep alive.
  return Buffer.from(`${text.slice(0, length - tail - 3)} … ${text.slice(-tail)}`).toString();
}

/** Quotes a path or name so that it can be pasted into a shell. */
export function shellWord(word: string): string {
  return /^[\w./@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The start of a list, as far as it fits with a separator for each item. */
export function firstThatFit(items: string[], separator: string, maxBytes: number): string[] {
  let bytes = 0;
  return items.filter((item) => {
    bytes += Buffer.byteLength(item + separator);
    return bytes <= maxBytes;
  });
}
