import { expect } from "vitest";

export const cursorOf = (text) => /\n\[More follows\..* cursor: "(.*)"\]$/.exec(text)?.[1];

/** Every page of an answer, from `args.cursor` on. */
export async function pagesOf(client, tool, args) {
  const pages = [];
  let { cursor } = args;
  do {
    pages.push(await client.text(tool, { ...args, cursor }));
    expect(Buffer.byteLength(pages.at(-1))).toBeLessThanOrEqual(8192);
    cursor = cursorOf(pages.at(-1));
  } while (cursor);
  return pages;
}

/** The lines of pages, without their headings and footers. */
export const bodyOf = (...pages) => pages.flatMap((page) => page.split("\n").slice(1, cursorOf(page) ? -1 : undefined));

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));
