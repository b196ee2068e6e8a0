import { printedForms, type Redactor } from "../logging/redactor.js";
import { asText, type Fields, isFields } from "../protocol/messages.js";
import { isExactNumber, stringifyExact } from "../util/exact-json.js";
import { isSecretName, REDACTED, redactByForm } from "./secret-forms.js";

/** In characters, for each of a call's arguments as a whole, its error and its result. */
const MAX_KEPT_LENGTH = 4096;
/** A text is redacted before it is cut, and this much further, so that no half of a secret is left. */
const CUT_MARGIN = 4096;
/** Long texts and lists are cut to the first of these at which the whole fits. So a content never pushes out its path. */
const TEXT_LENGTHS = [3600, 1800, 900, 450, 200, 100, 50];
const TEXT_LENGTH_PER_ITEM = 10;
const MAX_VALUES = 500;

/** Forms and lists of variables give a value's name beside it. */
const NAMING_KEYS = ["name", "key", "field", "label", "element", "selector"];
const VALUE_KEYS = ["value", "text"];

/** Makes the parts of one call fit to store: without secrets, and within a size. */
export class Scrubber {
  /** What was hidden by its name, which another argument, an error or a result may repeat. */
  private readonly hidden = new Set<string>();

  constructor(private readonly redactor: Redactor) {}

  json(value: unknown): string {
    const within = (length: number) => this.stringify(value, length, (text) => this.text(text, length));
    // The trials also find every value to hide, before any text is kept. Most calls have nothing to hide or cut.
    const fits = (length: number) => this.stringify(value, length, cut).length <= MAX_KEPT_LENGTH;
    const json = isPlain(value) ? stringifyExact(value) : within(TEXT_LENGTHS.find(fits) ?? Math.min(...TEXT_LENGTHS));
    return cut(this.redactor.redactCredentials(json), MAX_KEPT_LENGTH);
  }

  text(whole: string, length = MAX_KEPT_LENGTH): string {
    let text = this.redactor.redactCredentials(whole.slice(0, length + CUT_MARGIN));
    for (const secret of this.hidden) text = text.replaceAll(secret, REDACTED);
    return cut(redactByForm(text), length);
  }

  /** Keeps the texts and numbers in `value` out of all that follows, unless they are too short to be told from words. */
  hide(value: unknown, minLength?: number): void {
    const pending = [value];
    for (let count = 0; count < pending.length; count++) {
      const next = pending[count];
      if (typeof next === "object") pending.push(...Object.values(next ?? {}).slice(0, MAX_VALUES - pending.length));
      else if (typeof next === "string" || typeof next === "number")
        for (const form of printedForms(asText(next).slice(0, CUT_MARGIN), minLength)) this.hidden.add(form);
    }
  }

  private stringify(whole: unknown, length: number, shorten: (text: string, length: number) => string): string {
    const hide = (value: unknown) => this.hide(value);
    const maxItems = length / TEXT_LENGTH_PER_ITEM;
    let count = 0;
    return stringifyExact(whole, function (this: Fields, key, value) {
      if (++count >= MAX_VALUES) return count === MAX_VALUES ? "…" : undefined;
      if (value !== null && typeof value !== "boolean" && isNamedSecret(this, key)) {
        hide(value);
        return REDACTED;
      }
      if (typeof value === "string" && !isExactNumber(value)) return shorten(value, length);
      return Array.isArray(value) && value.length > maxItems ? [...value.slice(0, maxItems), "…"] : value;
    });
  }
}

/** Whether these are a few short values, none of which is a secret by its name or form. */
function isPlain(value: unknown): boolean {
  if (!isFields(value)) return false;
  const keys = Object.keys(value);
  const isShortAndOpen = (member: unknown) =>
    typeof member === "string" ? member.length <= 200 && redactByForm(member) === member : typeof member !== "object";
  return keys.length <= 8 && keys.every((key) => isShortAndOpen(value[key]) && !isNamedSecret(value, key));
}

/** In a list, a flag or a header's name comes just before its value. */
function isNamedSecret(holder: Fields, key: string): boolean {
  const isName = (name: unknown) => isSecretName(name) && !/\.\w{1,4}$|\//.test(String(name));
  if (!Array.isArray(holder))
    return isSecretName(key) || (VALUE_KEYS.includes(key) && NAMING_KEYS.some((naming) => isName(holder[naming])));
  const before = holder[Number(key) - 1];
  return isName(before) && (holder.length === 2 || /^--?[\w-]+$/.test(before));
}

function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
