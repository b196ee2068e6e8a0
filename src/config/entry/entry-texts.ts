import { type Fields, isFields } from "../../protocol/messages.js";

/** The parts of a server entry that hold text with variables. */
export interface EntryTexts {
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  envFile?: string;
  url?: string;
  headers?: Record<string, string>;
  oauth?: boolean | object;
}

/** `name` is the name of the variable, header or OAuth setting. For an argument, it is the argument before it. */
type ChangeText = (text: string, key: keyof EntryTexts, name: string) => string;

/** Copies an entry, with `change` applied to each of its texts. */
export function mapTexts<Entry extends EntryTexts>(entry: Entry, change: ChangeText): Entry {
  const changed: EntryTexts = {};
  for (const key of ["env", "headers"] as const) {
    const pairs = Object.entries(entry[key] ?? {}).map(([name, text]) => [name, change(text, key, name)]);
    if (pairs.length > 0) changed[key] = Object.fromEntries(pairs);
  }
  for (const key of ["command", "cwd", "envFile", "url"] as const) {
    const text = entry[key];
    if (text) changed[key] = change(text, key, "");
  }
  const mapSettings = (settings: Fields, prefix: string): Fields =>
    Object.fromEntries(
      Object.entries(settings).map(([name, value]) => {
        if (isFields(value)) return [name, mapSettings(value, `${prefix}${name}.`)];
        return [name, typeof value === "string" ? change(value, "oauth", prefix + name) : value];
      }),
    );
  if (isFields(entry.oauth)) changed.oauth = mapSettings(entry.oauth, "");
  if (entry.args) changed.args = entry.args.map((text, index, args) => change(text, "args", args[index - 1] ?? ""));
  return { ...entry, ...changed };
}

/** Each text with the key that it stands under, such as `args` or `env.API_KEY`. */
export function textsOf(entry: EntryTexts) {
  const texts: { text: string; key: string }[] = [];
  mapTexts(entry, (text, key, name) => {
    texts.push({ text, key: ["env", "headers", "oauth"].includes(key) ? `${key}.${name}` : key });
    return text;
  });
  return texts;
}
