import { LEVEL, withoutLabels } from "../lines/labels.js";

const SAMPLE_LINES = 300;
/** A time of day in any usual spelling, with or without a date and brackets. */
const TIME =
  /^[[(]?(?:\d{2,4}[-/]\d\d[-/]\d{2,4}[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[-+]\d\d:?\d\d| UTC)?[\])]?:?(?= |$)/;
const FIRST_WORD = /^\S{1,60}[:>|\])](?= |$)/;

type OnLine = (text: string, number: number, raw: string) => void;
/** The length of a line's margin, or 0 if it has none. */
type Margin = (text: string) => number;

/**
 * Removes what most of a log's first lines begin with, since then it is the runner's and not a tool's: a time, or one
 * word. The lines are held until that is known.
 */
export class MarginRemover {
  private sample: Parameters<OnLine>[] | undefined = [];
  private readonly removers: ((text: string) => string)[] = [];

  constructor(private readonly onLine: OnLine) {}

  add(text: string, number: number, raw: string): void {
    if (!this.sample) this.onLine(this.trimmed(text), number, raw);
    else if (this.sample.push([text, number, raw]) === SAMPLE_LINES) this.end();
  }

  end(): void {
    const sample = this.sample ?? [];
    this.sample = undefined;
    for (const marginIn of [timeMargin, wordMargin]) {
      const texts = sample.map(([text]) => this.trimmed(text)).filter((text) => text !== "");
      const margin = marginIn(texts);
      const remover = margin && removerOf(margin, texts);
      if (remover) this.removers.push(remover);
    }
    for (const line of sample) this.add(...line);
  }

  private trimmed(text: string): string {
    return this.removers.reduce((rest, remove) => remove(rest), text);
  }
}

function timeMargin(): Margin {
  return (text) => TIME.exec(text)?.[0].length ?? 0;
}

/** Tools repeat a first word too, such as a file's name. Only a runner also puts it before blank and indented lines. */
function wordMargin(texts: string[]): Margin | undefined {
  const typical = texts[texts.length >> 1] ?? "";
  const word = FIRST_WORD.exec(typical)?.[0];
  // A label stays, to tell its task from others.
  if (!word || LEVEL.test(word) || withoutLabels(typical).task !== "") return undefined;
  if (!texts.some((text) => text === word || text.startsWith(`${word}  `))) return undefined;
  return (text) => (text.startsWith(word) ? word.length : 0);
}

function removerOf(margin: Margin, texts: string[]): ((text: string) => string) | undefined {
  const rests = texts.filter(margin).map((text) => text.slice(margin(text)));
  if (rests.length <= texts.length / 2) return undefined;
  // The spaces that every line has after the margin belong to it. Any more are the tool's indentation.
  const gap = Math.min(...rests.filter(Boolean).map((rest) => rest.search(/[^ ]/)), 8);
  const spaces = new RegExp(`^ {0,${gap}}`);
  return (text) => {
    const length = margin(text);
    return length > 0 ? text.slice(length).replace(spaces, "") : text;
  };
}
