import type { Snapshot, Traffic } from "../snapshot.js";
import { h, show } from "./dom.js";
import { bytes, count, latency, NONE, plural } from "./format.js";
import { withServers } from "./states.js";

const BAR_WIDTH = 0.72;
/** The shortest bar as a share of the chart's height, so that one error shows beside a thousand calls. */
const MIN_BAR_LENGTH = 0.03;

export function showTraffic({ traffic, runningCalls, workers, memory }: Snapshot): void {
  const { steps, stepSeconds, latency: sample } = traffic;
  const minutes = (steps.length * stepSeconds) / 60;
  const { calls, errors } = total(steps);
  const sizes = workers.flatMap(withServers).flatMap((process) => process.memory ?? []);
  const errorShare = calls > 0 ? `${((100 * errors) / calls).toFixed(1)}%` : NONE;
  show(
    "figures",
    figure(
      "Calls, last minute",
      count(total(steps.slice(-60 / stepSeconds)).calls),
      `${count(runningCalls)} running now`,
    ),
    figure(`Errors, last ${minutes} min`, errorShare, `${count(errors)} of ${plural(calls, "call")}`),
    figure(
      `Latency${sample ? `, last ${plural(sample.sampled, "call")}` : ""}`,
      sample ? latency(sample.median) : NONE,
      sample ? `median; p95 ${latency(sample.p95)}` : "no call yet",
    ),
    figure(
      "Memory, all processes",
      bytes(sizes.reduce((sum, size) => sum + size, memory)),
      `${bytes(memory)} in the master`,
    ),
  );
  showChart(traffic, `${plural(calls, "call")} and ${plural(errors, "error")} in the last ${minutes} minutes`, minutes);
}

function figure(label: string, value: string, note: string): Element {
  return h("div", {}, h("dt", {}, label), h("dd.value", {}, value), h("dd.note", {}, note));
}

function showChart({ steps, stepSeconds }: Traffic, summary: string, minutes: number): void {
  const top = roundUp(Math.max(...steps.map(({ calls }) => calls)));
  const bars = (kind: "calls" | "errors") => {
    const shapes = steps.map((step, index) =>
      step[kind] > 0 ? `M${index} 1v${-Math.max(MIN_BAR_LENGTH, step[kind] / top)}h${BAR_WIDTH}V1z` : "",
    );
    return h(`path.${kind}`, { d: shapes.join("") });
  };
  const frame = { viewBox: `0 0 ${steps.length} 1`, preserveAspectRatio: "none", role: "img", "aria-label": summary };
  const axis = (name: string, ...labels: string[]) =>
    h(`div.${name}`, { "aria-hidden": "true" }, ...labels.map((label) => h("span", {}, label)));
  show("chart-unit", `per ${stepSeconds} s`);
  show(
    "chart",
    axis("y-axis", count(top), count(top / 2), "0"),
    h("svg", frame, bars("calls"), bars("errors")),
    axis("x-axis", `${minutes} min ago`, `${minutes / 2} min ago`, "now"),
  );
}

/** Rounds the top of the axis up to a round number whose half is whole. */
function roundUp(value: number): number {
  const unit = Math.max(2, 10 ** Math.floor(Math.log10(value)));
  return Math.max(4, Math.ceil(value / unit) * unit);
}

function total(steps: Traffic["steps"]): { calls: number; errors: number } {
  const sumOf = (kind: "calls" | "errors") => steps.reduce((sum, step) => sum + step[kind], 0);
  return { calls: sumOf("calls"), errors: sumOf("errors") };
}
