export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];

const MORE_IS_BETTER = /^Calls\/s|cut off$/;

/** Collects samples by measure and subject, and prints their medians as a Markdown table. */
export class Report {
  #rows = new Map();

  /** `peers` are those of the subjects that are what a user could run instead. */
  constructor(subjects, peers) {
    this.peers = peers;
    this.subjects = subjects;
  }

  add(measure, subject, sample) {
    const row = this.#rows.get(measure) ?? {};
    row[subject] = [...(row[subject] ?? []), sample];
    this.#rows.set(measure, row);
  }

  print() {
    const line = (cells) => console.log(`| ${cells.join(" | ")} |`);
    const header = ["Measure", ...this.subjects, "÷ best peer", "÷ mcp-proxy", "÷ floor"];
    line(header);
    line(header.map(() => "---"));
    for (const [measure, row] of this.#rows) {
      const median = (subject) => row[subject] && quantile(row[subject], 0.5);
      const ranked = this.peers.filter((peer) => row[peer]).sort((a, b) => median(a) - median(b));
      const best = MORE_IS_BETTER.test(measure) ? ranked.at(-1) : ranked[0];
      const ratios = [best, "mcp-proxy", "floor"].map((other) => formatRatio(row.repomux, row[other]));
      line([measure, ...this.subjects.map((subject) => format(median(subject))), ...ratios]);
    }
  }
}

/** The ratio of the medians, with the least and greatest ratio of a round. */
function formatRatio(ours, theirs) {
  const ratio = ours && theirs ? quantile(ours, 0.5) / quantile(theirs, 0.5) : Number.NaN;
  if (!Number.isFinite(ratio)) return "";
  const byRound = ours.map((value, round) => value / theirs[round]);
  const range = [0, 1].map((share) => quantile(byRound, share).toFixed(2)).join(" to ");
  return ratio.toFixed(2) + (byRound.length > 1 ? ` (${range})` : "");
}

function format(value) {
  if (value === undefined) return "";
  return Math.abs(value) < 10 ? String(Number(value.toFixed(2))) : Math.round(value).toLocaleString("en");
}
