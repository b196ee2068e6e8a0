export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];

/** Collects samples by measure and subject, and prints their medians as a Markdown table. */
export class Report {
  #rows = new Map();

  constructor(subjects) {
    this.subjects = subjects;
  }

  add(measure, subject, sample) {
    const row = this.#rows.get(measure) ?? {};
    row[subject] = [...(row[subject] ?? []), sample];
    this.#rows.set(measure, row);
  }

  print() {
    const line = (cells) => console.log(`| ${cells.join(" | ")} |`);
    const header = ["Measure", ...this.subjects, "repomux ÷ mcp-proxy", "Its range by round"];
    line(header);
    line(header.map(() => "---"));
    for (const [measure, row] of this.#rows) {
      const median = (subject) => row[subject] && quantile(row[subject], 0.5);
      const ratio = median("repomux") / median("mcp-proxy");
      const byRound = Number.isFinite(ratio) ? row.repomux.map((value, round) => value / row["mcp-proxy"][round]) : [];
      line([
        measure,
        ...this.subjects.map((subject) => format(median(subject))),
        Number.isFinite(ratio) ? ratio.toFixed(2) : "",
        byRound.length > 1 ? [0, 1].map((share) => quantile(byRound, share).toFixed(2)).join(" to ") : "",
      ]);
    }
  }
}

function format(value) {
  if (value === undefined) return "";
  return Math.abs(value) < 10 ? String(Number(value.toFixed(2))) : Math.round(value).toLocaleString("en");
}
