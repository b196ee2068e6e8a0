import fc from "fast-check";

/** Fixed, so that a failure repeats. PROPERTY_SEED explores others. */
const SEED = Number(process.env.PROPERTY_SEED ?? 20_260_728);

export function seeded(numRuns) {
  return { seed: SEED, numRuns };
}

/** Any well-formed text, rich in characters of several bytes and in those that parsers treat specially. */
export function textOf(special, maxLength = 20) {
  const unit = fc.oneof(
    fc.string({ unit: "binary", maxLength: 2 }),
    fc.string({ maxLength: 3 }),
    fc.constantFrom("é", "語", "🙂", ...special),
  );
  return fc.array(unit, { maxLength, size: "max" }).map((units) => units.join(""));
}

export const cutPoints = fc.array(fc.nat(100_000), { maxLength: 30, size: "max" });

export function cut(bytes, points) {
  const ends = [...points.map((point) => point % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
}

/** One character replaced, removed or added. */
export const edit = fc.record({ at: fc.nat(), remove: fc.nat(1), insert: fc.string({ maxLength: 1 }) });

export function edited(text, { at, remove, insert }) {
  const index = at % (text.length + 1);
  return text.slice(0, index) + insert + text.slice(index + remove);
}
